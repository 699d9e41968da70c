#include "lower/loop_order.h"

#include "base/extremes.h"
#include "lower/vectorise.h"

#include <math.h>
#include <stdlib.h>

enum { COST_OF_A_FAR_FETCH = 4, MOST_LOOPS_TO_PERMUTE = 4 };

bool keeps_order(const Kernel *kernel) {
    FOR_EACH(store, kernel->stores)
        if (store.may_repeat && !store.adds) return true;
    return false;
}

/* A packed copy is laid out to suit the loops. */
static bool follows_any_order(const Kernel *kernel, const KernelExpr *load) {
    int axis = kernel->schedule.vector_axis;
    return axis != NO_AXIS && wants_packing(kernel, load, axis);
}

/* How far memory moves with each step along the axis, over the accesses that are made most. */
static int64_t stride_of(const Kernel *kernel, int axis) {
    int64_t stride = 0;
    if (has_axis(kernel->combined, axis)) {
        FOR_EACH(expr, kernel->exprs)
            if (expr->kind == EXPR_LOAD && !follows_any_order(kernel, expr))
                stride += llabs(expr->access->flat.steps[axis]);
        return stride;
    }
    FOR_EACH(store, kernel->stores) {
        stride += llabs(store.access->flat.steps[axis]);
        if (has_axis(store.access->gathers, axis))
            stride += element_count(store.access->buffer->type);
    }
    return stride;
}

/* No tile shares that factor's loads, so what it steps along goes outside, and it stays in the
 * nearest cache. */
static bool goes_inside_for_gathering(const Kernel *kernel, const Access *gathered, int a, int b) {
    const Access *other =
        kernel->term->operands[kernel->term->operands[0]->access == gathered]->access;
    const int64_t *steps = gathered->flat.steps[a] || gathered->flat.steps[b] ? gathered->flat.steps
                                                                              : other->flat.steps;
    return llabs(steps[a]) < llabs(steps[b]);
}

static bool goes_inside(const Kernel *kernel, int a, int b) {
    if (has_axis(kernel->combined, a) != has_axis(kernel->combined, b))
        return has_axis(kernel->combined, a);
    if (keeps_order(kernel)) return false;
    if (a == kernel->schedule.vector_axis || b == kernel->schedule.vector_axis)
        return a == kernel->schedule.vector_axis;
    if (gathered_factor(kernel))
        return goes_inside_for_gathering(kernel, gathered_factor(kernel), a, b);
    if (is_batch_axis(kernel, a) != is_batch_axis(kernel, b)) return is_batch_axis(kernel, b);
    return stride_of(kernel, a) < stride_of(kernel, b);
}

void order_loops(Kernel *kernel) {
    int *order = kernel->schedule.order;
    for (int axis = 0; axis < kernel->rank; axis++) {
        int place = axis;
        for (; place && goes_inside(kernel, order[place - 1], axis); place--)
            order[place] = order[place - 1];
        order[place] = axis;
        kernel->schedule.copies[axis] = 1;
    }
}

void join_axes(Kernel *kernel) {
    for (int inner = 0; inner < kernel->rank; inner++) {
        for (int outer = 0; outer < kernel->rank && kernel->dims[inner] > 1; outer++) {
            if (kernel->dims[outer] == 1 || outer == kernel->schedule.vector_axis ||
                !can_merge_axes(kernel, outer, inner, kernel->dims[inner]) ||
                point_count(kernel, 1U << outer | 1U << inner) > INT32_MAX)
                continue;
            kernel->dims[inner] *= kernel->dims[outer];
            kernel->dims[outer] = 1;
            outer = -1;
        }
    }
}

void raise_joined_axes(Kernel *kernel) {
    int *order = kernel->schedule.order;
    for (int place = 1; place < kernel->rank; place++) {
        for (int at = place; at && kernel->dims[order[at]] == 1; at--) {
            int axis = order[at];
            if (has_axis(kernel->combined, axis) != has_axis(kernel->combined, order[at - 1]))
                break;
            order[at] = order[at - 1];
            order[at - 1] = axis;
        }
    }
}

static int64_t tile_extent(const Kernel *kernel, int axis) {
    const Schedule *schedule = &kernel->schedule;
    int64_t extent =
        (int64_t)schedule->copies[axis] * (axis == schedule->vector_axis ? schedule->lanes : 1);
    return has_axis(kernel->combined, axis) ? kernel->dims[axis]
                                            : smaller(extent, kernel->dims[axis]);
}

/* The bytes of the cache lines that it meets, over all of the `whole` axes and a tile of the rest.
 */
static double footprint(const Kernel *kernel, const Access *access, unsigned whole) {
    const int64_t *steps = access->flat.steps;
    double bytes = CACHE_LINE, span = CACHE_LINE;
    for (unsigned left = access->varies; left;) {
        int axis = __builtin_ctz(left);
        for (int other = axis; other < kernel->rank; other++)
            if (has_axis(left, other) && llabs(steps[other]) < llabs(steps[axis])) axis = other;
        left &= ~(1U << axis);
        double count =
            (double)(has_axis(whole, axis) ? kernel->dims[axis] : tile_extent(kernel, axis));
        double step = (double)(llabs(steps[axis]) * dtypes[access->buffer->type.dtype].bytes);
        double wider = span + step * (count - 1);
        bytes *= fmin(count, wider / span); /* less if windows overlap */
        span = wider;
    }
    return bytes;
}

static double total_footprint(const Kernel *kernel, unsigned whole) {
    double bytes = 0;
    FOR_EACH(access, kernel->accesses)
        if (access->buffer) bytes += footprint(kernel, access, whole);
    return bytes;
}

/* The loops over tiles, outermost first. */
typedef struct {
    int axes[MAX_RANK];
    int count;
} TileLoops;

/* The trips of a loop share what they read, if one trip fits the cache. */
static double bytes_fetched(const Kernel *kernel, TileLoops loops, double cache_bytes) {
    unsigned whole = 0;
    while (loops.count && total_footprint(kernel, whole) <= cache_bytes)
        whole |= 1U << loops.axes[--loops.count];
    double bytes = total_footprint(kernel, whole);
    for (int i = 0; i < loops.count; i++)
        bytes *= (double)kernel->dims[loops.axes[i]] / (double)tile_extent(kernel, loops.axes[i]);
    return bytes;
}

typedef struct {
    const Kernel *kernel;
    const Target *target;
    TileLoops best;
    double least;
} OrderSearch;

/* As along a convolution's window: the next tile then loads a vector that straddles two fresh
 * stores, and has to wait for both. */
static bool shifts_sums_within_a_vector(const Kernel *kernel, int axis) {
    const Schedule *schedule = &kernel->schedule;
    FOR_EACH(store, kernel->stores) {
        int64_t step = llabs(store.access->flat.steps[axis]) * tile_extent(kernel, axis);
        if (store.adds && store.may_repeat && step && step < schedule->lanes) return true;
    }
    return false;
}

/* A strip of columns at a time, where the rows evict each other and no prefetcher follows. */
static double bytes_stored_across_aliasing_rows(const Kernel *kernel, TileLoops loops) {
    int innermost = loops.axes[loops.count - 1];
    double bytes = 0;
    FOR_EACH(store, kernel->stores) {
        const int64_t *steps = store.access->flat.steps;
        int64_t row_bytes = llabs(steps[innermost]) * dtypes[store.value->dtype].bytes;
        for (int i = 0; i < loops.count && rows_alias(row_bytes, kernel->dims[innermost]); i++)
            if (steps[loops.axes[i]] == 1) bytes += footprint(kernel, store.access, ~0U);
    }
    return bytes;
}

static double fetching_cost(const OrderSearch *search, TileLoops loops) {
    const Kernel *kernel = search->kernel;
    double far_bytes = bytes_fetched(kernel, loops, search->target->cache_bytes) +
                       bytes_stored_across_aliasing_rows(kernel, loops);
    double cost =
        bytes_fetched(kernel, loops, NEAREST_CACHE_BYTES) + COST_OF_A_FAR_FETCH * far_bytes;
    return shifts_sums_within_a_vector(kernel, loops.axes[loops.count - 1]) ? 2 * cost : cost;
}

static void try_orders(OrderSearch *search, TileLoops loops, int settled) {
    for (int i = settled; i < loops.count; i++) {
        int outermost = loops.axes[i];
        loops.axes[i] = loops.axes[settled];
        loops.axes[settled] = outermost;
        try_orders(search, loops, settled + 1);
    }
    double cost = settled == loops.count ? fetching_cost(search, loops) : INFINITY;
    if (cost >= search->least) return;
    search->least = cost;
    search->best = loops;
}

static bool has_tile_loop(const Kernel *kernel, int axis) {
    return tile_extent(kernel, axis) < kernel->dims[axis];
}

static TileLoops tile_loops_of(const Kernel *kernel) {
    const int *order = kernel->schedule.order;
    TileLoops loops = {0};
    for (int place = 0; place < kernel->rank; place++)
        if (has_tile_loop(kernel, order[place])) loops.axes[loops.count++] = order[place];
    return loops;
}

double bytes_into_nearest_cache(const Kernel *kernel) {
    return bytes_fetched(kernel, tile_loops_of(kernel), NEAREST_CACHE_BYTES);
}

void order_tiles_for_cache(Kernel *kernel, const Target *target) {
    /* The order by strides suits the prefetchers, which this model does not see. */
    const double most_share = 0.75;
    if (!target->cache_bytes || !multiplies_loads(kernel) || kernel->schedule.unrolled ||
        gathered_factor(kernel))
        return;
    int *order = kernel->schedule.order;
    TileLoops loops = tile_loops_of(kernel);
    if (loops.count < 2 || loops.count > MOST_LOOPS_TO_PERMUTE) return;
    OrderSearch search = {kernel, target, .best = loops};
    search.least = most_share * fetching_cost(&search, loops);
    try_orders(&search, loops, 0);
    for (int place = 0, next = 0; place < kernel->rank; place++)
        if (has_tile_loop(kernel, order[place])) order[place] = search.best.axes[next++];
}
