/* Turns a carry that only receives `xs[t] = ...` into a STACK. The cotangent of a STACK is simply
 * read on each trip, where that of a carry would be copied to clear the row. */
#ifndef GRADC_DIFF_STACK_TRAJECTORIES_H
#define GRADC_DIFF_STACK_TRAJECTORIES_H

#include "graph/graph.h"

const Graph *stack_trajectories(Context *cx, const Graph *graph);

#endif
