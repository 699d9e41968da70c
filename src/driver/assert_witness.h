/* Finds the value that a failed `assert` was written to show, which generated code does not keep.
 */
#ifndef GRADC_DRIVER_ASSERT_WITNESS_H
#define GRADC_DRIVER_ASSERT_WITNESS_H

#include "graph/graph.h"

enum { WITNESS_IS_FOUND, WITNESS_VALUE, WITNESS_FACTS };

typedef struct {
    Graph *graph;          /* has the same inputs, and gives one f64[WITNESS_FACTS] */
    const Node *assertion; /* one of those that it watches; NULL if none shows a value */
} WitnessProbe;

/* Watches for the first failure of the asserts at `at` with that message. */
WitnessProbe probe_witness(Context *cx, const Graph *graph, Span at, const char *message);

#endif
