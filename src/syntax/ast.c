#include "syntax/ast.h"

#include "base/limits.h"
#include "base/text.h"

#include <string.h>

static void deepen(Context *cx, Span at, int *depth, int inner) {
    if (inner >= *depth) *depth = inner + 1;
    if (*depth > LIMIT_SYNTAX_DEPTH)
        fail_at(cx, at, "this passes the nesting limit of %d levels", LIMIT_SYNTAX_DEPTH);
}

Expr *new_ast_expr(Context *cx, ExprKind kind, Span at, Exprs parts) {
    Expr *expr = NEW(cx, Expr);
    *expr = (Expr){.kind = kind, .at = at, .parts = parts};
    FOR_EACH(part, parts) deepen(cx, at, &expr->depth, part->depth);
    return expr;
}

Expr *join_exprs(Context *cx, Expr *left, Operator by, Span by_at, Expr *right) {
    Expr *chain = left;
    if (left->kind != EXPR_CHAIN) {
        Exprs parts = {0};
        PUSH(cx, parts, left);
        chain = new_ast_expr(cx, EXPR_CHAIN, left->at, parts);
    }
    right->joined_by = by;
    right->joined_at = by_at.begin;
    PUSH(cx, chain->parts, right);
    chain->at.end = right->at.end;
    deepen(cx, by_at, &chain->depth, right->depth);
    return chain;
}

Stmt *new_ast_stmt(Context *cx, Stmt stmt) {
    FOR_EACH(inner, stmt.body) deepen(cx, stmt.at, &stmt.depth, inner->depth);
    FOR_EACH(inner, stmt.otherwise) deepen(cx, stmt.at, &stmt.depth, inner->depth);
    return duplicate(cx, &stmt, 1, sizeof stmt);
}

static void deepen_by_block(Context *cx, Expr *owner, Stmts block) {
    FOR_EACH(stmt, block) {
        const Expr *parts[] = {stmt->target, stmt->value, stmt->message};
        for (int i = 0; i < COUNT_OF(parts); i++)
            if (parts[i]) deepen(cx, owner->at, &owner->depth, stmt->depth + parts[i]->depth);
        deepen_by_block(cx, owner, stmt->body);
        deepen_by_block(cx, owner, stmt->otherwise);
    }
}

Expr *new_function_expr(Context *cx, Span at, Decl *function, Stmts body) {
    Expr *expr = new_ast_expr(cx, EXPR_FUNCTION, at, (Exprs){0});
    function->body = body;
    expr->function = function;
    deepen_by_block(cx, expr, body);
    return expr;
}

Stmt *bind_nested_function(Context *cx, Span at, Decl *function, Stmts body) {
    if (function->rule_of)
        fail_at(cx, function->at,
                "a rule cannot stand inside a function\nhelp: move '%s' and its rule to the top "
                "level, and pass it what it needs",
                function->rule_of);
    Expr *name = new_ast_expr(cx, EXPR_NAME, function->at, (Exprs){0});
    name->text = function->name;
    Expr *value = new_function_expr(cx, at, function, body);
    return new_ast_stmt(cx, (Stmt){STMT_ASSIGN, .at = at, .target = name, .value = value});
}

void name_rule(Context *cx, Decl *rule, const Expr *function, const Expr *mode) {
    if (!is_among(mode->text, "jvp vjp"))
        fail_at(cx, mode->at,
                "there is no rule '%s'\nhelp: a derivative rule is 'fn %s.jvp' or 'fn %s.vjp'",
                mode->text, function->text, function->text);
    rule->rule_of = function->text;
    rule->name = format(cx, "%s.%s", function->text, mode->text);
    rule->at = (Span){function->at.source, function->at.begin, mode->at.end};
}

void mark_result(Context *cx, Parameter *result, const Expr *mark) {
    if (strcmp(mark->text, "sparse") != 0)
        fail_at(cx, mark->at,
                "expected one type, but another word follows '%s'\nhelp: results are written "
                "'-> (a: f64[3], b: f64)', and only 'sparse' can stand before a type",
                mark->text);
    if (!result)
        fail_at(cx, mark->at,
                "a sparse result needs a name\nhelp: write '-> (jac: sparse f64[M, N])'");
    result->is_sparse = true;
}

const char *span_text(Context *cx, Span at) {
    return copy_string(cx, at.source->text + at.begin, at.end - at.begin);
}

bool follows_slashes(Span at) {
    if (!at.source) return false;
    uint32_t line = span_whole_line(at).begin;
    return memmem(at.source->text + line, at.begin - line, "//", 2) != NULL;
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* Line `line`, counted from 1, without the blanks around it. */
static Span trimmed_line(const Source *source, int line) {
    Span at = span_whole_line((Span){source, source->line_starts[line - 1], 0});
    while (at.begin < at.end && is_blank(source->text[at.begin])) at.begin++;
    while (at.begin < at.end && is_blank(source->text[at.end - 1])) at.end--;
    return at;
}

static bool is_comment_line(const Source *source, int line) {
    if (line < 1 || line > source->line_count) return false;
    Span at = trimmed_line(source, line);
    return at.begin < at.end && source->text[at.begin] == '#';
}

static const char *comment_from(Context *cx, const Source *source, int first) {
    Strings lines = {0};
    for (int line = first; is_comment_line(source, line); line++) {
        const char *text = span_text(cx, trimmed_line(source, line)) + 1;
        PUSH(cx, lines, text + (*text == ' '));
    }
    return lines.count ? join(cx, lines, "\n") : NULL;
}

const char *comment_above(Context *cx, Span at) {
    int first = span_line(at) - at.source->lines_before;
    if (trimmed_line(at.source, first).begin != at.begin) return NULL;
    while (is_comment_line(at.source, first - 1)) first--;
    return comment_from(cx, at.source, first);
}

const char *opening_comment(Context *cx, const Source *source) {
    return comment_from(cx, source, 1);
}
