/* Finds the value of an index that was out of range, which generated code does not keep. */
#ifndef GRADC_DRIVER_STRAY_INDEX_H
#define GRADC_DRIVER_STRAY_INDEX_H

#include "graph/graph.h"

/* What is known of the first stray index. */
enum {
    STRAY_CHECK,   /* 1 + the id of the check that it fails, or 0 if there is none */
    STRAY_VALUE,   /* as it was written if wraps_around, and otherwise as it was checked */
    STRAY_ELEMENT, /* its place in a tensor of indices */
    STRAY_FACTS
};

typedef struct {
    Graph *graph; /* has the same inputs, and gives one i64[STRAY_FACTS] */
    Nodes checks; /* those of the original that it watches */
} IndexProbe;

/* Watches the index checks at `at` in a differentiated graph. */
IndexProbe probe_indices(Context *cx, const Graph *graph, Span at);

/* Whether the check is plainly of an index that may count from the end. */
bool wraps_around(const Node *check);

#endif
