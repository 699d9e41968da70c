#include "elab/ranges.h"

#include "elab/compile_time.h"
#include "elab/operators.h"
#include "elab/type_promotion.h"

static const char *const BOUND = "a range's start or stop";

static bool is_integer_scalar(Value value) {
    return value.kind == VALUE_TENSOR && !value.node->type.rank && !is_float_tensor(value) &&
           value.node->type.dtype != BOOL;
}

int64_t demand_distance(Elab *e, Value start, Value stop) {
    int64_t distance = 0;
    if (is_integer_scalar(start) && is_integer_scalar(stop) &&
        constant_difference(stop.node, start.node, &distance))
        return distance;
    if (!is_integer_scalar(start)) demand_integer(e, start, BOUND);
    if (__builtin_sub_overflow(demand_integer(e, stop, BOUND), demand_integer(e, start, BOUND),
                               &distance))
        FAIL(e, "the length of this range overflows i64");
    return distance;
}

/* Unrolls the enclosing loops instead, if that would tell the length. */
static bool has_run_time_length(Elab *e, Value start, Value stop) {
    if (!is_integer_scalar(start) || !is_integer_scalar(stop) ||
        constant_difference(stop.node, start.node, &(int64_t){0}) ||
        (try_constant(e, start.node) && try_constant(e, stop.node)))
        return false;
    request_unrolling(e, apply_pair(e, OP_SUB, stop, start).node, INT64_MAX,
                      format(e->cx, "%s depends on it", BOUND));
    return true;
}

static void count_at_run_time(Elab *e, RangeValue *range) {
    Builder *b = &e->b;
    DType dtype = number_precision(e, (Value[]){range->start, range->stop}, 2).dtype;
    if (range->step < -INT32_MAX || range->step > INT32_MAX) dtype = I64;
    range->start = strong_value(node_as(e, range->start, dtype));
    range->stop = strong_value(node_as(e, range->stop, dtype));
    Node *low = range->step > 0 ? range->start.node : range->stop.node;
    Node *high = range->step > 0 ? range->stop.node : range->start.node;
    Node *count = build_binary(b, OP_SUB, build_binary(b, OP_MAXIMUM, high, low), low);
    IntRange reach =
        combine_ranges(OP_SUB, range_of(e->scope.guards, high), range_of(e->scope.guards, low));
    const char *too_long = format(e->cx, "a range is longer than %d", INT32_MAX);
    if (is_unbounded(reach) || reach.greatest > dtypes[dtype].greatest)
        build_assert(b, build_binary(b, OP_LESS_EQUAL, build_full(b, count->type, 0), count),
                     STATUS_RANGE_ERROR, too_long);
    int64_t stride = range->step == INT64_MIN ? INT64_MAX : imaxabs(range->step);
    if (stride > 1) {
        Node *divisor = build_uniform(b, count->type, (Scalar){.whole = stride});
        count = build_binary(b, OP_FLOOR_DIV, build_with_number(b, OP_SUB, count, 1), divisor);
        count = build_with_number(b, OP_ADD, count, 1);
    }
    int64_t most = reach.greatest > 0 ? reach.greatest : 1;
    if (stride > 1) most = steps_within(most, stride);
    if (most > INT32_MAX && dtype == I64)
        build_assert(b, build_with_number(b, OP_LESS_EQUAL, count, INT32_MAX), STATUS_RANGE_ERROR,
                     too_long);
    range->count = build_convert(b, count, I32);
    range->trips = most < UNBOUNDED_TRIPS ? most : UNBOUNDED_TRIPS;
}

Value range_value(Elab *e, Value start, Value stop, int64_t step) {
    RangeValue *range = NEW(e->cx, RangeValue);
    *range = (RangeValue){start, stop, .step = step};
    if (step == 0) FAIL(e, "a step cannot be 0");
    if (!has_run_time_length(e, start, stop)) {
        range->trips = steps_within(demand_distance(e, start, stop), step);
        Node *known = try_constant(e, start.node);
        if (known) range->start = integer_value(&e->b, constant_element(known, 0).whole);
    } else {
        count_at_run_time(e, range);
    }
    return (Value){.kind = VALUE_RANGE, .range = range};
}

Value range_item(Elab *e, const RangeValue *range, Value number) {
    Value moved = apply_pair(e, OP_MUL, number, integer_value(&e->b, range->step));
    return apply_pair(e, OP_ADD, moved, range->start);
}

Value enter_run_time_range(Elab *e, const RangeValue *range) {
    Node *counter = e->b.region->counter;
    Node *stop = range->stop.node;
    declare_run_time(e, counter);
    Value item =
        range_item(e, range, strong_value(build_convert(&e->b, counter, stop->type.dtype)));
    Node *is_inside = range->step > 0 ? build_binary(&e->b, OP_LESS, item.node, stop)
                                      : build_binary(&e->b, OP_LESS, stop, item.node);
    e->scope.guards = add_guard(e->cx, e->scope.guards, is_inside, true);
    return item;
}
