/* `for` and `while`. A `for` with compile-time bounds is tried as a rolled loop; if that cannot
 * mean the same as its unrolling, its first trips are peeled off, and failing that it is unrolled.
 */
#include "elab/compile_time.h"
#include "elab/derivative_variables.h"
#include "elab/jumps.h"
#include "elab/loop_carries.h"
#include "elab/source_loop.h"

enum {
    MOST_PEELED_TRIPS = 2,
    MOST_REVISIONS = 4,
    /* In a const, a `while` runs this many trips at compile time, so that it folds. */
    MOST_WHILE_TRIPS_IN_CONST = 1 << 12,
};

typedef struct {
    SourceLoop source;
    const Stmt *stmt;
    OpenLoop open;
    bool may_roll, is_finished;
    int64_t first; /* the trips before it have been peeled */
    Carries carries;
    CarryVerdict verdict;
} LoopStatement;

/* The names that were first bound inside end with each trip. */
static void end_trip(Elab *e, const LoopStatement *loop) {
    static const UnboundReason ended[] = {
        {.reason = "it was first bound inside a 'for', and ended with it\n"
                   "help: bind it before the loop"},
        {.reason = "it was first bound inside a 'while', and ended with it\n"
                   "help: bind it before the loop"}};
    FOR_EACH(use, loop->open.usage->uses)
        if (use->is_bound && loop->open.outside[use->position].kind == VALUE_UNBOUND)
            variable_named(e, use->name)->value =
                (Value){.unbound_reason = &ended[loop->stmt->kind == STMT_WHILE]};
}

static void run_trip(Elab *e, const LoopStatement *loop) {
    run_block(e, &loop->stmt->body, 0);
    set_location(e, loop->source.at);
    land_jumps(e, EXTENT_TRIP);
    end_trip(e, loop);
}

static void roll_statement(Elab *e, void *state) {
    LoopStatement *loop = state;
    Region *outside = e->b.region;
    const Guard *guards = e->scope.guards;
    const Expr *condition = loop->stmt->kind == STMT_WHILE ? loop->stmt->value : NULL;
    if (condition) convert_carried(e, loop->carries);
    Node *starts = condition ? evaluate_condition(e, condition) : bool_value(&e->b, true).node;
    LoopSpec spec = loop->source.spec;
    spec.trips -= loop->first;
    spec.is_dynamic |= may_leave_loop(loop->stmt->body);
    set_location(e, loop->source.at);
    begin_carrying(e, loop->carries, spec);
    const Value *at_start = save_variables(e, loop->open.usage);
    enter_body(e, &loop->source, loop->first);
    run_trip(e, loop);
    if (has_surely_left(&e->scope.frame->jumps, EXTENT_FUNCTION))
        restore_variables(e, loop->open.usage, at_start);
    loop->verdict = revise_plans(e, loop->carries);
    if (loop->verdict == CARRIES_CANNOT_HOLD && loop->open.is_dynamic)
        fail_unsteady_carry(e, loop->carries);
    e->scope.guards = guards;
    if (loop->verdict != CARRIES_HOLD) {
        abandon_regions(&e->b, outside);
        return;
    }
    if (condition) convert_carried(e, loop->carries);
    carry_jumps(e, condition, starts);
    set_location(e, loop->source.at);
    end_carrying(e, loop->carries);
    bring_out_jumps(e, loop->source.body);
    check_bindings_across_trips(e, loop->source.body);
}

/* The unrolling of a loop checks no trip after one that is known to leave it, so a fault of the
 * rolled loop may not be one. */
static void roll_unless_faulty(Elab *e, void *state) {
    LoopStatement *loop = state;
    if (try_action(e, roll_statement, loop)) return;
    if (is_plain_error(e) && loop->source.body && loop->source.spec.trips <= LIMIT_UNROLLED_TRIPS) {
        e->stop = STOP_TO_UNROLL;
        e->to_unroll = loop->source.body;
    }
    context_unwind(e->cx);
}

/* Runs the remaining trips as one loop, or else changes nothing and returns false. */
static bool try_rolling(Elab *e, LoopStatement *loop) {
    SourceLoop *source = &loop->source;
    bool is_dynamic = loop->open.is_dynamic;
    const Value *before = save_variables(e, loop->open.usage);
    uint64_t circumstances = hash_mix((uint64_t)loop->first, (uint64_t)source->spec.trips);
    circumstances = hash_mix(hash_mix(circumstances, e->scope.in_const), is_dynamic);
    loop->carries = plan_carries(e, loop->stmt, hash_kind(circumstances, source->sequence));
    Action *roll =
        !is_dynamic && may_leave_loop(loop->stmt->body) ? roll_unless_faulty : roll_statement;
    /* A dynamic loop's types only widen, so its revisions end. */
    for (int revisions = 0; is_dynamic || revisions <= MOST_REVISIONS; revisions++) {
        bool was_built = attempt_rolled(e, source, roll, loop);
        if (was_built && loop->verdict == CARRIES_HOLD) return true;
        restore_variables(e, loop->open.usage, before);
        e->scope.frame->jumps = (Jumps){0};
        if (!was_built) return false;
        if (loop->verdict == CARRIES_CANNOT_HOLD) break;
    }
    e->unroll_at = source->at;
    e->unroll_reason = "a variable's shape or type changes from trip to trip";
    return false;
}

/* Runs trip `first` of a `for`, and with it all the rest if they can be rolled. */
static void advance_for(Elab *e, void *state) {
    LoopStatement *loop = state;
    const SourceLoop *source = &loop->source;
    bool is_worth_rolling = source->spec.is_dynamic || source->spec.trips - loop->first > 1;
    loop->is_finished = loop->may_roll && is_worth_rolling && try_rolling(e, loop);
    if (loop->is_finished) return;
    if (loop->may_roll && loop->first == MOST_PEELED_TRIPS) {
        loop->may_roll = false;
        remember_to_unroll(e, loop->stmt, source->spec.trips);
    }
    if (!loop->may_roll) check_unrollable(e, source);
    set_location(e, source->at);
    bind_variable(e, source->variable, item_of_trip(e, source, loop->first));
    run_trip(e, loop);
    loop->is_finished = ++loop->first == source->spec.trips;
}

static void advance_while(Elab *e, void *state) {
    LoopStatement *loop = state;
    Node *known = try_constant(e, evaluate_condition(e, loop->stmt->value));
    loop->is_finished = known && is_uniformly(known, 0);
    if (loop->is_finished) return;
    if (known && !loop->may_roll && loop->first++ < MOST_WHILE_TRIPS_IN_CONST) {
        run_trip(e, loop);
        loop->may_roll = e->scope.frame->jumps.has_left[EXTENT_LOOP];
        return;
    }
    loop->first = 0;
    loop->is_finished = try_rolling(e, loop);
}

static void run_loop(Elab *e, LoopStatement *loop, Action *advance) {
    const Jumps *jumps = &e->scope.frame->jumps;
    const NameUsage *usage = usage_of_statement(e, loop->stmt);
    const OpenLoop *outer = e->scope.loop;
    loop->open =
        (OpenLoop){e->scope.frame, usage, save_variables(e, usage), loop->source.spec.is_dynamic};
    e->scope.loop = &loop->open;
    while (!loop->is_finished && !has_surely_left(jumps, EXTENT_LOOP))
        if (jumps->has_left[EXTENT_LOOP])
            run_unless_jumped(e, usage, advance, loop);
        else
            advance(e, loop);
    land_jumps(e, EXTENT_LOOP);
    end_trip(e, loop);
    e->scope.loop = outer;
}

void run_for(Elab *e, const Stmt *stmt) {
    LoopStatement loop = {new_source_loop(e, stmt, stmt->target->text, stmt->value), .stmt = stmt};
    loop.may_roll = loop.source.spec.is_dynamic || !starts_unrolled(e, &loop.source);
    loop.is_finished = loop.source.spec.trips == 0;
    int64_t enclosing_trips = count_unrolled_trips(e, &loop.source);
    run_loop(e, &loop, advance_for);
    e->scope.unrolled_trips = enclosing_trips;
}

void run_while(Elab *e, const Stmt *stmt) {
    SourceLoop source = {stmt, stmt->value->at, .spec = {UNBOUNDED_TRIPS, .is_dynamic = true}};
    run_loop(e, &(LoopStatement){source, stmt, .may_roll = !e->scope.in_const}, advance_while);
}
