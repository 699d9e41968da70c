/* The order of the graph's optimisation passes. */
#include "graph/masks.h"
#include "opt/batch_plan.h"
#include "opt/opt.h"

static bool is_jacobian_loop(const Node *node) {
    return node->op == OP_LOOP && node->regions[0]->loop.is_basis;
}

static bool is_counted_loop(const Node *node) {
    return node->op == OP_LOOP && (node->regions[0]->loop.count || node->regions[0]->loop.rows);
}

Graph *optimise(Context *cx, const Graph *source, const Target *target) {
    Graph *graph = rewrite_algebra(cx, source, target, false);
    graph = supersede(graph, scalarise(cx, graph, target, false));
    graph = supersede(graph, drop_needless_masks(cx, graph));
    if (holds_node(graph->root, is_jacobian_loop) || has_tensors_in_lanes(cx, graph, target)) {
        graph = supersede(graph, regroup_tangents(cx, graph));
        graph = supersede(graph, scalarise(cx, graph, target, true));
        graph = supersede(graph, drop_needless_masks(cx, graph));
    }
    graph = supersede(graph, merge_loops(cx, graph));
    graph = supersede(graph, speculate_on_masks(cx, graph, target));
    graph = supersede(graph, preaccumulate(cx, graph, target));
    /* Batching trades memory for vectors and tiles, and narrowing does the reverse. */
    if (target->saves_memory)
        graph = supersede(graph, narrow_positions(cx, graph));
    else if (holds_op(graph->root, OP_LOOP))
        graph = supersede(graph, batch_loops(cx, graph, target));
    graph = supersede(graph, skip_pooled_zeros(cx, graph, target));
    graph = supersede(graph, rewrite_algebra(cx, graph, target, true));
    graph = supersede(graph, cut_stencils(cx, graph, target));
    graph = supersede(graph, pack_rows(cx, graph, target));
    return holds_node(graph->root, is_counted_loop) ? supersede(graph, compensate_sums(cx, graph))
                                                    : graph;
}
