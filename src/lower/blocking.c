#include "lower/blocking.h"

#include "lower/vectors.h"

enum {
    LARGEST_UNBLOCKED_BYTES = 128 * 1024,
    BLOCK_BYTES = 128 * 1024,
    BLOCK_DEPTH = 256,
    LEAST_SWEEPS = 12, /* with fewer, packing costs more than it saves */
    REGISTERS_FOR_EACH_PANEL_VECTOR = 8,
};

typedef struct {
    Context *cx;
    Code *code;
    Span at;
    int depth_axis, width_axis;
    int64_t block_depth, block_width, panel_width;
} Blocker;

/* A copy of the kernel over `length` points of the axis, from `start + counter * length`. */
static Kernel *part_of(Context *cx, const Kernel *whole, int axis, int64_t start, int64_t length,
                       Buffer *counter) {
    Kernel *part = clone_kernel(cx, whole);
    Expr *count = counter ? new_load(cx, counter, NULL) : NULL;
    part->dims[axis] = length;
    FOR_EACH(access, part->accesses) {
        for (Index *index = access->indices; index < access->indices + index_count(access);
             index++) {
            index->offset += index->steps[axis] * start;
            if (count && index->steps[axis])
                PUSH(cx, index->run_time, (Scaled){count, index->steps[axis] * length});
        }
    }
    index_kernel(cx, part);
    return part;
}

/* Splits the width into panels, so that a packed block holds each panel in one piece. */
static void add_panels(const Blocker *blocker, Block *out, Kernel *kernel) {
    int axis = blocker->width_axis;
    if (kernel->dims[axis] > blocker->panel_width) {
        int panels = kernel->rank++;
        kernel->dims[panels] = kernel->dims[axis] / blocker->panel_width;
        kernel->dims[axis] = blocker->panel_width;
        FOR_EACH(access, kernel->accesses)
            for (int i = 0; i < index_count(access); i++)
                access->indices[i].steps[panels] =
                    access->indices[i].steps[axis] * blocker->panel_width;
    }
    kernel->block_axis = axis + 1;
    PUSH(blocker->cx, *out, kernel_statement(blocker->cx, kernel, blocker->at));
}

typedef void AddPart(const Blocker *blocker, Block *out, Kernel *kernel);

/* Adds as many parts of that length as fit from `start` on, and returns where they end. */
static int64_t add_parts(const Blocker *blocker, Block *out, const Kernel *kernel, int axis,
                         int64_t start, int64_t length, AddPart *add) {
    Context *cx = blocker->cx;
    int64_t count = length ? (kernel->dims[axis] - start) / length : 0;
    if (count == 1) add(blocker, out, part_of(cx, kernel, axis, start, length, NULL));
    if (count > 1) {
        Statement *loop = new_statement(cx, STATEMENT_LOOP, blocker->at);
        loop->trips = count;
        loop->variable =
            new_buffer(cx, blocker->code, IN_VARIABLE, scalar_type(I32), "block", blocker->at);
        FOR_EACH(store, kernel->stores)
            if (store.use == USE_FILL) PUSH(cx, loop->stacks, store.access->buffer);
        add(blocker, &loop->blocks[0], part_of(cx, kernel, axis, start, length, loop->variable));
        PUSH(cx, *out, loop);
    }
    return start + count * length;
}

static void add_widths(const Blocker *blocker, Block *out, Kernel *kernel) {
    int axis = blocker->width_axis;
    int64_t done = add_parts(blocker, out, kernel, axis, 0, blocker->block_width, add_panels);
    int64_t in_panels = (kernel->dims[axis] - done) / blocker->panel_width * blocker->panel_width;
    done = add_parts(blocker, out, kernel, axis, done, in_panels, add_panels);
    add_parts(blocker, out, kernel, axis, done, kernel->dims[axis] - done, add_panels);
}

/* The kernel's other axes, combining nothing. */
static Kernel *outer_part(Context *cx, const Kernel *kernel) {
    Kernel *outer = clone_kernel(cx, kernel);
    for (int axis = 0; axis < outer->rank; axis++)
        if (has_axis(outer->combined, axis)) outer->dims[axis] = 1;
    outer->combined = 0;
    outer->term = NULL;
    return outer;
}

static void store_only(Context *cx, Kernel *kernel, const Store *like, Expr *value, Use use) {
    Store store = *like;
    store.access = new_access(cx, like->access->buffer, like->access->indices);
    store.value = value;
    store.use = use;
    store.adds = use == USE_UPDATE;
    kernel->stores.count = 0;
    PUSH(cx, kernel->stores, store);
    index_kernel(cx, kernel);
}

/* A buffer for the totals, with the vector axis innermost. */
static Access *new_totals(const Blocker *blocker, const Kernel *kernel) {
    Index *indices = NEW_ARRAY(blocker->cx, Index, kernel->rank);
    int64_t dims[MAX_RANK];
    for (int axis = 0; axis < kernel->rank; axis++) {
        dims[axis] = has_axis(kernel->combined, axis) ? 1 : kernel->dims[axis];
        indices[axis].steps[axis] = dims[axis] > 1;
    }
    Type type = tensor_type(blocker->cx, kernel->term->dtype, kernel->rank, dims);
    Buffer *totals =
        new_buffer(blocker->cx, blocker->code, IN_WORKSPACE, type, "totals", blocker->at);
    totals->innermost = blocker->width_axis;
    return new_access(blocker->cx, totals, indices);
}

/* Each block of the depth adds to the totals, and what the kernel does with those comes last. */
static void add_depths(const Blocker *blocker, Block *out, const Kernel *kernel) {
    Context *cx = blocker->cx;
    DType dtype = kernel->term->dtype;
    Store totals = kernel->stores.items[0];
    bool is_plain = kernel->stores.count == 1 && totals.value->kind == EXPR_TOTAL &&
                    (totals.adds || totals.use == USE_DEFINE) &&
                    totals.access->flat.steps[blocker->width_axis] == 1;
    if (!is_plain) totals = (Store){new_totals(blocker, kernel), .use = USE_DEFINE};
    if (!totals.adds) {
        Kernel *clear = outer_part(cx, kernel);
        store_only(cx, clear, &totals, kernel_expr(cx, (Expr){EXPR_CONSTANT, dtype, .name = NULL}),
                   USE_DEFINE);
        PUSH(cx, *out, kernel_statement(cx, clear, blocker->at));
    }
    Kernel *adding = clone_kernel(cx, kernel);
    store_only(cx, adding, &totals, kernel_expr(cx, (Expr){EXPR_TOTAL, dtype, .name = NULL}),
               USE_UPDATE);
    int axis = blocker->depth_axis;
    int64_t done = add_parts(blocker, out, adding, axis, 0, blocker->block_depth, add_widths);
    add_parts(blocker, out, adding, axis, done, kernel->dims[axis] - done, add_widths);
    if (is_plain) return;
    Kernel *finish = outer_part(cx, kernel);
    FOR_EACH(expr, finish->exprs)
        if (expr->kind == EXPR_TOTAL)
            *expr = *new_load(cx, totals.access->buffer, totals.access->indices);
    PUSH(cx, *out, kernel_statement(cx, finish, blocker->at));
}

Block block_for_cache(Context *cx, Code *code, const Statement *statement, const Target *target) {
    Kernel *kernel = statement->kernel;
    Block out = {0};
    if (!multiplies_loads(kernel) || kernel->block_axis || kernel->rank >= MAX_RANK - 1) return out;
    VectorChoice vectors = choose_vectors(kernel, target);
    const Expr *swept = vectors.axis == NO_AXIS ? NULL : swept_operand(kernel, vectors.axis);
    if (!swept || point_count(kernel, ~swept->varies) < LEAST_SWEEPS) return out;
    FOR_EACH(store, kernel->stores)
        if (store.per_term || (store.may_repeat && !store.adds)) return out;
    int64_t element = dtypes[swept->dtype].bytes;
    double depth = point_count(kernel, kernel->combined);
    if (depth * (double)(kernel->dims[vectors.axis] * element) <= LARGEST_UNBLOCKED_BYTES)
        return out;

    Blocker blocker = {cx,
                       code,
                       statement->at,
                       longest_axis(kernel, kernel->combined),
                       vectors.axis,
                       .block_depth = 0};
    int64_t length = kernel->dims[blocker.depth_axis];
    int64_t blocks = ((int64_t)depth + BLOCK_DEPTH / 2) / BLOCK_DEPTH;
    blocker.block_depth = blocks > 1 ? (length + blocks - 1) / blocks : length;
    blocker.panel_width =
        (int64_t)vectors.lanes * (target->registers / REGISTERS_FOR_EACH_PANEL_VECTOR);
    double panel_bytes =
        depth / (double)length * (double)(blocker.block_depth * blocker.panel_width * element);
    blocker.block_width = blocker.panel_width * (1 + (int64_t)(BLOCK_BYTES / (panel_bytes + 1)));
    if (blocker.block_depth < length) {
        add_depths(&blocker, &out, kernel);
        return out;
    }
    for (int i = 0; i < kernel->stores.count; i++)
        if (kernel->stores.items[i].use == USE_DEFINE) kernel->stores.items[i].use = USE_FILL;
    add_widths(&blocker, &out, kernel);
    return out;
}
