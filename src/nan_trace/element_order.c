#include "nan_trace/element_order.h"

#include <math.h>

Type ticking_type(const Node *node) {
    return node->op == OP_PUT_ADD ? node->operands[1]->type : node->type;
}

static double whole_length(const ElementOrder *element_order, const Node *node) {
    double trips = node->op == OP_LOOP ? (double)node->regions[0]->loop.trips : 1;
    return trips * element_order->lengths[node->id];
}

/* Both arms of a branch share its ticks, one after the other. Returns where the nodes end. */
static double lay_out(ElementOrder *element_order, Nodes nodes, double now) {
    FOR_EACH(node, nodes) {
        double length = is_owner(node->op) || node->op == OP_PUT
                            ? 0
                            : (double)element_count(ticking_type(node));
        for (int r = 0; r < region_count(node); r++)
            length = lay_out(element_order, node->regions[r]->nodes, length);
        element_order->starts[node->id] = now;
        element_order->lengths[node->id] = length;
        now += whole_length(element_order, node);
    }
    return now;
}

ElementOrder new_element_order(Context *cx, const Graph *graph) {
    ElementOrder element_order = {graph, NEW_ARRAY(cx, double, graph->node_count),
                                  NEW_ARRAY(cx, double, graph->node_count), 0};
    element_order.total =
        lay_out(&element_order, graph->root->nodes, lay_out(&element_order, graph->inputs, 0));
    return element_order;
}

static const Node *running_node(const ElementOrder *element_order, Nodes nodes, double tick) {
    FOR_EACH(node, nodes) {
        double elapsed = tick - element_order->starts[node->id];
        if (elapsed >= 0 && elapsed < whole_length(element_order, node)) return node;
    }
    return NULL;
}

ExecutionPoint point_at(Context *cx, const ElementOrder *element_order, double tick) {
    ExecutionPoint point = {0};
    const Node *node = running_node(element_order, element_order->graph->inputs, tick);
    if (!node) node = running_node(element_order, element_order->graph->root->nodes, tick);
    for (;;) {
        REQUIRE(cx, node != NULL);
        tick -= element_order->starts[node->id];
        if (!is_owner(node->op)) break;

        const Node *owner = node;
        const Region *first = owner->regions[0];
        if (owner->op == OP_LOOP) {
            int64_t trip = (int64_t)tick / (int64_t)element_order->lengths[owner->id];
            PUSH(cx, point.counters, first->loop.reversed ? first->loop.trips - 1 - trip : trip);
            tick = fmod(tick, element_order->lengths[owner->id]);
        }
        node = running_node(element_order, first->nodes, tick);
        if (!node && owner->op == OP_BRANCH)
            node = running_node(element_order, owner->regions[1]->nodes, tick);
    }
    point.node = node;
    point.element = (int64_t)tick;
    return point;
}
