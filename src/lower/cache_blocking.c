#include "lower/cache_blocking.h"

#include "base/extremes.h"
#include "lower/split_kernel.h"
#include "lower/vectorise.h"

#include <stdlib.h>

enum {
    BLOCK_DEPTH = 768,
    FRUGAL_BLOCK_DEPTH = 256,
    LEAST_SWEEPS_TO_COPY = 12, /* with fewer, a copy costs more than it saves */
    REGISTERS_FOR_EACH_PANEL_VECTOR = 8,
    MOST_SWEEPS_OF_A_SLAB = 64,
    SLAB_PAGES = 16, /* that a hardware prefetcher follows at once */
};

typedef struct {
    Context *cx;
    LoopCode *code;
    Span at;
    int depth_axis, width_axis;
    int64_t block_depth, block_width, panel_width;
    bool packs;
} CacheBlocker;

/* Splits the width into panels, so that a packed block holds each panel in one piece. */
static void add_panels(const CacheBlocker *blocker, Block *out, Kernel *kernel) {
    int axis = blocker->width_axis;
    if (blocker->packs && kernel->dims[axis] > blocker->panel_width) {
        int panels = kernel->rank++;
        kernel->dims[panels] = kernel->dims[axis] / blocker->panel_width;
        kernel->dims[axis] = blocker->panel_width;
        FOR_EACH(access, kernel->accesses)
            for (int i = 0; i < index_count(access); i++)
                access->indices[i].steps[panels] =
                    access->indices[i].steps[axis] * blocker->panel_width;
    }
    kernel->block_axis = axis + 1;
    kernel->packs_block = blocker->packs;
    PUSH(blocker->cx, *out, kernel_statement(blocker->cx, kernel, blocker->at));
}

typedef void AddPart(const CacheBlocker *blocker, Block *out, Kernel *kernel);

/* Adds as many parts of that length as fit from `start` on, and returns where they end. */
static int64_t add_parts(const CacheBlocker *blocker, Block *out, const Kernel *kernel, int axis,
                         int64_t start, int64_t length, AddPart *add) {
    KernelParts parts =
        split_in_parts(blocker->cx, blocker->code, out, kernel, axis, start, length, blocker->at);
    if (parts.kernel) add(blocker, parts.block, parts.kernel);
    return parts.end;
}

static void add_widths(const CacheBlocker *blocker, Block *out, Kernel *kernel) {
    int axis = blocker->width_axis;
    int64_t done = add_parts(blocker, out, kernel, axis, 0, blocker->block_width, add_panels);
    int64_t in_panels = (kernel->dims[axis] - done) / blocker->panel_width * blocker->panel_width;
    if (blocker->packs) done = add_parts(blocker, out, kernel, axis, done, in_panels, add_panels);
    add_parts(blocker, out, kernel, axis, done, kernel->dims[axis] - done, add_panels);
}

/* Each block of the depth adds to the totals, and what the kernel does with those comes last. */
static void add_depths(const CacheBlocker *blocker, Block *out, const Kernel *kernel,
                       AddPart *add) {
    Context *cx = blocker->cx;
    Accumulation steps =
        split_accumulation(cx, blocker->code, kernel, blocker->width_axis, blocker->at);
    if (steps.clear) PUSH(cx, *out, kernel_statement(cx, steps.clear, blocker->at));
    int axis = blocker->depth_axis;
    int64_t done = add_parts(blocker, out, steps.adding, axis, 0, blocker->block_depth, add);
    add_parts(blocker, out, steps.adding, axis, done, kernel->dims[axis] - done, add);
    if (steps.finish) PUSH(cx, *out, kernel_statement(cx, steps.finish, blocker->at));
}

/* For about that many blocks, and without a remainder if possible, since one doubles the code. */
static int64_t block_length(int64_t length, int64_t blocks) {
    enum { MOST_TRIES = 64 };
    if (blocks <= 1) return length;
    for (int64_t away = 0; 3 * away <= blocks && away < MOST_TRIES; away++) {
        if (length % (blocks - away) == 0) return length / (blocks - away);
        if (length % (blocks + away) == 0) return length / (blocks + away);
    }
    return (length + blocks - 1) / blocks;
}

/* Of an operand that is read where it lies, or 0 if it is better packed. */
static int64_t rows_in_a_slab(int64_t row_bytes, double sweeps, const Target *target) {
    /* Rows of whole pages, or half ones, fall in the same sets of the cache. */
    int crowding = row_bytes % PAGE_BYTES == 0 ? 4 : row_bytes % (PAGE_BYTES / 2) == 0 ? 2 : 1;
    if (sweeps * crowding > MOST_SWEEPS_OF_A_SLAB) return 0;
    if (row_bytes <= PAGE_BYTES / 2) return larger(NEAR_BLOCK_BYTES / row_bytes, SLAB_PAGES);
    /* A tile of whole lines that holds every sweep already reads each line once. */
    if (sweeps < LEAST_SWEEPS_TO_COPY && target->vector_bytes >= CACHE_LINE) return 0;
    return larger(SLAB_PAGES * (int64_t)PAGE_BYTES / row_bytes, SLAB_PAGES);
}

static bool plan_slabs(CacheBlocker *blocker, const Kernel *kernel, const KernelExpr *swept,
                       const Target *target) {
    const int64_t *steps = swept->access->flat.steps;
    int64_t element = dtypes[swept->dtype].bytes, room = target->cache_bytes;
    int64_t length = kernel->dims[blocker->depth_axis];
    double sweeps = point_count(kernel, ~swept->varies);
    int64_t rows = rows_in_a_slab(llabs(steps[blocker->depth_axis]) * element, sweeps, target);
    if (!rows || steps[blocker->width_axis] != 1 ||
        point_count(kernel, kernel->combined) > (double)length)
        return false;
    if (length <= rows || length / rows > MOST_BLOCKS_OF_A_SUM) return false;
    blocker->block_depth = block_length(length, (length + rows - 1) / rows);
    /* The totals share the cache with the slab. */
    int64_t panel_bytes = (blocker->block_depth + (int64_t)sweeps) * blocker->panel_width * element;
    int64_t width = kernel->dims[blocker->width_axis];
    int64_t panels = (width + blocker->panel_width - 1) / blocker->panel_width;
    blocker->block_width =
        block_length(panels, (panels * panel_bytes + room - 1) / room) * blocker->panel_width;
    return true;
}

static void plan_packed_blocks(CacheBlocker *blocker, const Kernel *kernel, const KernelExpr *swept,
                               const Target *target) {
    int room = target->cache_bytes;
    int64_t usual = target->spends_memory ? BLOCK_DEPTH : FRUGAL_BLOCK_DEPTH;
    double depth = point_count(kernel, kernel->combined);
    int64_t length = kernel->dims[blocker->depth_axis];
    blocker->packs = true;
    blocker->block_depth = block_length(length, ((int64_t)depth + usual / 2) / usual);
    double panel_bytes =
        depth / (double)length *
        (double)(blocker->block_depth * blocker->panel_width * dtypes[swept->dtype].bytes);
    blocker->block_width = blocker->panel_width * (1 + (int64_t)(room / 2.0 / (panel_bytes + 1)));
}

/* Whether each lane of a vector goes to another row, and those rows share a few sets of the cache.
 */
static bool stores_across_aliasing_rows(const Kernel *kernel, int vector_axis) {
    FOR_EACH(store, kernel->stores) {
        int64_t step = llabs(store.access->flat.steps[vector_axis]);
        if (rows_alias(step * dtypes[store.value->dtype].bytes, kernel->dims[vector_axis]) &&
            !store.may_repeat && !store.access->gathers)
            return true;
    }
    return false;
}

static bool is_worth_copying(const Kernel *kernel, const KernelExpr *swept) {
    return point_count(kernel, ~swept->varies) >= LEAST_SWEEPS_TO_COPY;
}

/* Adds nothing if the swept operand fits the cache as it is. */
static void add_blocks(CacheBlocker blocker, Block *out, Kernel *kernel, const Target *target) {
    const KernelExpr *swept = swept_operand(kernel, blocker.width_axis);
    int64_t element = dtypes[swept->dtype].bytes;
    double depth = point_count(kernel, kernel->combined);
    /* Packing pays from half the cache on, where RAM allows. An operand that must be packed anyway
     * shares that half with its copy. */
    double room = target->spends_memory ? target->cache_bytes / 2.0 : target->cache_bytes;
    if (wants_packing(kernel, swept, blocker.width_axis)) room = target->cache_bytes / 4.0;
    if (depth * (double)(kernel->dims[blocker.width_axis] * element) <= room) return;
    if (!plan_slabs(&blocker, kernel, swept, target)) {
        if (!is_worth_copying(kernel, swept)) return;
        plan_packed_blocks(&blocker, kernel, swept, target);
    }
    if (blocker.block_depth < kernel->dims[blocker.depth_axis]) {
        add_depths(&blocker, out, kernel, add_widths);
        return;
    }
    store_in_parts(kernel);
    add_widths(&blocker, out, kernel);
}

/* The totals go to a buffer of their own, which is then transposed a square at a time. */
static void transpose_afterwards(CacheBlocker blocker, Block *out, const Kernel *kernel,
                                 const Target *target) {
    Context *cx = blocker.cx;
    Accumulation steps = accumulate_apart(cx, blocker.code, kernel, blocker.width_axis, blocker.at);
    Store *totals = &LAST(steps.adding->stores);
    totals->adds = false;
    totals->use = USE_DEFINE;
    pad_to_vectors(totals->access->buffer, target);
    flatten_accesses(cx, steps.adding);
    add_blocks(blocker, out, steps.adding, target);
    if (!out->count) add_panels(&blocker, out, steps.adding);
    PUSH(cx, *out, kernel_statement(cx, steps.finish, blocker.at));
}

/* For vectors along the sum. Adds nothing if the rows are short enough. */
static void add_blocks_of_rows(CacheBlocker blocker, Block *out, const Kernel *kernel, int lanes,
                               const Target *target) {
    int64_t blocks = blocks_of_a_sum(kernel, blocker.width_axis, target);
    if (blocks == 1) return;
    int64_t vectors = (kernel->dims[blocker.depth_axis] + lanes - 1) / lanes;
    blocker.block_depth = block_length(vectors, blocks) * lanes;
    add_depths(&blocker, out, kernel, add_panels);
}

Block block_for_cache(Context *cx, LoopCode *code, const Statement *statement,
                      const Target *target) {
    Kernel *kernel = statement->kernel;
    Block out = {0};
    if (!multiplies_loads(kernel) || kernel->block_axis || kernel->rank >= MAX_RANK - 1) return out;
    VectorChoice vectors = choose_vectors(kernel, target);
    if (!target->cache_bytes || vectors.axis == NO_AXIS || !can_run_in_blocks(kernel)) return out;
    CacheBlocker blocker = {cx,
                            code,
                            statement->at,
                            longest_axis(kernel, kernel->combined),
                            vectors.axis,
                            .panel_width = (int64_t)vectors.lanes *
                                           (target->registers / REGISTERS_FOR_EACH_PANEL_VECTOR)};
    const KernelExpr *swept = swept_operand(kernel, vectors.axis);
    if (!swept)
        add_blocks_of_rows(blocker, &out, kernel, vectors.lanes, target);
    else if (target->spends_memory && is_worth_copying(kernel, swept) &&
             stores_across_aliasing_rows(kernel, vectors.axis))
        transpose_afterwards(blocker, &out, kernel, target);
    else if (is_worth_copying(kernel, swept) ||
             (target->spends_memory && point_count(kernel, ~swept->varies) > 1))
        add_blocks(blocker, &out, kernel, target);
    return out;
}
