/* Comprehensions. Each is tried as a rolled loop, and failing that is unrolled. */
#include "elab/compile_time.h"
#include "elab/rows.h"
#include "elab/source_loop.h"
#include "elab/struct_arrays.h"

typedef struct {
    SourceLoop loop;
    Value stack;
} Comprehension;

static Value item_value(Elab *e, const SourceLoop *loop) {
    const Expr *expr = loop->syntax;
    return list_item(e, evaluate_expression(e, expr->parts.items[0]));
}

static Value evaluate_item(Elab *e, const SourceLoop *loop, Value variable) {
    bind_variable(e, loop->variable, variable);
    return item_value(e, loop);
}

static Node *repeated(Elab *e, Node *item, int64_t count) {
    int64_t dims[MAX_RANK + 1] = {count};
    for (int axis = 0; axis < item->type.rank; axis++) dims[axis + 1] = item->type.dims[axis];
    REQUIRE(e->cx, item->type.rank < MAX_RANK);
    return build_broadcast(&e->b, item, item->type.rank + 1, dims);
}

static void roll_comprehension(Elab *e, void *state) {
    Comprehension *comprehension = state;
    SourceLoop *loop = &comprehension->loop;
    begin_loop(&e->b, loop->spec);
    enter_body(e, loop, 0);
    Node *counter = loop->body->counter;
    Value item = item_value(e, loop);
    set_location(e, loop->at);
    Values leaves = leaves_of(e->cx, item);
    FOR_EACH_INDEXED(field, leaf, leaves)
        if (leaf.node->op != OP_CONSTANT)
            leaves.items[field] =
                convert_to(e, leaf, chosen_precision(e, precision_of(leaf), counter));
    Node *owner = end_loop(&e->b);
    FOR_EACH_INDEXED(field, leaf, leaves)
        leaves.items[field].node = leaf.node->op == OP_CONSTANT
                                       ? repeated(e, leaf.node, loop->spec.trips)
                                       : build_stack(&e->b, owner, leaf.node);
    comprehension->stack = with_leading_axes(e, item, leaves.items, 1);
}

/* With no trips there is only the items' type to find, from a row of zeros. */
static void probe_comprehension(Elab *e, void *state) {
    Comprehension *comprehension = state;
    SourceLoop *loop = &comprehension->loop;
    begin_arm(&e->b);
    Value row = read_item(e, loop->sequence, build_index(&e->b, 0));
    Value item = evaluate_item(e, loop, row);
    end_arm(&e->b);
    Values leaves = leaves_of(e->cx, item);
    FOR_EACH_INDEXED(field, leaf, leaves)
        leaves.items[field].node = repeated(e, build_full(&e->b, leaf.node->type, 0), 0);
    comprehension->stack = with_leading_axes(e, item, leaves.items, 1);
}

static bool try_probing(Elab *e, Comprehension *comprehension) {
    Diagnostic *last = e->cx->last_diagnostic;
    if (!has_items(comprehension->loop.sequence)) return false;
    if (try_action(e, probe_comprehension, comprehension)) return true;
    if (!is_plain_error(e)) context_unwind(e->cx);
    discard_error(e, last);
    return false;
}

static Value unroll_comprehension(Elab *e, const SourceLoop *loop, bool may_be_ragged) {
    check_unrollable(e, loop);
    Value *items = NEW_ARRAY(e->cx, Value, loop->spec.trips);
    bool is_ragged = false;
    for (int64_t trip = 0; trip < loop->spec.trips; trip++) {
        items[trip] = evaluate_item(e, loop, item_of_trip(e, loop, trip));
        is_ragged |= items[trip].kind == VALUE_TENSOR && items[0].kind == VALUE_TENSOR
                         ? !same_shape(items[trip].node->type, items[0].node->type)
                         : may_be_ragged;
    }
    if (is_ragged && may_be_ragged) return tree_value(&e->b, NULL, items, (int)loop->spec.trips);
    return stack_items(e, items, (int)loop->spec.trips, 0);
}

/* Returns what restore_shadowed_variables needs. */
static const ShadowedVariable *shadow_variable(Elab *e, const char *name) {
    Variable *variable = variable_named(e, name);
    ShadowedVariable hidden = {e->scope.hidden, variable, *variable};
    e->scope.hidden = duplicate(e->cx, &hidden, 1, sizeof hidden);
    *variable = (Variable){0};
    return hidden.outer;
}

static Value comprehend_rows(Elab *e, SourceLoop *loop) {
    const Guard *guards = e->scope.guards;
    const ShadowedVariable *outer = shadow_variable(e, loop->variable);
    begin_rows(e, loop->spec);
    enter_body(e, loop, 0);
    Value item = item_value(e, loop);
    set_location(e, loop->at);
    Value rows = end_rows(e, loop->spec.count, item);
    e->scope.guards = guards;
    restore_shadowed_variables(e, outer);
    return rows;
}

Value evaluate_comprehension(Elab *e, const Expr *expr, bool may_be_ragged) {
    Comprehension comprehension = {.loop =
                                       new_source_loop(e, expr, expr->text, expr->parts.items[1])};
    SourceLoop *loop = &comprehension.loop;
    if (loop->spec.is_dynamic) return comprehend_rows(e, loop);
    const ShadowedVariable *outer = shadow_variable(e, expr->text);
    bool may_roll = loop->spec.trips > 1 && !starts_unrolled(e, loop);
    int64_t enclosing_trips = count_unrolled_trips(e, loop);
    bool is_done = may_roll ? attempt_rolled(e, loop, roll_comprehension, &comprehension)
                            : loop->spec.trips == 0 && try_probing(e, &comprehension);
    if (may_roll && !is_done) remember_to_unroll(e, expr, loop->spec.trips);
    if (!is_done) comprehension.stack = unroll_comprehension(e, loop, may_be_ragged);
    e->scope.unrolled_trips = enclosing_trips;
    restore_shadowed_variables(e, outer);
    return comprehension.stack;
}
