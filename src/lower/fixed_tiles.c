#include "lower/fixed_tiles.h"

#include "lower/vectorise.h"

/* A square tile lets strided loads be whole rows, transposed in registers. */
bool tile_for_transposing(Kernel *kernel) {
    Schedule *schedule = &kernel->schedule;
    if (kernel->term || schedule->vector_axis == NO_AXIS ||
        operation_cost(kernel, false) * schedule->lanes > MOST_OPERATIONS_IN_A_TILE)
        return false;
    FOR_EACH(expr, kernel->exprs) {
        int axis = transposing_axis(kernel, expr);
        if (axis == NO_AXIS) continue;
        schedule->copies[axis] = schedule->lanes;
        return true;
    }
    return false;
}

bool can_skip_zeros(const Kernel *kernel) {
    int axis = kernel->schedule.vector_axis;
    return axis_of_nonzeros(kernel) != NO_AXIS && axis != NO_AXIS &&
           !has_axis(kernel->nonzeros[0]->varies | kernel->combined, axis) &&
           point_count(kernel, kernel->combined) > 1;
}

/* Two rows share the vectors of a quarter of their terms, and more would need a loop for each
 * subset. With few registers, each of two would have too few sums to hide their latency. */
bool tile_for_skipping(Kernel *kernel, const Target *target) {
    enum { REGISTERS_FOR_TWO_ROWS = 32 };
    Schedule *schedule = &kernel->schedule;
    int row_axis = axis_of_nonzeros(kernel);
    if (!can_skip_zeros(kernel) || gathered_factor(kernel)) return false;
    int rows = schedule->copies[row_axis] = target->registers < REGISTERS_FOR_TWO_ROWS ? 1 : 2;
    int64_t vectors = (kernel->dims[schedule->vector_axis] + schedule->lanes - 1) / schedule->lanes;
    int most = target->registers / rows - 2;
    int64_t tiles = (vectors + most - 1) / most;
    schedule->copies[schedule->vector_axis] = (int)((vectors + tiles - 1) / tiles);
    return true;
}

/* A convolution with one vector of filters would load a scalar for every product. With the taps of
 * a row written out, neighbouring pixels share those loads, if half the registers hold them. */
bool tile_for_sliding(Kernel *kernel, const Target *target) {
    enum { MOST_TAPS = 7, FEWEST_PIXELS = 6 };
    Schedule *schedule = &kernel->schedule;
    int axis = schedule->vector_axis, taps = schedule->order[kernel->rank - 1];
    if (axis == NO_AXIS || target->saves_code || !multiplies_loads(kernel) || kernel->bands.count ||
        kernel->dims[axis] > schedule->lanes || kernel->dims[taps] == 1 ||
        kernel->dims[taps] > MOST_TAPS)
        return false;
    const KernelExpr *filters = swept_operand(kernel, axis);
    if (!filters) return false;
    const int64_t *steps =
        kernel->term->operands[kernel->term->operands[0] == filters]->access->flat.steps;
    for (int pixels = 0; pixels < kernel->rank; pixels++) {
        int64_t count = kernel->dims[pixels], most = (target->registers - 2) / 2;
        if (has_axis(filters->varies | kernel->combined, pixels) || count < FEWEST_PIXELS ||
            !steps[taps] || steps[pixels] != steps[taps])
            continue;
        int64_t tiles = (count + most - 1) / most;
        schedule->copies[pixels] = (int)((count + tiles - 1) / tiles);
        schedule->unrolled = 1U << taps;
        return true;
    }
    return false;
}
