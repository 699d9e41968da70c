#include "lower/split_kernel.h"

#include "base/text.h"

Kernel *slice_kernel(Context *cx, const Kernel *whole, int axis, int64_t start, int64_t length,
                     Buffer *counter) {
    Kernel *part = clone_kernel(cx, whole);
    KernelExpr *count = counter ? new_load(cx, counter, NULL) : NULL;
    part->dims[axis] = length;
    FOR_EACH(access, part->accesses) {
        for (Index *index = access->indices; index < access->indices + index_count(access);
             index++) {
            index->offset += index->steps[axis] * start;
            if (count && index->steps[axis])
                PUSH(cx, index->run_time, (ScaledIndex){count, index->steps[axis] * length});
            if (length == 1) index->steps[axis] = 0;
        }
    }
    index_kernel(cx, part);
    return part;
}

Statement *new_loop_of_parts(Context *cx, LoopCode *code, int64_t trips, const char *name,
                             Span at) {
    Statement *loop = new_statement(cx, STATEMENT_LOOP, at);
    loop->trips = trips;
    loop->variable = new_buffer(cx, code, IN_VARIABLE, scalar_type(I32), name, at);
    return loop;
}

bool can_run_in_blocks(const Kernel *kernel) {
    FOR_EACH(store, kernel->stores)
        if (store.per_term || (store.may_repeat && !store.adds)) return false;
    return true;
}

void store_in_parts(Kernel *kernel) {
    for (int i = 0; i < kernel->stores.count; i++)
        if (kernel->stores.items[i].use == USE_DEFINE) kernel->stores.items[i].use = USE_FILL;
}

void note_fills(Context *cx, Statement *loop, const Kernel *kernel) {
    FOR_EACH(store, kernel->stores)
        if (store.use == USE_FILL) PUSH(cx, loop->stacks, store.access->buffer);
}

KernelParts split_in_parts(Context *cx, LoopCode *code, Block *out, const Kernel *kernel, int axis,
                           int64_t start, int64_t length, Span at) {
    int64_t count = length ? (kernel->dims[axis] - start) / length : 0;
    KernelParts parts = {.block = out, .end = start + count * length};
    if (count > 1) {
        Statement *loop = new_loop_of_parts(cx, code, count, "block", at);
        note_fills(cx, loop, kernel);
        PUSH(cx, *out, loop);
        parts.block = &loop->blocks[0];
        parts.counter = loop->variable;
    }
    if (count) parts.kernel = slice_kernel(cx, kernel, axis, start, length, parts.counter);
    return parts;
}

static void keep_stores(Kernel *kernel, bool per_term) {
    int kept = 0;
    FOR_EACH(store, kernel->stores)
        if (store.per_term == per_term) kernel->stores.items[kept++] = store;
    kernel->stores.count = kept;
}

/* The kernel's other axes, and what it does once the terms are combined. */
static Kernel *outer_part(Context *cx, const Kernel *kernel) {
    Kernel *outer = clone_kernel(cx, kernel);
    for (int axis = 0; axis < outer->rank; axis++)
        if (has_axis(outer->combined, axis)) outer->dims[axis] = 1;
    outer->combined = 0;
    outer->term = NULL;
    if (point_count(outer, ~0U) == 1) outer->rank = 0;
    keep_stores(outer, false);
    index_kernel(cx, outer);
    return outer;
}

static void store_totals(Context *cx, Kernel *kernel, Store totals, KernelExpr value,
                         BufferUse use) {
    totals.access = new_access(cx, totals.access->buffer, totals.access->indices);
    totals.value = kernel_expr(cx, value);
    totals.use = use;
    totals.adds = use == USE_UPDATE;
    keep_stores(kernel, true);
    PUSH(cx, kernel->stores, totals);
    index_kernel(cx, kernel);
}

static Access *new_totals(Context *cx, LoopCode *code, const Kernel *kernel, int vector_axis,
                          Span at) {
    Index *indices = NEW_ARRAY(cx, Index, kernel->rank);
    int64_t dims[MAX_RANK];
    for (int axis = 0; axis < kernel->rank; axis++) {
        dims[axis] = has_axis(kernel->combined, axis) ? 1 : kernel->dims[axis];
        indices[axis].steps[axis] = dims[axis] > 1;
    }
    Type type = tensor_type(cx, kernel->term->dtype, kernel->rank, dims);
    const char *name = "totals";
    FOR_EACH(store, kernel->stores)
        if (!store.per_term && name_or(store.access->buffer, NULL))
            name = format(cx, "%s_so_far", name_or(store.access->buffer, NULL));
    Buffer *totals = new_buffer(cx, code, IN_WORKSPACE, type, name, at);
    if (vector_axis != NO_AXIS) totals->innermost = vector_axis;
    return new_access(cx, totals, indices);
}

/* The store of a kernel that only keeps its totals, in a tensor that vectors can add to. */
static const Store *plain_store(const Kernel *kernel, int vector_axis) {
    const Store *found = NULL;
    for (const Store *store = kernel->stores.items; store <= &LAST(kernel->stores); store++) {
        if (store->per_term) continue;
        if (found) return NULL;
        found = store;
    }
    if (!found || found->value->kind != EXPR_TOTAL || !found->access->buffer->type.rank ||
        !(found->adds || found->use == USE_DEFINE))
        return NULL;
    /* Clearing it first would lose what the kernel has yet to read there. */
    FOR_EACH(access, kernel->accesses)
        if (access->buffer && access != found->access &&
            home_of(access->buffer) == home_of(found->access->buffer))
            return NULL;
    bool is_scalar = vector_axis == NO_AXIS || has_axis(kernel->combined, vector_axis);
    return is_scalar || found->access->flat.steps[vector_axis] == 1 ? found : NULL;
}

static Accumulation accumulate_in(Context *cx, const Kernel *kernel, Store totals) {
    DType dtype = kernel->term->dtype;
    Accumulation steps = {.adding = clone_kernel(cx, kernel)};
    store_totals(cx, steps.adding, totals, (KernelExpr){EXPR_TOTAL, dtype, .name = NULL},
                 USE_UPDATE);
    if (!totals.adds) {
        steps.clear = outer_part(cx, kernel);
        store_totals(cx, steps.clear, totals, (KernelExpr){EXPR_CONSTANT, dtype, .name = NULL},
                     USE_DEFINE);
    }
    return steps;
}

Accumulation accumulate_apart(Context *cx, LoopCode *code, const Kernel *kernel, int vector_axis,
                              Span at) {
    Store totals = {new_totals(cx, code, kernel, vector_axis, at), .use = USE_DEFINE};
    Accumulation steps = accumulate_in(cx, kernel, totals);
    steps.finish = outer_part(cx, kernel);
    FOR_EACH(expr, steps.finish->exprs)
        if (expr->kind == EXPR_TOTAL)
            *expr = *new_load(cx, totals.access->buffer, totals.access->indices);
    index_kernel(cx, steps.finish);
    return steps;
}

Accumulation split_accumulation(Context *cx, LoopCode *code, const Kernel *kernel, int vector_axis,
                                Span at) {
    const Store *plain = plain_store(kernel, vector_axis);
    return plain ? accumulate_in(cx, kernel, *plain)
                 : accumulate_apart(cx, code, kernel, vector_axis, at);
}
