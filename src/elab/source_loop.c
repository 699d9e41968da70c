#include "elab/source_loop.h"

#include "elab/compile_time.h"
#include "elab/operators.h"
#include "elab/ranges.h"
#include "elab/rows.h"
#include "elab/struct_arrays.h"

/* In a const, a nest of loops with no more trips in all is unrolled, so that it folds. */
enum { MOST_TRIPS_IN_CONST = 1 << 14 };

static int64_t count_trips(Elab *e, Value sequence) {
    if (sequence.kind == VALUE_RANGE) return sequence.range->trips;
    if (sequence.kind == VALUE_TUPLE) return sequence.count;
    if (has_items(sequence)) return array_shape(e, sequence).dims[0];
    FAIL(e, "a 'for' runs over a range, a tuple or the rows of a tensor, but this is %s%s",
         describe(e->cx, sequence),
         sequence.kind == VALUE_TENSOR ? "\nhelp: to count, write range(n)" : "");
}

SourceLoop new_source_loop(Elab *e, const void *syntax, const char *variable,
                           const Expr *sequence) {
    SourceLoop loop = {syntax, sequence->at, variable,
                       .sequence = evaluate_expression(e, sequence)};
    if (loop.sequence.kind == VALUE_ROWS) {
        loop.spec = loop_over_rows(e, loop.sequence);
        return loop;
    }
    loop.spec.trips = count_trips(e, loop.sequence);
    loop.spec.is_dynamic = is_run_time_range(loop.sequence);
    if (loop.spec.is_dynamic) loop.spec.count = loop.sequence.range->count;
    return loop;
}

/* Trip `offset + counter`; `counter` may be NULL. */
static Value item_at(Elab *e, Value sequence, int64_t offset, Node *counter) {
    if (sequence.kind == VALUE_TUPLE) return sequence.items[offset];
    Value trip = integer_value(&e->b, offset);
    if (counter) trip = apply_pair(e, OP_ADD, with_node(trip, counter), trip);
    if (sequence.kind == VALUE_RANGE) return range_item(e, sequence.range, trip);
    if (sequence.kind == VALUE_STRUCT) return read_item(e, sequence, trip.node);
    Value rows = convert_to(e, sequence, chosen_precision(e, precision_of(sequence), trip.node));
    return with_node(rows, build_item(&e->b, rows.node, trip.node));
}

Value item_of_trip(Elab *e, const SourceLoop *loop, int64_t trip) {
    return item_at(e, loop->sequence, trip, NULL);
}

void enter_body(Elab *e, SourceLoop *loop, int64_t first) {
    loop->body = e->b.region;
    if (!loop->spec.is_dynamic) map_put(e->cx, &e->loop_syntax, loop->body, loop->syntax);
    if (!loop->variable) return;
    set_location(e, loop->at);
    if (loop->sequence.kind == VALUE_ROWS) {
        declare_run_time(e, loop->body->counter);
        bind_variable(e, loop->variable, read_row(e, loop->sequence, loop->body->counter));
        return;
    }
    bind_variable(e, loop->variable,
                  loop->spec.count ? enter_run_time_range(e, loop->sequence.range)
                                   : item_at(e, loop->sequence, first, loop->body->counter));
}

bool attempt_rolled(Elab *e, SourceLoop *loop, Action *roll, void *state) {
    Diagnostic *last = e->cx->last_diagnostic;
    loop->body = NULL;
    if (try_action(e, roll, state)) return true;
    if (e->stop != STOP_TO_UNROLL || e->to_unroll != loop->body) context_unwind(e->cx);
    discard_error(e, last);
    return false;
}

bool starts_unrolled(const Elab *e, const SourceLoop *loop) {
    if (loop->sequence.kind == VALUE_TUPLE || must_unroll(e, loop->syntax, loop->spec.trips))
        return true;
    return e->scope.in_const && loop->spec.trips <= MOST_TRIPS_IN_CONST / e->scope.unrolled_trips;
}

void check_unrollable(Elab *e, const SourceLoop *loop) {
    if (loop->spec.trips <= LIMIT_UNROLLED_TRIPS) return;
    set_location(e, loop->at);
    e->stop = STOP_LIMIT;
    const char *note = "";
    if (e->unroll_at.source)
        note = format(e->cx, "\nnote: it cannot stay a loop because of line %d: %s",
                      span_line(e->unroll_at), e->unroll_reason);
    FAIL(e, "this loop must be unrolled, but its %" PRId64 " trips are past the limit of %d%s",
         loop->spec.trips, LIMIT_UNROLLED_TRIPS, note);
}

int64_t count_unrolled_trips(Elab *e, const SourceLoop *loop) {
    int64_t before = e->scope.unrolled_trips;
    bool fits = before && loop->spec.trips <= MOST_TRIPS_IN_CONST / before;
    e->scope.unrolled_trips = fits && loop->spec.trips ? before * loop->spec.trips : INT64_MAX;
    return before;
}
