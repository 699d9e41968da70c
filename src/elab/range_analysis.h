/* Bounds on integer nodes, under the conditions of the enclosing `if`s. They let an index that
 * depends on loop counters be checked at compile time, however many trips there are. */
#ifndef GRADC_ELAB_RANGE_ANALYSIS_H
#define GRADC_ELAB_RANGE_ANALYSIS_H

#include "graph/graph.h"

typedef struct {
    int64_t least, greatest;
} IntRange;

#define ANY_INTEGER ((IntRange){INT64_MIN, INT64_MAX})

typedef struct Fact Fact;

/* That the scalar `condition` is as `holds` says. */
typedef struct Guard {
    const struct Guard *outer;
    Node *condition;
    bool holds;
    const Fact *facts; /* those of the outer guards too */
} Guard;

const Guard *add_guard(Context *cx, const Guard *outer, Node *condition, bool holds);

/* Of every element of an integer or bool node. It takes bounded time, but for large constants. */
IntRange range_of(const Guard *guards, const Node *node);

/* By id: what each counter and carry may hold within its loop, and each carry after it. */
typedef struct {
    IntRange *during, *after;
} LoopRanges;

IntRange range_given(const LoopRanges *loops, const Node *node);

/* Of `a op b` in exact arithmetic; ANY_INTEGER if that might overflow. A unary op ignores `b`. */
IntRange combine_ranges(Op op, IntRange a, IntRange b);

/* Whether a - b is always the same, as it is for `i + 3` and `i`. */
bool constant_difference(const Node *a, const Node *b, int64_t *difference);

/* The length of range(0, distance, step). */
static inline int64_t steps_within(int64_t distance, int64_t step) {
    if (distance == 0 || step == 0 || (distance < 0) != (step < 0)) return 0;
    if (distance == INT64_MIN) distance++;
    return (distance - (step > 0 ? 1 : -1)) / step + 1;
}

static inline bool lies_within(IntRange range, int64_t least, int64_t greatest) {
    return range.least >= least && range.greatest <= greatest;
}

static inline bool fits_in(IntRange range, DType dtype) {
    return lies_within(range, dtypes[dtype].least, dtypes[dtype].greatest);
}

static inline bool is_unbounded(IntRange range) {
    return range.least == INT64_MIN && range.greatest == INT64_MAX;
}

static inline IntRange range_union(IntRange a, IntRange b) {
    return (IntRange){a.least < b.least ? a.least : b.least,
                      a.greatest > b.greatest ? a.greatest : b.greatest};
}

#endif
