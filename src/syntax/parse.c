#include "syntax/reader.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void open_bracket(Reader *reader) {
    if (reader->bracket_count == LIMIT_NESTING)
        fail_at(reader->cx, reader->token, "this passes the nesting limit of %d open brackets",
                LIMIT_NESTING);
    reader->brackets[reader->bracket_count++] = reader->token;
}

/* One that closes the wrong kind stays open, for the syntax error to name. */
void close_bracket(Reader *reader) {
    if (!reader->bracket_count) return;
    const char *text = reader->token.source->text;
    char pair[] = {text[reader->brackets[reader->bracket_count - 1].begin],
                   text[reader->token.begin], '\0'};
    if (strstr("() [] {}", pair)) reader->bracket_count--;
}

static Expr *new_leaf(Reader *reader, ExprKind kind) {
    return new_ast_expr(reader->cx, kind, reader->token, (Exprs){0});
}

static const char *token_text(const Reader *reader) {
    return span_text(reader->cx, reader->token);
}

Expr *read_integer(Reader *reader) {
    Expr *expr = new_leaf(reader, EXPR_INTEGER);
    const char *digits = token_text(reader);
    errno = 0;
    expr->whole = strtoll(digits, NULL, 10);
    if (errno == ERANGE)
        fail_at(reader->cx, expr->at,
                "this integer does not fit in i64\nhelp: end it in '.0' to make it a float");
    return expr;
}

Expr *read_real(Reader *reader) {
    Expr *expr = new_leaf(reader, EXPR_REAL);
    expr->real = strtod(token_text(reader), NULL);
    if (isinf(expr->real))
        fail_at(reader->cx, expr->at, "this number does not fit in f64\nhelp: infinity is 'inf'");
    return expr;
}

/* A backslash escapes only a quote or a backslash, so Windows paths read as they are written. */
Expr *read_string(Reader *reader) {
    Expr *expr = new_leaf(reader, EXPR_STRING);
    const char *text = expr->at.source->text;
    Text chars = {0};
    for (uint32_t i = expr->at.begin + 1; i < expr->at.end - 1; i++) {
        if (text[i] == '\\' && (text[i + 1] == '"' || text[i + 1] == '\\')) i++;
        text_append(reader->cx, &chars, &text[i], 1);
    }
    expr->text = text_string(&chars);
    return expr;
}

Expr *read_word(Reader *reader) {
    Expr *expr = new_leaf(reader, EXPR_NAME);
    expr->text = token_text(reader);
    reader->file->names_f32 |= strcmp(expr->text, "f32") == 0;
    reader->file->names_f64 |= strcmp(expr->text, "f64") == 0;
    return expr;
}

static Reader new_reader(Context *cx, const Source *source, ParseMode mode) {
    AstFile *file = NEW(cx, AstFile);
    file->source = source;
    return (Reader){.cx = cx, .file = file, .mode = mode, .token = {.source = source}};
}

AstFile *parse(Context *cx, const Source *source, ParseMode mode) {
    if (source->length > LIMIT_SOURCE_BYTES)
        fail_at(cx, NOWHERE, "%s passes the limit of %zu MiB on a source file", source->path,
                LIMIT_SOURCE_BYTES >> 20);
    if (memchr(source->text, '\0', source->length))
        fail_at(cx, (Span){.source = source},
                "this is not UTF-8 text: it looks like UTF-16, or like a binary file\n"
                "help: save the model as UTF-8");
    Reader reader = new_reader(cx, source, mode);
    run_parser(&reader);
    return reader.file;
}

static void try_parser(Context *scratch, void *state) {
    Reader *reader = state;
    reader->cx = scratch;
    run_parser(reader);
}

bool ends_too_soon(Context *cx, const Source *source) {
    Reader reader = new_reader(cx, source, PARSE_PIECE);
    Context scratch = {0};
    context_try(&scratch, try_parser, &reader);
    context_release(&scratch);
    return reader.failed_at_end;
}
