/* Blocks, assignments, `assert` and `return`. */
#include "elab/compile_time.h"
#include "elab/declared_types.h"
#include "elab/jumps.h"
#include "elab/operators.h"
#include "elab/return_chains.h"
#include "elab/rows.h"
#include "elab/struct_arrays.h"
#include "elab/type_promotion.h"

#include <string.h>

static void assign(Elab *e, const Expr *target, Value value);

static void assign_part(Elab *e, const Expr *target, Value value) {
    const Expr *owner = target->parts.items[0];
    Value whole = evaluate_expression(e, owner);
    if (whole.kind == VALUE_ROWS) fail_rows(e, whole, "assigned to");
    int position = target->kind == EXPR_FIELD ? field_position(e, whole, target)
                                              : tuple_position(e, whole, target);
    assign(e, owner, with_item(&e->b, whole, position, value));
}

static bool has_elements_to_assign(Value whole) {
    return whole.kind == VALUE_TENSOR || is_struct_array(whole) ||
           (whole.kind == VALUE_ROWS && whole.count);
}

/* False unless `target` indexes a tensor or an array of structs. */
static bool assign_elements(Elab *e, const Expr *target, Op op, Value value) {
    if (target->kind != EXPR_INDEX) return false;
    Value whole = evaluate_expression(e, target->parts.items[0]);
    if (!has_elements_to_assign(whole)) return false;
    assign(e, target->parts.items[0], write_indexed(e, op, whole, target, value));
    return true;
}

static void unpack(Elab *e, const Expr *targets, Value value) {
    int count = targets->parts.count;
    bool is_rows = has_items(value);
    set_location(e, targets->at);
    if (is_rows ? array_shape(e, value).dims[0] != count
                : value.kind != VALUE_TUPLE || value.count != count)
        FAIL(e, "cannot unpack %s into %d names", describe(e->cx, value), count);
    for (int i = 0; i < count; i++)
        assign(e, targets->parts.items[i],
               is_rows ? read_item(e, value, build_index(&e->b, i)) : value.items[i]);
}

static void assign(Elab *e, const Expr *target, Value value) {
    if (target->kind == EXPR_TUPLE)
        unpack(e, target, value);
    else if (target->kind == EXPR_NAME)
        bind_variable(e, target->text, value);
    else if (!assign_elements(e, target, OP_PUT, value))
        assign_part(e, target, value);
}

static bool indexes_tensor(Elab *e, const Expr *target) {
    return target->kind == EXPR_INDEX &&
           has_elements_to_assign(evaluate_expression(e, target->parts.items[0]));
}

/* Whether a subscript is a tensor of indices, which may name an element twice. */
static bool gathers(Elab *e, const Expr *access) {
    for (int i = 1; access->kind == EXPR_INDEX && i < access->parts.count; i++) {
        const Expr *subscript = access->parts.items[i];
        if (subscript->kind == EXPR_SLICE || subscript->kind == EXPR_ELLIPSIS) continue;
        Value index = evaluate_expression(e, subscript);
        if (index.kind == VALUE_TENSOR && index.node->type.rank) return true;
    }
    return false;
}

static const Expr *with_owner(Elab *e, const Expr *access, const Expr *owner) {
    Expr *moved = duplicate(e->cx, access, 1, sizeof *access);
    moved->parts = (Exprs){0};
    FOR_EACH_INDEXED(i, part, access->parts) PUSH(e->cx, moved->parts, i ? part : (Expr *)owner);
    return moved;
}

/* `s[ids].a` as `s.a[ids]`, which has the same elements; any other target as it is. */
static const Expr *with_gather_last(Elab *e, const Expr *target) {
    if (target->kind != EXPR_FIELD) return target;
    const Expr *access = with_gather_last(e, target->parts.items[0]);
    if (!gathers(e, access) || !is_struct_array(evaluate_expression(e, access->parts.items[0])))
        return target;
    FOR_EACH(subscript, access->parts)
        if (subscript->kind == EXPR_ELLIPSIS) return target;
    evaluate_expression(e, target); /* for its errors, as the user wrote it */
    return with_owner(e, access, with_owner(e, target, access->parts.items[0]));
}

static void warn_of_inner_gather(Elab *e, const Expr *target) {
    while (target->kind == EXPR_INDEX || target->kind == EXPR_FIELD) {
        target = target->parts.items[0];
        if (gathers(e, target))
            warn_at(e->cx, target->at,
                    "if these indices repeat, only the last of their additions is kept\n"
                    "help: put them in the last subscript, as in x[ids, 0] += e or s.a[ids] += e");
    }
}

static void run_assignment(Elab *e, const Stmt *stmt) {
    int first_id = e->b.graph->node_count;
    Value value = evaluate_expression(e, stmt->value);
    bool adds = stmt->update == OPERATOR_PLUS || stmt->update == OPERATOR_MINUS;
    const Expr *total = adds ? with_gather_last(e, stmt->target) : NULL;
    if (adds) warn_of_inner_gather(e, total);
    if (adds && indexes_tensor(e, total)) {
        /* Not a read and a write, so that repeated indices all add. */
        set_location(e, stmt->at);
        assign_elements(e, total, OP_PUT_ADD, apply_unary(e, stmt->update, value));
        return;
    }
    if (stmt->update != OPERATOR_NONE) {
        Value old = evaluate_expression(e, stmt->target);
        set_location(e, stmt->at);
        value = apply_binary(e, stmt->update, old, value);
    }
    if (e->scope.frame->is_library && stmt->target->kind == EXPR_NAME)
        suggest_name(e, stmt->target->text, value, first_id);
    assign(e, stmt->target, value);
}

/* In `assert c, "message", witness`, or NULL. */
static const Expr *witness_of(const Stmt *stmt) {
    const Expr *rest = stmt->message;
    return rest && rest->kind == EXPR_TUPLE && rest->parts.count == 2 ? rest->parts.items[1] : NULL;
}

static Node *witness_node(Elab *e, const Expr *witness) {
    Value value = evaluate_expression(e, witness);
    if (value.kind != VALUE_TENSOR || value.node->type.rank)
        FAIL(e, "an assert can show one number, but this is %s", describe(e->cx, value));
    return make_strong(e, value).node;
}

static const char *assert_message(Elab *e, const Stmt *stmt) {
    if (!stmt->message) return format(e->cx, "%.200s", span_text(e->cx, stmt->value->at));
    const Expr *message = witness_of(stmt) ? stmt->message->parts.items[0] : stmt->message;
    const char *text = demand_string(e, evaluate_expression(e, message), "a message");
    set_location(e, stmt->at);
    return text;
}

/* At the caller, whose fault it is. */
static _Noreturn void fail_assertion(Elab *e, const Stmt *stmt) {
    const CallFrame *frame = e->scope.frame;
    const char *message = assert_message(e, stmt);
    if (frame->is_library) FAIL(e, "%s", message);
    if (!frame->called_at.source) FAIL(e, "assertion failed: %s", message);
    if (!frame->caller->is_library) e->cx->calls = e->cx->calls->caller;
    fail_at(e->cx, frame->called_at, "assertion failed: %s\nnote: '%s' asserts this at %s:%d",
            message, frame->symbol->decl->name, stmt->at.source->path, span_line(stmt->at));
}

static void check_truth(Elab *e, const Stmt *stmt, Value truth) {
    if (truth.kind != VALUE_TENSOR || truth.node->type.dtype != BOOL)
        FAIL(e, "an assert needs a bool, but this is %s%s", describe(e->cx, truth),
             truth.kind == VALUE_STRING ? "\nhelp: write it without brackets: assert c, \"message\""
                                        : "");
    if (element_count(truth.node->type) == 0 || range_of(e->scope.guards, truth.node).least) return;
    if (is_static(e, truth.node)) {
        SampledRange found = sample_range(e, truth.node);
        set_location(e, stmt->at);
        if (found.seen.least == 0) fail_assertion(e, stmt);
        if (found.is_complete) return;
    }
    const Expr *written = witness_of(stmt);
    Node *witness = written ? witness_node(e, written) : NULL;
    set_location(e, stmt->at);
    build_assert_showing(
        &e->b, truth.node, witness,
        (Check){.status = STATUS_ASSERT_FAILED,
                .message = assert_message(e, stmt),
                .witness =
                    written ? format(e->cx, "%.200s", span_text(e->cx, written->at)) : NULL});
}

static void run_assert(Elab *e, const Stmt *stmt) {
    Values truths = leaves_of(e->cx, evaluate_expression(e, stmt->value));
    FOR_EACH(truth, truths) check_truth(e, stmt, truth);
}

static Value conform_result(Elab *e, Value value, const Parameter *result) {
    const CallFrame *frame = e->scope.frame;
    const char *name = result->name ? format(e->cx, " '%s'", result->name) : "";
    return conform(e, value, layout_of_type(e, result->type, frame->is_library),
                   format(e->cx, "the result%s of '%s'", name, frame->symbol->decl->name));
}

static Value conform_results(Elab *e, Value value) {
    const Decl *decl = e->scope.frame->symbol->decl;
    Parameters results = decl->results;
    if (results.count <= 1)
        return results.count ? conform_result(e, value, results.items[0]) : value;
    if (value.kind != VALUE_TUPLE || value.count != results.count)
        FAIL(e, "'%s' declares %d results, but this is %s", decl->name, results.count,
             describe(e->cx, value));
    Value *items = NEW_ARRAY(e->cx, Value, value.count);
    for (int i = 0; i < value.count; i++)
        items[i] = conform_result(e, value.items[i], results.items[i]);
    value.results = &decl->results;
    return with_items(&e->b, value, items);
}

static Value with_inout_values(Elab *e, Value result) {
    Values all = {0};
    PUSH(e->cx, all, result);
    FOR_EACH(parameter, e->scope.frame->symbol->decl->parameters) {
        if (!parameter->is_inout) continue;
        Value last = read_name(e, &(Expr){EXPR_NAME, .at = e->b.at, .text = parameter->name});
        PUSH(e->cx, all,
             conform(e, last, layout_of_type(e, parameter->type, false),
                     format(e->cx, "the inout argument '%s'", parameter->name)));
    }
    return tree_value(&e->b, NULL, all.items, all.count);
}

static void run_return(Elab *e, const Stmt *stmt) {
    CallFrame *frame = e->scope.frame;
    if (!frame->symbol) FAIL(e, "'return' must stand inside a function");
    Value result = stmt->value ? evaluate_expression(e, stmt->value)
                               : (Value){.kind = VALUE_NONE, .symbol = frame->symbol};
    result = conform_results(e, result);
    frame->jumps.result =
        frame->called_at.source || frame->is_library ? result : with_inout_values(e, result);
    run_jump(e, EXTENT_FUNCTION);
}

void run_statement(Elab *e, const Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_ASSIGN: run_assignment(e, stmt); break;
    case STMT_FOR: run_for(e, stmt); break;
    case STMT_ASSERT: run_assert(e, stmt); break;
    case STMT_RETURN: run_return(e, stmt); break;
    case STMT_IF: run_if(e, stmt, NULL, 0); break;
    case STMT_WHILE: run_while(e, stmt); break;
    case STMT_BREAK: run_jump(e, EXTENT_LOOP); break;
    case STMT_CONTINUE: run_jump(e, EXTENT_TRIP); break;
    default: break;
    }
}

static void run_statements(Elab *e, const Stmts *block, int first) {
    const CallFrame *frame = e->scope.frame;
    enter_nesting(e);
    for (int i = first; i < block->count; i++) {
        const Stmt *stmt = block->items[i];
        if (frame->jumps.has_left[EXTENT_TRIP]) {
            if (!has_surely_left(&frame->jumps, EXTENT_TRIP)) run_rest_unless_jumped(e, block, i);
            break;
        }
        set_location(e, stmt->at);
        if (stmt->kind != STMT_IF)
            run_statement(e, stmt);
        else if (run_if(e, stmt, block, i + 1))
            break;
    }
    e->scope.depth--;
}

void run_block(Elab *e, const Stmts *block, int first) {
    Sections sections = first ? (Sections){0} : sections_of(e, block);
    if (!sections.count) run_statements(e, block, first);
    CallFrame *frame = e->scope.frame;
    bool had_later_sections = frame->has_later_sections;
    FOR_EACH(section, sections) {
        frame->has_later_sections = had_later_sections || section != LAST(sections);
        run_statements(e, section, 0);
    }
}

Value run_body(Elab *e) {
    const CallFrame *frame = e->scope.frame;
    const Decl *decl = frame->symbol->decl;
    run_block(e, &decl->body, 0);
    if (!has_surely_left(&frame->jumps, EXTENT_FUNCTION)) {
        Stmts *ending = NEW(e->cx, Stmts);
        PUSH(e->cx, *ending, new_ast_stmt(e->cx, (Stmt){STMT_RETURN, .at = decl->at}));
        set_location(e, decl->at);
        run_block(e, ending, 0);
    }
    return frame->jumps.result;
}
