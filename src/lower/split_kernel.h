/* Splits a kernel's iteration space along one axis, for cache blocking and strip mining. */
#ifndef GRADC_LOWER_SPLIT_KERNEL_H
#define GRADC_LOWER_SPLIT_KERNEL_H

#include "loops/loop_code.h"

/* A copy over `length` points of the axis, from `start + counter * length`. `counter` may be NULL.
 */
Kernel *slice_kernel(Context *cx, const Kernel *whole, int axis, int64_t start, int64_t length,
                     Buffer *counter);

/* Its counter has that name. */
Statement *new_loop_of_parts(Context *cx, LoopCode *code, int64_t trips, const char *name, Span at);

/* Equal parts of a kernel, side by side along one axis. */
typedef struct {
    Kernel *kernel;  /* one of them; NULL if none fits */
    Block *block;    /* where its statements go: the body of their loop, if they are several */
    Buffer *counter; /* of that loop, or NULL */
    int64_t end;
} KernelParts;

/* As many of that length as fit from `start` on. Their loop, if they need one, is added to `out`.
 */
KernelParts split_in_parts(Context *cx, LoopCode *code, Block *out, const Kernel *kernel, int axis,
                           int64_t start, int64_t length, Span at);

/* Whether its results are the same in whatever order its parts run. */
bool can_run_in_blocks(const Kernel *kernel);

/* For a kernel that is sliced: what it defined, it now only helps to fill. */
void store_in_parts(Kernel *kernel);

/* Tells the loop which buffers its trips fill between them. */
void note_fills(Context *cx, Statement *loop, const Kernel *kernel);

/* A kernel that sums, recast so that `adding` can be cut along a summed axis. */
typedef struct {
    Kernel *clear; /* or NULL, if the kernel added to its result already */
    Kernel *adding;
    Kernel *finish; /* or NULL, if the totals are the result */
} Accumulation;

Accumulation split_accumulation(Context *cx, LoopCode *code, const Kernel *kernel, int vector_axis,
                                Span at);

/* The same, but the totals always have a buffer of their own. */
Accumulation accumulate_apart(Context *cx, LoopCode *code, const Kernel *kernel, int vector_axis,
                              Span at);

#endif
