/* The order of the graph's optimisation passes. */
#include "graph/masks.h"
#include "opt/opt.h"
#include "opt/passes.h"

static bool has_jacobian(const Region *region) {
    FOR_EACH(node, region->nodes)
        for (int i = 0; i < region_count(node); i++)
            if (has_jacobian(node->regions[i])) return true;
    return region->loop.is_basis;
}

Graph *optimise(Context *cx, const Graph *graph, const Target *target) {
    Graph *optimised = scalarise(cx, rewrite_algebra(cx, graph), target, false);
    optimised = drop_needless_masks(cx, optimised);
    if (has_jacobian(optimised->root)) {
        optimised = scalarise(cx, regroup_tangents(cx, optimised), target, true);
        optimised = drop_needless_masks(cx, optimised);
    }
    /* Batching trades memory for vectors and tiles, and narrowing does the reverse. */
    if (target->saves_memory)
        optimised = narrow_positions(cx, optimised);
    else if (holds_op(optimised->root, OP_LOOP))
        optimised = batch_loops(cx, optimised);
    return rewrite_algebra(cx, speculate_on_masks(cx, optimised, target));
}
