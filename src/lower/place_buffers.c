/* Places buffers in the workspace: largest first, each at the lowest offset that is free for its
 * whole lifetime. There is an array for each element type, so no two types ever alias,
 * except for bytes, which C lets alias anything. */
#include "base/limits.h"
#include "base/text.h"
#include "lower/occupancy.h"
#include "lower/passes.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FEWEST_BYTES_TO_REALIGN = 2048 };

typedef struct {
    Buffer *buffer;
    Interval life;
    int64_t size; /* in elements of its array */
} Allocation;

static int largest_first(const void *a, const void *b) {
    const Allocation *p = a;
    const Allocation *q = b;
    int64_t difference = buffer_bytes(q->buffer) - buffer_bytes(p->buffer);
    return difference ? (difference > 0) - (difference < 0) : p->buffer->id - q->buffer->id;
}

/* In elements: a vector never straddles two cache lines if the workspace starts on one. */
static int64_t alignment_of(const Buffer *buffer, const Target *target) {
    int64_t bytes =
        target->cache_bytes && target->vector_bytes && buffer_bytes(buffer) >= target->vector_bytes
            ? CACHE_LINE
            : 1;
    int64_t element = dtypes[buffer->array].bytes;
    return (bytes + element - 1) / element;
}

/* Two lives overlap only if both hold a moment at which one begins, so time need count only those.
 * Returns how many there are. */
static int count_time_in_starts(Context *cx, Allocation *allocations, int count, int moments) {
    int *starts_until = NEW_ARRAY(cx, int, moments);
    for (int i = 0; i < count; i++) starts_until[allocations[i].life.first] = 1;
    for (int moment = 1; moment < moments; moment++)
        starts_until[moment] += starts_until[moment - 1];
    for (int i = 0; i < count; i++) {
        Interval *life = &allocations[i].life;
        *life = (Interval){starts_until[life->first] - 1, starts_until[life->last] - 1};
    }
    return starts_until[moments - 1];
}

/* To save RAM, tensors of bytes go in the array of the largest buffer of a wider type. */
static void choose_arrays(Allocation *allocations, int count, const Target *target) {
    DType shared = I8;
    for (int i = count - 1; i >= 0; i--)
        if (dtypes[allocations[i].buffer->type.dtype].bytes > 1)
            shared = allocations[i].buffer->type.dtype;
    for (int i = 0; i < count; i++) {
        Buffer *buffer = allocations[i].buffer;
        bool shares =
            target->saves_memory && buffer->type.rank && dtypes[buffer->type.dtype].bytes == 1;
        buffer->array = shares ? shared : buffer->type.dtype;
        int64_t element = dtypes[buffer->array].bytes;
        allocations[i].size = (buffer_bytes(buffer) + element - 1) / element;
    }
}

/* With its padding, so that the next free offset is aligned too. */
static void occupy_aligned(Occupancy *occupancy, Allocation allocation, int64_t alignment) {
    occupy(occupancy, allocation.life, allocation.buffer->offset,
           (allocation.size + alignment - 1) / alignment * alignment);
}

static void lay_out_array(Context *cx, Plan *plan, const Allocation *allocations, int count,
                          int times, DType dtype, const Target *target) {
    Occupancy occupancy = {0};
    int64_t alignment = 1;
    for (int i = 0; i < count; i++) {
        Allocation allocation = allocations[i];
        if (allocation.buffer->array != dtype) continue;
        /* The small buffers come last, and may use the padding of the others. */
        if (!occupancy.nodes || alignment != alignment_of(allocation.buffer, target)) {
            alignment = alignment_of(allocation.buffer, target);
            occupancy = new_occupancy(cx, times);
            for (int placed = 0; placed < i; placed++)
                if (allocations[placed].buffer->array == dtype)
                    occupy_aligned(&occupancy, allocations[placed], alignment);
        }
        allocation.buffer->offset =
            lowest_free_offset(&occupancy, allocation.life, allocation.size);
        occupy_aligned(&occupancy, allocation, alignment);
        int64_t end = allocation.buffer->offset + allocation.size;
        if (end > plan->workspace_elements[dtype]) plan->workspace_elements[dtype] = end;
    }
    int element = dtypes[dtype].bytes;
    plan->is_realigned[dtype] =
        target->spends_memory && !plan->is_callee && element >= 4 &&
        plan->workspace_elements[dtype] * element >= FEWEST_BYTES_TO_REALIGN;
    if (plan->is_realigned[dtype]) plan->workspace_elements[dtype] += CACHE_LINE / element;
}

static int64_t struct_bytes(const Plan *plan) {
    int64_t bytes = 0;
    int64_t widest = 1;
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        bytes += plan->workspace_elements[dtype] * dtypes[dtype].bytes;
        if (plan->workspace_elements[dtype] && dtypes[dtype].bytes > widest)
            widest = dtypes[dtype].bytes;
    }
    return bytes ? (bytes + widest - 1) / widest * widest : 1;
}

static void check_limits(Context *cx, const Plan *plan) {
    bool fits = plan->workspace_bytes <= LIMIT_WORKSPACE_BYTES;
    if (fits || !plan->buffers.count) return;
    BufferCost largest = plan->buffers.items[0];
    fail_at(cx, largest.at,
            "the workspace needs %" PRId64 " bytes, past the limit of %" PRId64
            "\nnote: its largest buffer, %s, is made here",
            plan->workspace_bytes, LIMIT_WORKSPACE_BYTES, type_text(cx, largest.type));
}

void place_buffers(Context *cx, Plan *plan, const Target *target) {
    const LoopCode *code = plan->code;
    Context *scratch = open_scratch(cx);
    Lifetimes lifetimes = find_lifetimes(scratch, code);
    Allocation *allocations = NEW_ARRAY(scratch, Allocation, code->buffers.count);
    int count = 0;
    FOR_EACH(buffer, code->buffers) {
        Lifetime life = lifetimes.of[buffer->id];
        if (!life.count || !buffer_bytes(buffer)) continue;
        if (buffer->storage == IN_CONSTANT) plan->constant_bytes += buffer_bytes(buffer);
        if (buffer->storage != IN_WORKSPACE) continue;
        Interval whole = {life.items[0].first, LAST(life).last};
        allocations[count++] = (Allocation){buffer, .life = whole};
    }
    qsort(allocations, (size_t)count, sizeof *allocations, largest_first);
    choose_arrays(allocations, count, target);
    int times = count_time_in_starts(scratch, allocations, count, lifetimes.statements.count);
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        lay_out_array(scratch, plan, allocations, count, times, dtype, target);
    for (int i = 0; i < count; i++) {
        const Buffer *buffer = allocations[i].buffer;
        if (buffer != code->status)
            PUSH(cx, plan->buffers,
                 (BufferCost){buffer->name, buffer->type, buffer_bytes(buffer), buffer->at});
    }
    plan->workspace_bytes = struct_bytes(plan);
    close_scratch(scratch);
    check_limits(cx, plan);
}
