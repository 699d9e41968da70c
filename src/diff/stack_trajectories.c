#include "diff/stack_trajectories.h"

#include "graph/copy.h"

static bool writes_each_row(const Node *put, const Region *body) {
    if (body->loop.is_dynamic || put->op != OP_PUT || put->operand_count != 3 ||
        put->operands[2] != body->counter)
        return false;
    Type row = view_type(put);
    if (row.rank != put->type.rank - 1 || !put->map[0].index_operand ||
        put->type.dims[0] != body->loop.trips)
        return false;
    for (int axis = 0; axis <= row.rank; axis++) {
        if (put->map[axis].offset || (axis && row.dims[axis - 1] != put->type.dims[axis]))
            return false;
        for (int j = 0; j < row.rank; j++)
            if (put->map[axis].steps[j] != (axis == j + 1 && row.dims[j] > 1)) return false;
    }
    return true;
}

/* By id. */
static void count_uses(const Region *region, const bool *live, int *uses) {
    FOR_EACH(carry, region->carries)
        for (int i = 0; i < 2; i++) uses[carry->operands[i]->id] += live[carry->id];
    FOR_EACH(node, region->nodes) {
        if (!live[node->id]) continue;
        for (int i = 0; i < node->operand_count; i++) uses[node->operands[i]->id]++;
        for (int i = 0; i < region_count(node); i++) count_uses(node->regions[i], live, uses);
    }
}

/* The carry is used by just its PUT and its FINAL. A variable that a derivative is taken by never
 * matches, since its next value is a BIND. */
static bool is_trajectory(const Node *node, const int *uses) {
    if (node->op != OP_FINAL) return false;
    const Node *carry = node->operands[1];
    const Node *next = carry->operands[1];
    return writes_each_row(next, carry->region) && next->operands[0] == carry &&
           uses[carry->id] == 2 && uses[next->id] == 1;
}

static bool has_trajectory(const Region *region, const int *uses) {
    FOR_EACH(node, region->nodes) {
        if (is_trajectory(node, uses)) return true;
        for (int i = 0; i < region_count(node); i++)
            if (has_trajectory(node->regions[i], uses)) return true;
    }
    return false;
}

static Node *stack_if_trajectory(Copier *copier, Node *node) {
    if (!is_trajectory(node, copier->state)) return copy_node(copier, node);
    const Node *put = node->operands[1]->operands[1];
    return build_stack(copier->b, copy_of(copier, node->operands[0]),
                       copy_of(copier, put->operands[1]));
}

const Graph *stack_trajectories(Context *cx, const Graph *graph) {
    int *uses = NEW_ARRAY(cx, int, graph->node_count);
    count_uses(graph->root, find_live_nodes(cx, graph), uses);
    return has_trajectory(graph->root, uses) ? copy_graph(cx, graph, stack_if_trajectory, uses)
                                             : graph;
}
