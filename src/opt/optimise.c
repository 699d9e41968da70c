#include "opt/opt.h"
#include "opt/passes.h"

Graph *optimise(Context *cx, const Graph *graph, const Target *target) {
    Graph *optimised = scalarise(cx, rewrite_algebra(cx, graph), target);
    /* Batching trades memory for vectors and tiles. */
    if (!target->saves_memory) optimised = batch_loops(cx, optimised);
    return rewrite_algebra(cx, optimised);
}
