#include "graph/graph.h"

Graph *new_graph(Context *cx) {
    Graph *graph = NEW(cx, Graph);
    graph->root = NEW(cx, Region);
    graph->root->is_open = true;
    return graph;
}

bool region_contains(const Region *outer, const Region *inner) {
    while (inner->depth > outer->depth) inner = inner->parent;
    return inner == outer;
}

bool is_uniformly(const Node *node, double value) {
    if (node->op != OP_CONSTANT || !node->constant.is_uniform) return false;
    Scalar element = node->constant.elements[0];
    return (is_float(node->type.dtype) ? element.real : (double)element.whole) == value;
}

Scalar constant_element(const Node *constant, int64_t index) {
    return constant->constant.elements[constant->constant.is_uniform ? 0 : index];
}

static void collect_checks(Context *cx, const Region *region, Nodes *roots) {
    int before = roots->count;
    FOR_EACH(node, region->nodes) {
        if (is_check(node->op)) PUSH(cx, *roots, node);
        for (int i = 0; i < region_count(node); i++) collect_checks(cx, node->regions[i], roots);
    }
    if (roots->count > before && region->owner) PUSH(cx, *roots, region->owner);
}

bool *find_live_nodes(Context *cx, const Graph *graph) {
    bool *live = NEW_ARRAY(cx, bool, graph->node_count);
    Nodes pending = {0};
    collect_checks(cx, graph->root, &pending);
    FOR_EACH(output, graph->outputs) PUSH(cx, pending, output);
    while (pending.count) {
        Node *node = POP(pending);
        if (live[node->id]) continue;
        live[node->id] = true;
        for (int i = 0; i < node->operand_count; i++)
            if (!live[node->operands[i]->id]) PUSH(cx, pending, node->operands[i]);
    }
    return live;
}
