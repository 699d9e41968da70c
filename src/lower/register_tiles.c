#include "lower/register_tiles.h"

#include "base/extremes.h"
#include "lower/fixed_tiles.h"
#include "lower/loop_order.h"
#include "lower/vectorise.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_COPIES = 28,
    MOST_COPIES_WITHOUT_A_PRODUCT = 8,
    MOST_COPIES_WITHOUT_A_TERM = 4,
    MOST_COPIES_IN_SMALL_CODE = 8,
    MOST_UNROLLED_TERMS = 160,
    ADD_LATENCY = 4,
    SHORT_AXIS = 5,
};

typedef struct {
    const Kernel *kernel;
    const Target *target;
    int64_t counts[MAX_RANK]; /* of elements, or of vectors */
    int term_cost;
    bool hides_loads;
    const KernelBand *exact_band; /* whose axes are unrolled; or NULL */
    Schedule best;
    double least;
} Tiler;

/* A tile, and where it starts along the axes of an exact band. */
typedef struct {
    int *copies;
    int64_t starts[MAX_RANK];
} PlacedTile;

static int copies_over(const Kernel *kernel, const int *copies, unsigned axes) {
    int product = 1;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (has_axis(axes, axis)) product *= copies[axis];
    return product;
}

static bool is_in_inner_loop(const Kernel *kernel, const KernelExpr *expr) {
    if (expr->kind != EXPR_LOAD) return false;
    return kernel->term ? expr->varies && expr->per_term
                        : has_axis(expr->varies, kernel->schedule.order[kernel->rank - 1]);
}

/* What a computed factor is made from need not stay in a register. */
static bool is_operand_of_terms(const Kernel *kernel, const KernelExpr *expr) {
    if (!is_product(kernel) || multiplies_loads(kernel)) return is_in_inner_loop(kernel, expr);
    return expr == kernel->term->operands[0] || expr == kernel->term->operands[1];
}

/* Accumulators, the operands that are shared across the tile but for the most numerous one, and
 * one or two to work in. */
static int registers_needed(const Kernel *kernel, const int *copies) {
    int size = copies_over(kernel, copies, ~0U);
    int shared = 0;
    int most = 0;
    FOR_EACH(expr, kernel->exprs) {
        int loads =
            is_operand_of_terms(kernel, expr) ? copies_over(kernel, copies, expr->varies) : 0;
        if (loads < size) shared += loads;
        if (loads > most) most = loads;
    }
    int working = 1 + (is_product(kernel) && !multiplies_loads(kernel));
    return (kernel->term ? size : 0) + shared - (most < size ? most : 0) + working;
}

/* Leaves out those that no term within an exact band needs. */
static int copies_needed(const Tiler *tiler, const PlacedTile *tile, unsigned axes) {
    const KernelBand *band = tiler->exact_band;
    if (!band) return copies_over(tiler->kernel, tile->copies, axes);
    unsigned unrolled = band->diagonal->varies;
    int row = __builtin_ctz(unrolled), column = __builtin_ctz(unrolled & (unrolled - 1));
    const Index *diagonal = &band->diagonal->flat;
    unsigned needed = 0;
    for (int i = 0; i < tile->copies[row]; i++) {
        for (int j = 0; j < tile->copies[column]; j++) {
            int64_t at = diagonal->offset + diagonal->steps[row] * (tile->starts[row] + i) +
                         diagonal->steps[column] * (tile->starts[column] + j);
            if (at >= band->lowest && at <= band->highest)
                needed |= 1U << (i * has_axis(axes, row) * tile->copies[column] +
                                 j * has_axis(axes, column));
        }
    }
    return __builtin_popcount(needed) * copies_over(tiler->kernel, tile->copies, axes & ~unrolled);
}

/* One pass of the innermost loop. */
static double pass_cycles(const Tiler *tiler, const PlacedTile *tile) {
    const Kernel *kernel = tiler->kernel;
    int size = copies_needed(tiler, tile, ~0U);
    if (!size) return 0;
    bool shares_factors = is_product(kernel);
    double operations = shares_factors ? size : size * tiler->term_cost;
    double loads = 0;
    double stores = 0;
    FOR_EACH(expr, kernel->exprs) {
        if (is_in_inner_loop(kernel, expr)) loads += copies_needed(tiler, tile, expr->varies);
        if (shares_factors && expr->kind == EXPR_OPERATION && expr->per_term &&
            expr != kernel->term && expr->dtype == kernel->term->dtype)
            operations += copies_needed(tiler, tile, expr->varies);
    }
    FOR_EACH(store, kernel->stores) stores += store.per_term || !kernel->term ? size : 0;
    if (tiler->target->is_single_issue) return operations + loads + stores + 4;
    double bound = fmax(fmax(operations, loads) / 2, stores);
    /* Loads and the loop's own work are seldom quite hidden. */
    if (tiler->hides_loads && bound >= ADD_LATENCY && loads <= 0.75 * operations) return bound;
    return fmax(bound, kernel->term ? ADD_LATENCY : 1) + 0.15 * loads + 0.4;
}

/* Over the whole tiles and the remainders, from `axis` on. */
static double nest_cycles(const Tiler *tiler, PlacedTile *tile, int axis, int *bodies) {
    if (axis == tiler->kernel->rank) {
        *bodies += copies_needed(tiler, tile, ~0U);
        return pass_cycles(tiler, tile);
    }
    int whole = tile->copies[axis];
    lldiv_t tiles = lldiv(tiler->counts[axis], whole);
    double cycles = 0;
    if (tiler->exact_band && has_axis(tiler->exact_band->diagonal->varies, axis)) {
        for (tile->starts[axis] = 0; tile->starts[axis] < tiles.quot * whole;
             tile->starts[axis] += whole)
            cycles += nest_cycles(tiler, tile, axis + 1, bodies);
    } else {
        cycles = (double)tiles.quot * nest_cycles(tiler, tile, axis + 1, bodies);
    }
    tile->copies[axis] = (int)tiles.rem;
    if (tiles.rem) cycles += nest_cycles(tiler, tile, axis + 1, bodies);
    tile->copies[axis] = whole;
    return cycles;
}

/* Rows whose totals can be gathered in one vector, and finished as one. */
static bool can_gather_totals(const Kernel *kernel, int axis) {
    FOR_EACH(expr, kernel->exprs) {
        if (expr->access && has_axis(expr->access->gathers, axis)) return false;
        if (!expr->per_term && expr->varies && expr->dtype != kernel->term->dtype &&
            expr->dtype != BOOL)
            return false;
    }
    FOR_EACH(store, kernel->stores)
        if (!store.per_term && (store.access->flat.steps[axis] != 1 || store.access->gathers))
            return false;
    return true;
}

static double finishing_cycles(const Tiler *tiler, Schedule *schedule) {
    const Kernel *kernel = tiler->kernel;
    double outputs = point_count(kernel, ~kernel->combined);
    int splits = copies_over(kernel, schedule->copies, kernel->combined);
    if (schedule->vector_axis == NO_AXIS || !has_axis(kernel->combined, schedule->vector_axis))
        return outputs / schedule->lanes * (splits - 1);
    double each = 4 + 0.5 * operation_cost(kernel, false);
    double least = outputs * each;
    for (int axis = 0; axis < kernel->rank; axis++) {
        int rows = schedule->copies[axis];
        if (has_axis(kernel->combined, axis) || rows > schedule->lanes ||
            !can_gather_totals(kernel, axis))
            continue;
        double cycles = outputs / rows * (1.2 * schedule->lanes + each);
        if (cycles >= least) continue;
        least = cycles;
        schedule->total_axis = axis;
    }
    return least + outputs * (splits - 1);
}

/* A tile that keeps to one panel of a packed block reads it in order. */
static bool spans_panels(const Kernel *kernel, const int *copies) {
    int axis = kernel->block_axis - 1;
    if (!kernel->packs_block || axis != kernel->schedule.vector_axis) return false;
    const KernelExpr *packed = swept_operand(kernel, axis);
    return packed && copies_over(kernel, copies, packed->varies & ~kernel->combined) > copies[axis];
}

/* A gathered factor is laid out in blocks that fit the nearest cache, each with all of a tile's
 * terms. */
static bool spans_gathered_blocks(const Kernel *kernel, const int *copies) {
    const Access *gathered = gathered_factor(kernel);
    int64_t widest_term = 0, widest_copy = 0;
    for (int axis = 0; gathered && axis < kernel->rank; axis++) {
        int64_t step = llabs(gathered->flat.steps[axis]);
        if (has_axis(kernel->combined, axis))
            widest_term = larger(widest_term, step * kernel->dims[axis]);
        else if (copies[axis] > 1)
            widest_copy = larger(widest_copy, step);
    }
    return widest_term && widest_copy >= widest_term;
}

/* Rows that lie whole pages apart all fall in one set of the nearest cache. */
static bool overflows_a_cache_set(const Tiler *tiler, const int *copies) {
    enum { CACHE_WAYS = 8 };
    const Kernel *kernel = tiler->kernel;
    FOR_EACH(expr, kernel->exprs) {
        if (!tiler->target->vector_bytes || !is_in_inner_loop(kernel, expr)) continue;
        for (int axis = 0; axis < kernel->rank; axis++) {
            int64_t bytes = expr->access->flat.steps[axis] * dtypes[expr->dtype].bytes;
            if (bytes && bytes % PAGE_BYTES == 0 && copies[axis] > CACHE_WAYS) return true;
        }
    }
    return false;
}

/* Of the terms: a tile that meets the edge of a band does some that it need not. */
static double share_computed(const Tiler *tiler, const Schedule *schedule) {
    const Kernel *kernel = tiler->kernel;
    double product = 1;
    FOR_EACH(band, kernel->bands) {
        if (tiler->exact_band && band.diagonal == tiler->exact_band->diagonal) continue;
        for (int axis = 0; axis < kernel->rank && !schedule->unrolled; axis++) {
            int lanes = axis == schedule->vector_axis ? schedule->lanes : 1;
            if (has_axis(band.diagonal->varies, axis))
                band.share +=
                    (schedule->copies[axis] * lanes - 1) / 2.0 / (double)kernel->dims[axis];
        }
        product *= fmin(band.share, 1);
    }
    return product;
}

/* Whether parts of the tile would have different nonzero terms to visit. */
static bool spans_masks(const Kernel *kernel, const int *copies) {
    return can_skip_zeros(kernel) &&
           copies_over(kernel, copies, kernel->nonzeros[0]->varies | kernel->combined) > 1;
}

static bool splits_a_pair(const Kernel *kernel, const int *copies) {
    return kernel->pairs_terms && copies_over(kernel, copies, kernel->combined) % 2;
}

/* Every load of such a tile is a whole vector, so a narrow one waits for the second cache. */
static double cycles_fetching_rows(const Tiler *tiler, const Schedule *schedule) {
    enum { BYTES_IN_A_CYCLE = 40 };
    if (!tiler->target->cache_bytes || !multiplies_rows(tiler->kernel, schedule->vector_axis))
        return 0;
    Kernel tiled = *tiler->kernel;
    tiled.schedule = *schedule;
    order_tiles_for_cache(&tiled, tiler->target);
    return bytes_into_nearest_cache(&tiled) / BYTES_IN_A_CYCLE;
}

static bool consider(Tiler *tiler, Schedule schedule) {
    const Kernel *kernel = tiler->kernel;
    bool is_small = tiler->target->saves_code;
    int size = copies_over(kernel, schedule.copies, ~0U);
    int most = is_small       ? MOST_COPIES_IN_SMALL_CODE
               : kernel->term ? MOST_COPIES
                              : MOST_COPIES_WITHOUT_A_TERM;
    if (size > 1 && (size > most || size * tiler->term_cost > MOST_OPERATIONS_IN_A_TILE ||
                     registers_needed(kernel, schedule.copies) > tiler->target->registers))
        return false;
    if (spans_panels(kernel, schedule.copies) || spans_gathered_blocks(kernel, schedule.copies) ||
        spans_masks(kernel, schedule.copies) || overflows_a_cache_set(tiler, schedule.copies))
        return false;
    if (splits_a_pair(kernel, schedule.copies)) return true;
    if (!is_product(kernel) && size > MOST_COPIES_WITHOUT_A_PRODUCT) return false;
    int bodies = 0;
    double cycles = nest_cycles(tiler, &(PlacedTile){.copies = schedule.copies}, 0, &bodies) *
                    share_computed(tiler, &schedule);
    if (kernel->term) cycles += finishing_cycles(tiler, &schedule);
    cycles = hypot(cycles, cycles_fetching_rows(tiler, &schedule)); /* they overlap in part */
    /* Code has a price too: in flash, in compile time and for the reader. */
    int body_cost = tiler->term_cost + 2 + (kernel->term ? operation_cost(kernel, false) : 0);
    cycles = cycles * (1 + 0.0004 * bodies) + bodies * body_cost * (is_small ? 6 : 0.1);
    if (cycles < tiler->least) {
        tiler->least = cycles;
        tiler->best = schedule;
    }
    return true;
}

/* Copies along `first` and `second`, and perhaps all of one more axis that is short. */
static void search_pair(Tiler *tiler, Schedule schedule, int first, int second) {
    const Kernel *kernel = tiler->kernel;
    for (int p = 1; p <= tiler->counts[first] && p <= MOST_COPIES; p++) {
        for (int q = 1; q <= (second == first ? 1 : tiler->counts[second]); q++) {
            schedule.copies[second] = q;
            schedule.copies[first] = p;
            if (!consider(tiler, schedule)) break;
            for (int third = 0; third < kernel->rank && kernel->term; third++) {
                if (third == first || third == second || tiler->counts[third] > SHORT_AXIS ||
                    has_axis(kernel->combined, third))
                    continue;
                Schedule deeper = schedule;
                deeper.copies[third] = (int)tiler->counts[third];
                consider(tiler, deeper);
            }
        }
    }
}

/* Written out term by term, a small band loses nothing at its edges. */
static const KernelBand *band_to_unroll(const Kernel *kernel, const Target *target) {
    if (target->saves_code || !is_product(kernel)) return NULL;
    int vector_axis = kernel->schedule.vector_axis;
    FOR_EACH_INDEXED(i, band, kernel->bands) {
        unsigned axes = band.diagonal->varies;
        if (!band.diagonal->flat.run_time.count && __builtin_popcount(axes) == 2 &&
            (vector_axis == NO_AXIS || !has_axis(axes, vector_axis)) &&
            point_count(kernel, axes) * band.share <= MOST_UNROLLED_TERMS)
            return &kernel->bands.items[i];
    }
    return NULL;
}

/* Where the mask is most of a term's cost, and the slope is too simple to be NaN as a rule. */
static bool gains_from_speculating(const Kernel *kernel, const Target *target) {
    enum { FEWEST_TERMS = 16, FEWEST_POINTS = 1 << 14, DEAREST_TERM = 3 };
    const Schedule *schedule = &kernel->schedule;
    if (!kernel->term || kernel->term->kind != EXPR_OPERATION ||
        kernel->term->op != OP_MUL_MASKED || kernel->reduction != OP_SUM ||
        schedule->vector_axis == NO_AXIS || target->saves_code)
        return false;
    if (stores_its_terms(kernel)) return false;
    int lanes = has_axis(kernel->combined, schedule->vector_axis) ? schedule->lanes : 1;
    return operation_cost(kernel, true) <= DEAREST_TERM &&
           point_count(kernel, ~0U) >= FEWEST_POINTS &&
           point_count(kernel, kernel->combined) >= FEWEST_TERMS * lanes;
}

/* With few registers, the largest tile leaves none to work ahead in. It only pays if its loads come
 * from beyond the nearest cache, or its loop is too short to unroll. */
static bool hides_loads(const Kernel *kernel, const Target *target) {
    int axis = kernel->schedule.vector_axis;
    if (target->isa != ISA_AVX2 || axis == NO_AXIS || !multiplies_loads(kernel) ||
        kernel->schedule.unrolled ||
        kernel->dims[kernel->schedule.order[kernel->rank - 1]] < FEWEST_TRIPS_TO_UNROLL)
        return false;
    FOR_EACH(store, kernel->stores)
        if (store.may_repeat) return false; /* a larger tile spans more of what overlaps */
    const KernelExpr *swept = swept_operand(kernel, axis);
    return swept &&
           point_count(kernel, kernel->combined | 1U << axis) * dtypes[swept->dtype].bytes <=
               NEAREST_CACHE_BYTES / 2.0;
}

void choose_tile(Kernel *kernel, const Target *target) {
    Schedule *schedule = &kernel->schedule;
    schedule->skips_zeros = tile_for_skipping(kernel, target);
    if (schedule->skips_zeros || tile_for_sliding(kernel, target)) return;
    const KernelBand *exact_band = band_to_unroll(kernel, target);
    schedule->unrolled = exact_band ? exact_band->diagonal->varies : 0;
    schedule->speculates = gains_from_speculating(kernel, target);
    /* Plain scalar loops are best left to the C compiler, unless it is asked for small code. */
    bool is_plain = !kernel->term && schedule->vector_axis == NO_AXIS && !target->saves_code;
    if (is_plain || tile_for_transposing(kernel)) return;
    if (kernel->zips_rows) {
        schedule->copies[0] = 2;
        return;
    }
    Tiler tiler = {kernel, target, .exact_band = exact_band, .best = *schedule, .least = INFINITY};
    for (int axis = 0; axis < kernel->rank; axis++) {
        int lanes = axis == schedule->vector_axis ? schedule->lanes : 1;
        tiler.counts[axis] = (kernel->dims[axis] + lanes - 1) / lanes;
    }
    tiler.hides_loads = hides_loads(kernel, target);
    tiler.term_cost = operation_cost(kernel, kernel->term) + (kernel->term && !is_product(kernel));

    /* One side of the tile is the vector axis, or else the innermost one. */
    int first = schedule->order[kernel->rank - 1];
    for (int place = 0; place < kernel->rank; place++)
        if (!has_axis(kernel->combined, schedule->order[place])) first = schedule->order[place];
    if (schedule->vector_axis != NO_AXIS) first = schedule->vector_axis;
    search_pair(&tiler, *schedule, first, first);
    for (int place = kernel->rank - 1; place >= 0; place--) {
        int second = schedule->order[place];
        bool is_worth_trying = has_axis(kernel->combined, second)
                                   ? place == kernel->rank - 1
                                   : kernel->term || target->is_single_issue;
        if (second != first && is_worth_trying) search_pair(&tiler, *schedule, first, second);
    }
    /* With the vectors along a sum, or just one, both sides of the tile may be other axes. */
    bool frees_both_sides =
        has_axis(kernel->combined, first) || (tiler.counts[first] == 1 && is_product(kernel));
    for (int p = 0; frees_both_sides && p < kernel->rank; p++)
        for (int q = 0; q < p; q++)
            if (!has_axis(kernel->combined, p) && !has_axis(kernel->combined, q))
                search_pair(&tiler, *schedule, p, q);
    *schedule = tiler.best;
    schedule->skips_zeros = can_skip_zeros(kernel);
}
