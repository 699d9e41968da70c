/* `for` and comprehensions. Each is tried as a rolled loop; if that cannot mean the same as its
 * unrolling, its first trips are peeled off, and failing that it is unrolled. */
#include "elab/compile_time.h"
#include "elab/derivative_variables.h"
#include "elab/loop_carries.h"
#include "elab/operators.h"
#include "elab/type_promotion.h"

enum {
    MOST_PEELED_TRIPS = 2,
    MOST_REVISIONS = 4,
    /* In a const, a nest of loops with no more trips in all is unrolled, so that it folds. */
    MOST_TRIPS_IN_CONST = 1 << 14,
};

typedef struct {
    const void *syntax;
    Span at;
    const Expr *variable;
    Value sequence; /* a range, a tensor or a tuple */
    int64_t trips;
    int64_t first; /* the trips before it have been peeled */

    /* Of a statement. */
    const Stmt *stmt;
    Carries carries;
    CarryVerdict verdict;

    /* Of a comprehension. */
    const Expr *item;
    Value stack;

    Region *body;
} SourceLoop;

static int64_t count_trips(Elab *e, Value sequence) {
    if (sequence.kind == VALUE_RANGE) return sequence.range->trips;
    if (sequence.kind == VALUE_TUPLE) return sequence.count;
    if (sequence.kind == VALUE_TENSOR && sequence.node->type.rank)
        return sequence.node->type.dims[0];
    FAIL(e, "a 'for' runs over a range, a tuple or the rows of a tensor, but this is %s%s",
         describe(e->cx, sequence),
         sequence.kind == VALUE_TENSOR ? "\nhelp: to count, write range(n)" : "");
}

/* Trip `offset + counter`; `counter` may be NULL. */
static Value item_at(Elab *e, Value sequence, int64_t offset, Node *counter) {
    if (sequence.kind == VALUE_TUPLE) return sequence.items[offset];
    Value trip = integer_value(&e->b, offset);
    if (counter) trip = apply_pair(e, OP_ADD, with_node(trip, counter), trip);
    if (sequence.kind == VALUE_RANGE) {
        Value moved = apply_pair(e, OP_MUL, trip, integer_value(&e->b, sequence.range->step));
        return apply_pair(e, OP_ADD, moved, sequence.range->start);
    }
    Value rows = convert_to(e, sequence, chosen_precision(e, precision_of(sequence), trip.node));
    return with_node(rows, build_item(&e->b, rows.node, trip.node));
}

static bool starts_unrolled(const Elab *e, const SourceLoop *loop) {
    if (loop->sequence.kind == VALUE_TUPLE || must_unroll(e, loop->syntax, loop->trips))
        return true;
    return e->scope.in_const && loop->trips <= MOST_TRIPS_IN_CONST / e->scope.unrolled_trips;
}

static void note_unroll_reason(Elab *e, const SourceLoop *loop, const char *reason) {
    e->unroll_at = loop->at;
    e->unroll_reason = reason;
}

static void check_unrollable(Elab *e, const SourceLoop *loop) {
    if (loop->trips <= LIMIT_UNROLLED_TRIPS) return;
    set_location(e, loop->at);
    e->stop = STOP_LIMIT;
    const char *note = "";
    if (e->unroll_at.source)
        note = format(e->cx, "\nnote: it cannot stay a loop because of line %d: %s",
                      span_line(e->unroll_at), e->unroll_reason);
    FAIL(e, "this loop must be unrolled, but its %" PRId64 " trips are past the limit of %d%s",
         loop->trips, LIMIT_UNROLLED_TRIPS, note);
}

/* False if the loop was asked to unroll. */
static bool attempt_rolled(Elab *e, Action *roll, SourceLoop *loop) {
    Diagnostic *last = e->cx->last_diagnostic;
    loop->body = NULL;
    if (try_action(e, roll, loop)) return true;
    if (e->stop != STOP_TO_UNROLL || e->to_unroll != loop->body) context_unwind(e->cx);
    discard_error(e, last);
    return false;
}

static void enter_body(Elab *e, SourceLoop *loop, Region *body) {
    loop->body = body;
    map_put(e->cx, &e->loop_syntax, body, loop->syntax);
}

/* The names that were first bound inside end with each trip. */
static void end_trip(Elab *e, const SourceLoop *loop, const Value *outside) {
    static const UnboundReason ended = {.reason =
                                            "it was first bound inside a 'for', and ended with it\n"
                                            "help: bind it before the loop"};
    FOR_EACH(use, usage_of_statement(e, loop->stmt)->uses)
        if (use->is_bound && outside[use->position].kind == VALUE_UNBOUND)
            variable_named(e, use->name)->value = (Value){.unbound_reason = &ended};
}

static void run_trip(Elab *e, const SourceLoop *loop, int64_t offset, Node *counter) {
    set_location(e, loop->at);
    bind_variable(e, loop->variable->text, item_at(e, loop->sequence, offset, counter));
    run_block(e, &loop->stmt->body, 0);
    set_location(e, loop->at);
}

static void roll_statement(Elab *e, void *state) {
    SourceLoop *loop = state;
    Region *outside = e->b.region;
    enter_body(e, loop, begin_carrying(e, loop->carries, loop->trips - loop->first));
    run_trip(e, loop, loop->first, loop->body->counter);
    loop->verdict = revise_plans(e, loop->carries);
    if (loop->verdict != CARRIES_HOLD) {
        abandon_regions(&e->b, outside);
        return;
    }
    end_carrying(e, loop->carries);
    check_bindings_across_trips(e, loop->body);
}

/* Runs the remaining trips as one loop, or else changes nothing and returns false. */
static bool try_rolling(Elab *e, SourceLoop *loop) {
    const NameUsage *usage = usage_of_statement(e, loop->stmt);
    const Value *before = save_variables(e, usage);
    uint64_t circumstances = hash_mix((uint64_t)loop->first, (uint64_t)loop->trips);
    loop->carries = plan_carries(
        e, loop->stmt, hash_kind(hash_mix(circumstances, e->scope.in_const), loop->sequence));
    for (int revisions = 0; revisions <= MOST_REVISIONS; revisions++) {
        bool was_built = attempt_rolled(e, roll_statement, loop);
        if (was_built && loop->verdict == CARRIES_HOLD) return true;
        restore_variables(e, usage, before);
        if (!was_built) return false;
        if (loop->verdict == CARRIES_CANNOT_HOLD) break;
    }
    note_unroll_reason(e, loop, "a variable's shape or type changes from trip to trip");
    return false;
}

static SourceLoop new_loop(Elab *e, const void *syntax, const Expr *variable,
                           const Expr *sequence) {
    SourceLoop loop = {.syntax = syntax, .at = sequence->at, .variable = variable};
    loop.sequence = evaluate_expression(e, sequence);
    loop.trips = count_trips(e, loop.sequence);
    return loop;
}

/* Returns the product to put back. */
static int64_t count_unrolled_trips(Elab *e, const SourceLoop *loop) {
    int64_t before = e->scope.unrolled_trips;
    bool fits = before && loop->trips <= MOST_TRIPS_IN_CONST / before;
    e->scope.unrolled_trips = fits && loop->trips ? before * loop->trips : INT64_MAX;
    return before;
}

void run_for(Elab *e, const Stmt *stmt) {
    SourceLoop loop = new_loop(e, stmt, stmt->target, stmt->value);
    loop.stmt = stmt;
    const Value *outside = save_variables(e, usage_of_statement(e, stmt));
    bool may_roll = !starts_unrolled(e, &loop);
    int64_t enclosing_trips = count_unrolled_trips(e, &loop);
    for (; loop.first < loop.trips; loop.first++) {
        if (may_roll && loop.trips - loop.first > 1 && try_rolling(e, &loop)) break;
        if (may_roll && loop.first == MOST_PEELED_TRIPS) {
            may_roll = false;
            remember_to_unroll(e, stmt, loop.trips);
        }
        if (!may_roll) check_unrollable(e, &loop);
        run_trip(e, &loop, loop.first, NULL);
        end_trip(e, &loop, outside);
    }
    end_trip(e, &loop, outside);
    e->scope.unrolled_trips = enclosing_trips;
}

static Value evaluate_item(Elab *e, const SourceLoop *loop, Value variable) {
    bind_variable(e, loop->variable->text, variable);
    return tensor_of(e, evaluate_expression(e, loop->item));
}

static void roll_comprehension(Elab *e, void *state) {
    SourceLoop *loop = state;
    enter_body(e, loop, begin_loop(&e->b, (LoopSpec){.trips = loop->trips}));
    Value item = evaluate_item(e, loop, item_at(e, loop->sequence, 0, loop->body->counter));
    set_location(e, loop->at);
    if (item.node->op == OP_CONSTANT) {
        end_loop(&e->b);
        int64_t dims[MAX_RANK + 1] = {loop->trips};
        for (int axis = 0; axis < item.node->type.rank; axis++)
            dims[axis + 1] = item.node->type.dims[axis];
        REQUIRE(e->cx, item.node->type.rank < MAX_RANK);
        loop->stack =
            with_node(item, build_broadcast(&e->b, item.node, item.node->type.rank + 1, dims));
        return;
    }
    item = convert_to(e, item, chosen_precision(e, precision_of(item), loop->body->counter));
    loop->stack = with_node(item, build_stack(&e->b, end_loop(&e->b), item.node));
}

/* With no trips there is only the items' type to find, from a row of zeros. */
static void probe_comprehension(Elab *e, void *state) {
    SourceLoop *loop = state;
    Type rows = loop->sequence.node->type;
    begin_arm(&e->b);
    Node *row = build_full(&e->b, tensor_type(e->cx, rows.dtype, rows.rank - 1, rows.dims + 1), 0);
    Value item = evaluate_item(e, loop, with_node(loop->sequence, row));
    end_arm(&e->b);
    int64_t dims[MAX_RANK + 1] = {0};
    Type type = item.node->type;
    for (int axis = 0; axis < type.rank; axis++) dims[axis + 1] = type.dims[axis];
    loop->stack = with_node(item, build_full(&e->b, (Type){type.dtype, type.rank + 1, dims}, 0));
}

static bool try_probing(Elab *e, SourceLoop *loop) {
    Diagnostic *last = e->cx->last_diagnostic;
    if (loop->sequence.kind != VALUE_TENSOR) return false;
    if (try_action(e, probe_comprehension, loop)) return true;
    if (!is_plain_error(e)) context_unwind(e->cx);
    discard_error(e, last);
    return false;
}

static Value unroll_comprehension(Elab *e, const SourceLoop *loop, bool may_be_ragged) {
    check_unrollable(e, loop);
    Value *items = NEW_ARRAY(e->cx, Value, loop->trips);
    bool is_ragged = false;
    for (int64_t trip = 0; trip < loop->trips; trip++) {
        items[trip] = evaluate_item(e, loop, item_at(e, loop->sequence, trip, NULL));
        is_ragged |= !same_shape(items[trip].node->type, items[0].node->type);
    }
    if (is_ragged && may_be_ragged) return tree_value(&e->b, NULL, items, (int)loop->trips);
    return stack_tensors(e, items, (int)loop->trips, 0);
}

Value evaluate_comprehension(Elab *e, const Expr *expr, bool may_be_ragged) {
    Expr name = {.kind = EXPR_NAME, .text = expr->text};
    SourceLoop loop = new_loop(e, expr, &name, expr->parts.items[1]);
    loop.item = expr->parts.items[0];
    Variable *variable = variable_named(e, expr->text);
    ShadowedVariable hidden = {e->scope.hidden, variable, *variable};
    e->scope.hidden = duplicate(e->cx, &hidden, 1, sizeof hidden);
    *variable = (Variable){0};

    bool may_roll = loop.trips > 1 && !starts_unrolled(e, &loop);
    int64_t enclosing_trips = count_unrolled_trips(e, &loop);
    bool is_done = may_roll ? attempt_rolled(e, roll_comprehension, &loop)
                            : loop.trips == 0 && try_probing(e, &loop);
    if (may_roll && !is_done) remember_to_unroll(e, expr, loop.trips);
    if (!is_done) loop.stack = unroll_comprehension(e, &loop, may_be_ragged);
    e->scope.unrolled_trips = enclosing_trips;
    restore_shadowed_variables(e, hidden.outer);
    return loop.stack;
}
