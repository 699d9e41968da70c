/* Comprehensions. Each is tried as a rolled loop, and failing that is unrolled. */
#include "elab/compile_time.h"
#include "elab/source_loop.h"
#include "elab/type_promotion.h"

#include <math.h>

typedef struct {
    SourceLoop loop;
    Value stack;
} Comprehension;

static Value item_value(Elab *e, const SourceLoop *loop) {
    const Expr *expr = loop->syntax;
    return tensor_of(e, evaluate_expression(e, expr->parts.items[0]));
}

static Value evaluate_item(Elab *e, const SourceLoop *loop, Value variable) {
    bind_variable(e, loop->variable, variable);
    return item_value(e, loop);
}

static void roll_comprehension(Elab *e, void *state) {
    Comprehension *comprehension = state;
    SourceLoop *loop = &comprehension->loop;
    begin_loop(&e->b, loop->spec);
    enter_body(e, loop, 0);
    Value item = item_value(e, loop);
    set_location(e, loop->at);
    if (item.node->op == OP_CONSTANT) {
        end_loop(&e->b);
        int64_t dims[MAX_RANK + 1] = {loop->spec.trips};
        for (int axis = 0; axis < item.node->type.rank; axis++)
            dims[axis + 1] = item.node->type.dims[axis];
        REQUIRE(e->cx, item.node->type.rank < MAX_RANK);
        comprehension->stack =
            with_node(item, build_broadcast(&e->b, item.node, item.node->type.rank + 1, dims));
        return;
    }
    item = convert_to(e, item, chosen_precision(e, precision_of(item), loop->body->counter));
    comprehension->stack = with_node(item, build_stack(&e->b, end_loop(&e->b), item.node));
}

/* With no trips there is only the items' type to find, from a row of zeros. */
static void probe_comprehension(Elab *e, void *state) {
    Comprehension *comprehension = state;
    SourceLoop *loop = &comprehension->loop;
    Type rows = loop->sequence.node->type;
    begin_arm(&e->b);
    Node *row = build_full(&e->b, tensor_type(e->cx, rows.dtype, rows.rank - 1, rows.dims + 1), 0);
    Value item = evaluate_item(e, loop, with_node(loop->sequence, row));
    end_arm(&e->b);
    int64_t dims[MAX_RANK + 1] = {0};
    Type type = item.node->type;
    for (int axis = 0; axis < type.rank; axis++) dims[axis + 1] = type.dims[axis];
    comprehension->stack =
        with_node(item, build_full(&e->b, (Type){type.dtype, type.rank + 1, dims}, 0));
}

static bool try_probing(Elab *e, Comprehension *comprehension) {
    Diagnostic *last = e->cx->last_diagnostic;
    if (comprehension->loop.sequence.kind != VALUE_TENSOR) return false;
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
        is_ragged |= !same_shape(items[trip].node->type, items[0].node->type);
    }
    if (is_ragged && may_be_ragged) return tree_value(&e->b, NULL, items, (int)loop->spec.trips);
    return stack_tensors(e, items, (int)loop->spec.trips, 0);
}

/* Returns what restore_shadowed_variables needs. */
static const ShadowedVariable *shadow_variable(Elab *e, const char *name) {
    Variable *variable = variable_named(e, name);
    ShadowedVariable hidden = {e->scope.hidden, variable, *variable};
    e->scope.hidden = duplicate(e->cx, &hidden, 1, sizeof hidden);
    *variable = (Variable){0};
    return hidden.outer;
}

Value evaluate_comprehension(Elab *e, const Expr *expr, bool may_be_ragged) {
    Comprehension comprehension = {.loop =
                                       new_source_loop(e, expr, expr->text, expr->parts.items[1])};
    SourceLoop *loop = &comprehension.loop;
    if (loop->spec.is_dynamic)
        FAIL(e,
             "the length of this comprehension is known only at run time, so it cannot be stored\n"
             "help: write it directly inside sum(...) or mean(...); or fill a tensor of the "
             "largest size in a 'for'");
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

/* Kahan's summation, since any number of terms must keep the accuracy of a pairwise sum. */
static Node *compensated_sum(Builder *b, Node *total, Node *term) {
    Node *zero = build_full(b, term->type, 0);
    Node *excess = build_carry(b, b->region, zero);
    excess->name = "excess";
    Node *corrected = build_binary(b, OP_SUB, term, excess);
    Node *sum = build_binary(b, OP_ADD, total, corrected);
    Node *error = build_binary(b, OP_SUB, build_binary(b, OP_SUB, sum, total), corrected);
    Node *is_finite = build_with_number(b, OP_LESS, build_unary(b, OP_ABS, sum), INFINITY);
    set_next(b, excess, build_stop_gradient(b, build_where(b, is_finite, error, zero)));
    return sum;
}

bool try_summing_items(Elab *e, const Expr *expr, Value *total, Node **count) {
    if (expr->kind != EXPR_COMPREHENSION) return false;
    Span at = e->b.at;
    SourceLoop loop = new_source_loop(e, expr, expr->text, expr->parts.items[1]);
    if (!loop.spec.is_dynamic) return false;
    const Guard *guards = e->scope.guards;
    const ShadowedVariable *outer = shadow_variable(e, expr->text);
    begin_loop(&e->b, loop.spec);
    enter_body(e, &loop, 0);
    Value item = make_strong(e, item_value(e, &loop));
    e->b.at = at;
    Node *term = node_as(e, item, number_precision(e, &item, 1).dtype);
    Node *sum = build_carry(&e->b, loop.body, build_full(&e->b, term->type, 0));
    sum->name = "total";
    set_next(&e->b, sum,
             term->type.dtype == F32 ? compensated_sum(&e->b, sum, term)
                                     : build_binary(&e->b, OP_ADD, sum, term));
    end_loop(&e->b);
    e->scope.guards = guards;
    restore_shadowed_variables(e, outer);
    *total = strong_value(build_final(&e->b, sum));
    *count = loop.spec.count;
    return true;
}
