/* A loop that only fills in `xs[t]` is making a STACK. As one, its cotangent is just read; as a
 * carry, it would be copied so that each row could be cleared. */
#ifndef GRADC_DIFF_STACK_TRAJECTORIES_H
#define GRADC_DIFF_STACK_TRAJECTORIES_H

#include "graph/graph.h"

const Graph *stack_trajectories(Context *cx, const Graph *graph);

#endif
