#include "elab/name_usage.h"

#include "elab/function.h"

#include <string.h>

NameUse *note_name(Context *cx, NameUsage *usage, const char *name) {
    NameUse *use = name_get(&usage->by_name, name);
    if (use) return use;
    use = NEW(cx, NameUse);
    *use = (NameUse){.name = name, .position = usage->uses.count};
    name_put(cx, &usage->by_name, name, use);
    PUSH(cx, usage->uses, use);
    return use;
}

const Expr *root_variable(const Expr *expr) {
    while (expr->kind == EXPR_FIELD || expr->kind == EXPR_INDEX) expr = expr->parts.items[0];
    return expr->kind == EXPR_NAME ? expr : NULL;
}

static void note_varied(Context *cx, NameUsage *usage, const Expr *x) {
    if (x->kind == EXPR_TUPLE || x->kind == EXPR_KEYWORD) {
        FOR_EACH(part, x->parts) note_varied(cx, usage, part);
    } else if (root_variable(x)) {
        note_name(cx, usage, root_variable(x)->text)->is_varied = true;
    }
}

static void note_derivative(Context *cx, NameUsage *usage, const Expr *call) {
    if (call->parts.items[0]->kind != EXPR_NAME) return;
    DerivativeForm form = form_named(call->parts.items[0]->text);
    bool takes_many = form == FORM_GRAD || form == FORM_JACOBIAN;
    for (int i = 1; form != FORM_COUNT && i < call->parts.count; i++) {
        const Expr *argument = call->parts.items[i];
        bool is_x = argument->kind == EXPR_KEYWORD ? strcmp(argument->text, "x") == 0
                                                   : i == 2 || (i > 2 && takes_many);
        if (is_x) note_varied(cx, usage, argument);
    }
}

static void note_free(Context *cx, NameUsage *usage, const NameUse *inner) {
    NameUse *use = note_name(cx, usage, inner->name);
    use->is_read = true;
    use->is_varied |= inner->is_varied;
}

Uses free_names(Context *cx, const Decl *function) {
    NameUsage local = {0}, unbound = {0};
    note_name(cx, &local, function->name);
    FOR_EACH(parameter, function->parameters) note_name(cx, &local, parameter->name);
    FOR_EACH(stmt, function->body) {
        NameUsage usage = {0};
        note_statement(cx, &usage, stmt);
        bool binds = stmt->kind == STMT_ASSIGN && stmt->update == OPERATOR_NONE;
        FOR_EACH(use, usage.uses) {
            if (!name_get(&local.by_name, use->name) && (use->is_read || !binds))
                note_free(cx, &unbound, use);
            if (binds && use->is_bound) note_name(cx, &local, use->name);
        }
    }
    return unbound.uses;
}

/* A derivative that a closure takes by a variable of its maker needs a binding there. */
static void note_closure(Context *cx, NameUsage *usage, const Decl *function) {
    Uses names = free_names(cx, function);
    FOR_EACH(use, names) note_free(cx, usage, use);
    FOR_EACH(parameter, function->parameters) note_expression(cx, usage, parameter->fallback);
}

void note_expression(Context *cx, NameUsage *usage, const Expr *expr) {
    if (!expr) return;
    if (expr->kind == EXPR_NAME) note_name(cx, usage, expr->text)->is_read = true;
    if (expr->kind == EXPR_COMPREHENSION) note_name(cx, usage, expr->text);
    if (expr->kind == EXPR_FUNCTION) note_closure(cx, usage, expr->function);
    if (expr->kind == EXPR_CALL) note_derivative(cx, usage, expr);
    FOR_EACH(part, expr->parts) note_expression(cx, usage, part);
}

static void note_target(Context *cx, NameUsage *usage, const Expr *target, const Expr *value,
                        bool updates) {
    if (target->kind == EXPR_TUPLE) {
        bool pairs = value->kind == EXPR_TUPLE && value->parts.count == target->parts.count;
        FOR_EACH_INDEXED(part_index, part, target->parts)
            note_target(cx, usage, part, pairs ? value->parts.items[part_index] : value, updates);
        return;
    }
    const Expr *root = root_variable(target);
    if (!root)
        fail_at(cx, target->at,
                "only a name, a field or an indexed name can be assigned to\nhelp: '==' compares");
    NameUse *use = note_name(cx, usage, root->text);
    PUSH(cx, use->assigned, value);
    use->is_bound = true;
    use->is_replaced |= !updates;
    if (root != target) note_expression(cx, usage, target);
}

void note_statement(Context *cx, NameUsage *usage, const Stmt *stmt) {
    if (stmt->target)
        note_target(cx, usage, stmt->target, stmt->value, stmt->update != OPERATOR_NONE);
    note_expression(cx, usage, stmt->value);
    note_expression(cx, usage, stmt->message);
    note_block(cx, usage, stmt->body);
    note_block(cx, usage, stmt->otherwise);
}

void note_block(Context *cx, NameUsage *usage, Stmts block) {
    FOR_EACH(stmt, block) note_statement(cx, usage, stmt);
}

bool always_jumps(Stmts block) {
    FOR_EACH(stmt, block) {
        if (stmt->kind == STMT_RETURN || stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE)
            return true;
        if (stmt->kind == STMT_IF && always_jumps(stmt->body) && always_jumps(stmt->otherwise))
            return true;
    }
    return false;
}

static bool may_leave(Stmts block, bool is_in_inner_loop) {
    FOR_EACH(stmt, block) {
        if (stmt->kind == STMT_RETURN || (stmt->kind == STMT_BREAK && !is_in_inner_loop))
            return true;
        if (may_leave(stmt->body, is_in_inner_loop || stmt->kind != STMT_IF) ||
            may_leave(stmt->otherwise, is_in_inner_loop))
            return true;
    }
    return false;
}

bool may_leave_loop(Stmts body) {
    return may_leave(body, false);
}
