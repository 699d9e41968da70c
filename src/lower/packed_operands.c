#include "lower/packed_operands.h"

#include "base/text.h"
#include "lower/loop_order.h"
#include "lower/vectorise.h"

/* A product of a vector and a narrow matrix is bound by its loads, and many of those are scalars.
 */
static bool gains_from_pairing(const Kernel *kernel, const KernelExpr *load, const Target *target) {
    enum { BLOCK_BYTES = 16, MOST_VECTORS = 4, FEWEST_TERMS = 16, LEAST_REPEATS = 8 };
    const Schedule *schedule = &kernel->schedule;
    if (!is_x86(target) || !multiplies_loads(kernel) || !is_float(load->dtype) ||
        load != swept_operand(kernel, schedule->vector_axis) || kernel->bands.count ||
        keeps_order(kernel) || load->access->repeats < LEAST_REPEATS)
        return false;
    if (stores_its_terms(kernel)) return false;
    const KernelExpr *scalars = kernel->term->operands[kernel->term->operands[0] == load];
    int terms = longest_axis(kernel, kernel->combined & load->varies);
    int64_t width = kernel->dims[schedule->vector_axis], element = dtypes[load->dtype].bytes;
    return terms != NO_AXIS && load->uses == 1 && scalars->uses == 1 && !scalars->access->gathers &&
           scalars->access->flat.steps[terms] == 1 &&
           point_count(kernel, ~(1U << terms)) == (double)width && kernel->dims[terms] % 2 == 0 &&
           kernel->dims[terms] >= FEWEST_TERMS && width * element % BLOCK_BYTES == 0 &&
           schedule->lanes * element > BLOCK_BYTES &&
           width <= (int64_t)MOST_VECTORS * schedule->lanes;
}

/* Such as a recurrent layer's weights. A product that does little but load them takes twice as long
 * if they straddle cache lines, as the caller's may, and as rows of an odd length must. */
static bool gains_from_aligning(const Kernel *kernel, const KernelExpr *load,
                                const Target *target) {
    enum { LEAST_REPEATS = 32, LEAST_REPEATS_OF_ODD_ROWS = 8, FEWEST_VECTORS = 32 };
    const Schedule *schedule = &kernel->schedule;
    if (!target->spends_memory || !multiplies_loads(kernel) || load->kind != EXPR_LOAD ||
        !load->per_term || load->access->gathers || point_count(kernel, ~load->varies) > 2 ||
        load->access->flat.steps[schedule->vector_axis] != 1 ||
        home_of(load->access->buffer)->storage == IN_WORKSPACE)
        return false;
    double elements = point_count(kernel, load->varies);
    bool has_odd_rows = kernel->dims[schedule->vector_axis] % schedule->lanes;
    return load->access->repeats >= (has_odd_rows ? LEAST_REPEATS_OF_ODD_ROWS : LEAST_REPEATS) &&
           elements >= FEWEST_VECTORS * schedule->lanes &&
           elements <= (double)element_count(load->access->buffer->type) &&
           elements * dtypes[load->dtype].bytes <= target->cache_bytes;
}

/* Whether its lanes lie apart, but a copy could move whole squares of them in registers. */
static bool gains_from_transposing(const Kernel *kernel, const Access *access,
                                   const Target *target) {
    enum { FEWEST_ELEMENTS = 2048, FEWEST_LANES = 8 };
    const Schedule *schedule = &kernel->schedule;
    double elements = point_count(kernel, access->varies);
    if (!target->spends_memory || !is_float(access->buffer->type.dtype) || access->gathers ||
        schedule->lanes < FEWEST_LANES || access->flat.steps[schedule->vector_axis] <= 1 ||
        kernel->dims[schedule->vector_axis] < schedule->lanes || elements < FEWEST_ELEMENTS ||
        elements > (double)element_count(access->buffer->type) ||
        elements * dtypes[access->buffer->type.dtype].bytes > target->cache_bytes / 4.0)
        return false;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (access->flat.steps[axis] == 1 && kernel->dims[axis] >= schedule->lanes) return true;
    return false;
}

KernelExprs loads_to_pack(Context *cx, const Kernel *kernel, const Target *target) {
    int axis = kernel->schedule.vector_axis;
    KernelExprs loads = {0};
    FOR_EACH(expr, kernel->exprs)
        if (axis != NO_AXIS &&
            (wants_packing(kernel, expr, axis) || gains_from_aligning(kernel, expr, target) ||
             (kernel->term && expr->kind == EXPR_LOAD &&
              gains_from_transposing(kernel, expr->access, target))))
            PUSH(cx, loads, expr);
    return loads;
}

PackedCopy lay_out_copy(Context *cx, LoopCode *code, const Statement *statement, Access **access,
                        const int *axes, int rank, const Target *target) {
    const Kernel *kernel = statement->kernel;
    const Access *old = *access;
    Access *source = new_access(cx, old->buffer, old->indices);
    Index *in_kernel = NEW_ARRAY(cx, Index, rank);
    int64_t dims[MAX_RANK];
    for (int i = 0; i < index_count(source); i++)
        for (int axis = 0; axis < MAX_RANK; axis++)
            source->indices[i].steps[axis] = axis < rank ? old->indices[i].steps[axes[axis]] : 0;
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] = kernel->dims[axes[axis]];
        in_kernel[axis].steps[axes[axis]] = 1;
    }
    const char *name = format(cx, "%s_packed", name_or(source->buffer, "operand"));
    Type type = tensor_type(cx, old->buffer->type.dtype, rank, dims);
    Buffer *packed = new_buffer(cx, code, IN_WORKSPACE, type, name, statement->at);
    if (target->spends_memory && run_length(kernel, axes[rank - 1]) == dims[rank - 1])
        pad_to_vectors(packed, target);
    *access = new_access(cx, packed, in_kernel);
    return (PackedCopy){source, packed, false};
}

/* Points `*access` at a new buffer that is laid out in the order of the kernel's loops. */
static PackedCopy redirect(Context *cx, LoopCode *code, const Statement *statement, Access **access,
                           const Target *target) {
    const Kernel *kernel = statement->kernel;
    int axes[MAX_RANK];
    int rank = 0;
    for (int place = 0; place < kernel->rank; place++) {
        int axis = kernel->schedule.order[place];
        if (has_axis((*access)->varies, axis) && kernel->dims[axis] > 1 &&
            axis != kernel->schedule.vector_axis)
            axes[rank++] = axis;
    }
    axes[rank++] = kernel->schedule.vector_axis;
    return lay_out_copy(cx, code, statement, access, axes, rank, target);
}

PackedCopy pack_load(Context *cx, LoopCode *code, const Statement *statement, KernelExpr *load,
                     const Target *target) {
    bool pairs_terms = gains_from_pairing(statement->kernel, load, target);
    PackedCopy wanted = redirect(cx, code, statement, &load->access, target);
    statement->kernel->pairs_terms |= wanted.zips_rows = pairs_terms;
    return wanted;
}

Kernel *unpack_store(Context *cx, LoopCode *code, const Statement *statement, Store *store,
                     const Target *target) {
    const Kernel *kernel = statement->kernel;
    if (kernel->schedule.vector_axis == NO_AXIS || store->adds || store->may_repeat ||
        is_product(kernel) || store->value->kind == EXPR_LOAD ||
        !gains_from_transposing(kernel, store->access, target))
        return NULL;
    Kernel *copy = copying_kernel(cx, redirect(cx, code, statement, &store->access, target));
    Store *back = &LAST(copy->stores);
    Access *packed = back->access;
    back->access = back->value->access;
    back->value->access = packed;
    back->use = store->use;
    store->use = USE_DEFINE;
    return copy;
}

bool same_copy(PackedCopy a, PackedCopy b) {
    return a.source->buffer == b.source->buffer && same_elements(a.source, b.source) &&
           same_type(a.packed->type, b.packed->type) &&
           a.packed->row_padding == b.packed->row_padding && a.zips_rows == b.zips_rows;
}

Kernel *copying_kernel(Context *cx, PackedCopy wanted) {
    Kernel *copy = NEW(cx, Kernel);
    Store store = {new_access(cx, wanted.packed, add_axes(cx, copy, wanted.packed->type)),
                   .use = USE_DEFINE};
    store.value = kernel_expr(
        cx, (KernelExpr){EXPR_LOAD, wanted.packed->type.dtype, .access = wanted.source});
    PUSH(cx, copy->stores, store);
    index_kernel(cx, copy);
    copy = clone_kernel(cx, copy); /* since it shares its run-time indices with the kernel */
    copy->zips_rows = wanted.zips_rows;
    /* Its rows are the terms, and its vectors must lie as the product's do. */
    if (copy->zips_rows) copy->block_axis = copy->rank;
    return copy;
}
