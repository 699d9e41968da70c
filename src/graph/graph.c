#include "graph/graph.h"

#include <stdlib.h>

Graph *new_graph(Context *cx) {
    Graph *graph = NEW(cx, Graph);
    graph->memory = open_scratch(cx);
    graph->root = NEW(graph->memory, Region);
    graph->root->is_open = true;
    return graph;
}

void discard_graph(Graph *graph) {
    close_scratch(graph->memory);
    *graph = (Graph){0};
}

Graph *supersede(Graph *graph, Graph *result) {
    if (result != graph) discard_graph(graph);
    return result;
}

static int compare_ids(const void *a, const void *b) {
    return (*(Node *const *)a)->id - (*(Node *const *)b)->id;
}

void sort_oldest_first(Nodes nodes) {
    if (nodes.count) qsort(nodes.items, (size_t)nodes.count, sizeof(Node *), compare_ids);
}

bool region_contains(const Region *outer, const Region *inner) {
    while (inner->depth > outer->depth) inner = inner->parent;
    return inner == outer;
}

static bool holds(const Region *region, Op op, unsigned traits) {
    FOR_EACH(node, region->nodes) {
        if (node->op == op || has_trait(node->op, traits)) return true;
        for (int i = 0; i < region_count(node); i++)
            if (holds(node->regions[i], op, traits)) return true;
    }
    return false;
}

bool holds_op(const Region *region, Op op) {
    return holds(region, op, 0);
}

bool holds_trait(const Region *region, unsigned traits) {
    return holds(region, OP_COUNT, traits);
}

bool holds_node(const Region *region, bool (*passes)(const Node *node)) {
    FOR_EACH(node, region->nodes) {
        if (passes(node)) return true;
        for (int i = 0; i < region_count(node); i++)
            if (holds_node(node->regions[i], passes)) return true;
    }
    return false;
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

int *tally_uses(Context *cx, const Graph *graph) {
    int *uses = NEW_ARRAY(cx, int, graph->node_count);
    Context *scratch = open_scratch(cx);
    Nodes live = {0};
    collect_checks(scratch, graph->root, &live);
    FOR_EACH(root, live) uses[root->id]++;
    FOR_EACH(output, graph->outputs)
        if (!uses[output->id]++) PUSH(scratch, live, output);
    FOR_EACH(node, live)
        for (int i = 0; i < node->operand_count; i++)
            if (!uses[node->operands[i]->id]++) PUSH(scratch, live, node->operands[i]);
    close_scratch(scratch);
    return uses;
}

bool *find_live_nodes(Context *cx, const Graph *graph) {
    const int *uses = tally_uses(cx, graph);
    bool *live = NEW_ARRAY(cx, bool, graph->node_count);
    for (int id = 0; id < graph->node_count; id++) live[id] = uses[id];
    return live;
}

static void list_exits(Context *cx, const Region *region, const int *uses, Map *exits) {
    FOR_EACH(node, region->nodes) {
        if (!uses[node->id]) continue;
        if (is_owner(node->op) || node->op == OP_CALL) map_put(cx, exits, node, NEW(cx, Nodes));
        for (int i = 0; i < region_count(node); i++) list_exits(cx, node->regions[i], uses, exits);
        if (!is_exit(node->op)) continue;
        Nodes *list = map_get(exits, node->operands[0]);
        PUSH(cx, *list, node);
    }
}

Map find_exits(Context *cx, const Graph *graph) {
    Map exits = {0};
    list_exits(cx, graph->root, tally_uses(cx, graph), &exits);
    return exits;
}

Nodes exits_of(const Map *exits, const Node *owner) {
    const Nodes *list = map_get(exits, owner);
    return list ? *list : (Nodes){0};
}
