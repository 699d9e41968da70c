#include "lower/vectorise.h"

#include <math.h>

enum { NARROWEST_VECTOR_BYTES = 16, LEAST_REUSE_TO_PACK = 4, FEWEST_ROWS_TO_SHARE = 4 };

/* A row is at least so many times as long as its padding, unless all that comes to little. */
enum { SMALLEST_SHARE_TO_PAD = 2, FREE_PADDING_BYTES = 1024 };

enum { ALIASING_BYTES = 1024, FEWEST_ALIASING_ROWS = 32 };

/* In cycles. */
static const double OPERATION = 0.5;
static const double CONTIGUOUS_ACCESS = 0.5;
static const double STRIDED_ELEMENT = 1.0;
static const double GATHERED_ELEMENT = 1.8;
static const double PACKED_ELEMENT = 0.8;
static const double SUM_ACROSS_LANES = 2.0;
static const double BLOCK_OF_A_SUM = 3.5; /* its lanes are summed, and added to the total */
static const double PARTIAL_VECTOR = 0.3; /* more than a whole one, as a share */

static bool has_vector_operation(const KernelExpr *expr) {
    if (expr->kind != EXPR_OPERATION) return true;
    DType from = expr->operands[operand_count(expr) - 1]->dtype;
    if (expr->op == OP_CONVERT)
        return is_float(expr->dtype) || expr->dtype == BOOL || !is_float(from);
    return from != I64;
}

static bool reads_tensor(const KernelExpr *expr) {
    return expr->kind == EXPR_LOAD && expr->access->buffer->type.rank;
}

bool has_vector_form(const Kernel *kernel) {
    FOR_EACH(expr, kernel->exprs)
        if (!has_vector_operation(expr) || (reads_tensor(expr) && expr->dtype == I64)) return false;
    return true;
}

static bool can_vectorise(const Kernel *kernel, int axis) {
    if (kernel->dims[axis] == 1 || (kernel->block_axis && axis + 1 != kernel->block_axis))
        return false;
    /* A product's tiles and packing want even strides. */
    FOR_EACH(access, kernel->accesses)
        if (has_axis(access->gathers, axis) && is_product(kernel)) return false;
    FOR_EACH(expr, kernel->exprs)
        if (has_axis(expr->varies, axis) && !has_vector_operation(expr)) return false;
    FOR_EACH(store, kernel->stores) {
        bool is_inside = store.per_term || !has_axis(kernel->combined, axis);
        bool scatters = has_axis(store.access->gathers, axis);
        if (is_inside && !store.access->flat.steps[axis] && !scatters) return false;
        if (scatters && store.adds && !is_float(store.value->dtype)) return false;
        if (store.adds && store.value->dtype == I64) return false;
        /* The last write wins, so the axes must keep their order. */
        if (store.may_repeat && !store.adds && axis != kernel->rank - 1) return false;
    }
    return !kernel->term || kernel->term->dtype != I64;
}

bool can_merge_axes(const Kernel *kernel, int outer, int inner, int64_t length) {
    if (outer == inner || has_axis(kernel->combined, outer) != has_axis(kernel->combined, inner))
        return false;
    FOR_EACH(access, kernel->accesses)
        if (access->flat.steps[outer] != access->flat.steps[inner] * length) return false;
    FOR_EACH(store, kernel->stores)
        if (store.may_repeat && !store.adds && outer != inner - 1) return false;
    return true;
}

int64_t run_length(const Kernel *kernel, int axis) {
    int64_t length = kernel->dims[axis];
    unsigned joined = 1U << axis;
    for (int outer = 0; outer < kernel->rank; outer++) {
        if (has_axis(joined, outer) || !can_merge_axes(kernel, outer, axis, length)) continue;
        length *= kernel->dims[outer];
        joined |= 1U << outer;
        outer = -1;
    }
    return length;
}

static int fewest_lanes(int vector_bytes, int element_bytes, int64_t length) {
    int lanes = vector_bytes / element_bytes;
    while (lanes * element_bytes > NARROWEST_VECTOR_BYTES && lanes / 2 >= length) lanes /= 2;
    return lanes;
}

static int lane_bytes(const Kernel *kernel, int axis) {
    int widest = 4;
    FOR_EACH(expr, kernel->exprs)
        if (has_axis(expr->varies, axis) && dtypes[expr->dtype].bytes > widest) widest = 8;
    FOR_EACH(store, kernel->stores)
        if (dtypes[store.value->dtype].bytes > widest) widest = 8;
    return widest;
}

int lanes_for(const Kernel *kernel, const Target *target, int axis, int64_t length) {
    return fewest_lanes(target->vector_bytes, lane_bytes(kernel, axis), length);
}

bool rows_alias(int64_t row_bytes, int64_t rows) {
    return row_bytes && row_bytes % ALIASING_BYTES == 0 && rows >= FEWEST_ALIASING_ROWS;
}

void pad_to_vectors(Buffer *buffer, const Target *target) {
    int64_t length = row_length(buffer);
    int element = dtypes[buffer->type.dtype].bytes;
    if (element < 4 || length < 2) return;
    int lanes = fewest_lanes(widest_vector_bytes(target), element, length);
    int64_t padding = (lanes - length % lanes) % lanes;
    int64_t rows = element_count(buffer->type) / length;
    if (rows_alias((length + padding) * element, rows)) padding += CACHE_LINE / element;
    bool is_cheap =
        SMALLEST_SHARE_TO_PAD * padding <= length || rows * padding * element <= FREE_PADDING_BYTES;
    if (is_cheap && rows * (length + padding) <= INT32_MAX) buffer->row_padding = padding;
}

static bool is_strided(const Access *access, int axis) {
    return access->buffer && access->flat.steps[axis] != 0 && access->flat.steps[axis] != 1;
}

KernelExpr *swept_operand(const Kernel *kernel, int axis) {
    if (!kernel->term) return NULL;
    KernelExpr *const *factors = kernel->term->operands;
    bool first = has_axis(factors[0]->varies, axis);
    if (has_axis(kernel->combined, axis) || first == has_axis(factors[1]->varies, axis))
        return NULL;
    return factors[!first]->kind != EXPR_LOAD || factors[!first]->access->gathers ? NULL
                                                                                  : factors[!first];
}

bool multiplies_rows(const Kernel *kernel, int axis) {
    if (axis == NO_AXIS || !multiplies_loads(kernel) || !has_axis(kernel->combined, axis) ||
        point_count(kernel, kernel->combined) > (double)kernel->dims[axis])
        return false;
    for (int i = 0; i < 2; i++) {
        const KernelExpr *factor = kernel->term->operands[i];
        if (!has_axis(factor->varies, axis) || factor->access->gathers ||
            point_count(kernel, ~factor->varies) < FEWEST_ROWS_TO_SHARE)
            return false;
    }
    return true;
}

int64_t blocks_of_a_sum(const Kernel *kernel, int axis, const Target *target) {
    if (!target->spends_memory || !multiplies_rows(kernel, axis)) return 1;
    /* A copy that is made once, outside a loop, would be made again for each block. */
    FOR_EACH(access, kernel->accesses)
        if (access->repeats > 1 && is_strided(access, axis)) return 1;
    double row_bytes = (double)kernel->dims[axis] * dtypes[kernel->term->dtype].bytes;
    double tile_bytes = 2 * sqrt(target->registers) * row_bytes; /* if it is square */
    double blocks = ceil(tile_bytes / NEAR_BLOCK_BYTES);
    return tile_bytes <= NEAREST_CACHE_BYTES || blocks > MOST_BLOCKS_OF_A_SUM ? 1 : (int64_t)blocks;
}

bool wants_packing(const Kernel *kernel, const KernelExpr *load, int axis) {
    if (kernel->packs_block && axis + 1 == kernel->block_axis &&
        load == swept_operand(kernel, axis))
        return true;
    if (load->kind != EXPR_LOAD || !is_strided(load->access, axis) || load->access->gathers)
        return false;
    unsigned visited = load->per_term ? ~0U : ~kernel->combined;
    return point_count(kernel, visited & ~load->varies) * load->access->repeats >=
           LEAST_REUSE_TO_PACK;
}

/* `share` is the vectors for each point. */
static double access_cycles(const Kernel *kernel, const Access *access, bool per_term, int axis,
                            double share, bool is_packed) {
    double points = point_count(kernel, per_term ? ~0U : ~kernel->combined);
    if (!per_term && has_axis(kernel->combined, axis)) return points * CONTIGUOUS_ACCESS;
    if (has_axis(access->gathers, axis)) return points * GATHERED_ELEMENT;
    if (is_strided(access, axis) && !is_packed) return points * STRIDED_ELEMENT;
    double packing =
        is_packed ? point_count(kernel, access->varies) * PACKED_ELEMENT / access->repeats : 0;
    /* A tile shares what does not vary across it. */
    bool is_shared = per_term && point_count(kernel, ~access->varies) > 1;
    return packing + points * share * CONTIGUOUS_ACCESS * (is_shared ? 0.2 : 1);
}

static double cycles_along(const Kernel *kernel, int axis, double share) {
    double outputs = point_count(kernel, ~kernel->combined);
    bool sums_lanes = axis < kernel->rank && has_axis(kernel->combined, axis);
    int term_cost = operation_cost(kernel, true) + (kernel->term && !is_product(kernel));
    /* The totals of many rows are gathered in vectors again. */
    double finishing = !sums_lanes ? share : is_product(kernel) && outputs >= 8 ? 0.25 : 1;
    double cycles = point_count(kernel, ~0U) * share * term_cost * OPERATION +
                    outputs * finishing * operation_cost(kernel, false) * OPERATION;
    if (sums_lanes) cycles += outputs * SUM_ACROSS_LANES;
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_LOAD && expr->varies)
            cycles += access_cycles(kernel, expr->access, expr->per_term, axis, share,
                                    wants_packing(kernel, expr, axis));
    FOR_EACH(store, kernel->stores)
        cycles += (2 + store.adds) *
                  access_cycles(kernel, store.access, store.per_term, axis, share, false);
    return cycles;
}

static double cycles_in_lanes(const Kernel *kernel, int axis, int64_t length, int lanes) {
    double vectors = ceil((double)length / lanes) + (length % lanes ? PARTIAL_VECTOR : 0);
    return cycles_along(kernel, axis, vectors / (double)length);
}

/* GCC takes Helium's vectors of narrower or wider elements through the stack. */
static bool suits_helium(const Kernel *kernel) {
    bool has_f32 = false;
    FOR_EACH(expr, kernel->exprs) {
        if (dtypes[expr->dtype].bytes == 8) return false;
        has_f32 |= expr->dtype == F32;
    }
    FOR_EACH(access, kernel->accesses)
        if (access->buffer && dtypes[access->buffer->type.dtype].bytes < 4 && !is_product(kernel))
            return false;
    return has_f32;
}

VectorChoice choose_vectors(const Kernel *kernel, const Target *target) {
    /* No access moves along an axis past the last, which thus stands for scalar code. */
    VectorChoice best = {NO_AXIS, 1, INFINITY};
    if (kernel->rank < MAX_RANK) best.cycles = cycles_along(kernel, kernel->rank, 1);
    if (target->isa == ISA_HELIUM && !suits_helium(kernel)) return best;
    for (int axis = MAX_RANK - 1; axis >= 0 && target->vector_bytes; axis--) {
        if (axis >= kernel->rank || !can_vectorise(kernel, axis)) continue;
        int64_t length = run_length(kernel, axis);
        int lanes = lanes_for(kernel, target, axis, length);
        double cycles = cycles_in_lanes(kernel, axis, length, lanes);
        /* The axis must also suit the widest vectors that the C compiler's flags may bring. */
        if (target->variants[0] && target->spends_memory) {
            int most = fewest_lanes(widest_vector_bytes(target), lane_bytes(kernel, axis), length);
            cycles = (cycles + cycles_in_lanes(kernel, axis, length, most)) / 2;
        }
        cycles += (double)(blocks_of_a_sum(kernel, axis, target) - 1) *
                  point_count(kernel, ~kernel->combined) * BLOCK_OF_A_SUM;
        /* Its neighbours are likely single vectors too, and can then hand over in registers. */
        bool is_one_vector = kernel->rank == 1 && !kernel->term && length <= lanes;
        if (cycles < best.cycles || is_one_vector) best = (VectorChoice){axis, lanes, cycles};
    }
    return best;
}
