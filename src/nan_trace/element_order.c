#include "nan_trace/element_order.h"

#include "graph/instrument.h"

#include <math.h>

typedef struct {
    Nodes loops;
    Reading most;
} TripCounter;

static void find_dynamic_loops(Context *cx, const Region *region, Nodes *loops) {
    FOR_EACH(node, region->nodes) {
        if (node->op == OP_LOOP && node->regions[0]->loop.is_dynamic) PUSH(cx, *loops, node);
        for (int r = 0; r < region_count(node); r++)
            find_dynamic_loops(cx, node->regions[r], loops);
    }
}

static Node *count_node(Copier *copier, Node *node) {
    TripCounter *counter = copier->state;
    Builder *b = copier->b;
    if (!is_owner(node->op)) return copy_node(copier, node);
    Node *copy = copy_owner_with(copier, node, &counter->most);
    FOR_EACH_INDEXED(i, loop, counter->loops) {
        if (loop != node) continue;
        Node *most = counter->most.value;
        View view = item_view(most->type, build_index(b, i));
        Node *trips =
            build_binary(b, OP_MAXIMUM, build_take(b, most, &view), build_trip_count(b, copy));
        counter->most.value = build_put(b, OP_PUT, most, trips, &view);
    }
    return copy;
}

Graph *count_trips_made(Context *cx, const Graph *graph, Nodes *loops) {
    find_dynamic_loops(cx, graph->root, loops);
    TripCounter counter = {.loops = *loops};
    Copier copier = begin_copy(cx, graph, graph->inputs.count, count_node, &counter);
    counter.most.value = build_full(copier.b, tensor_type(cx, I32, 1, &(int64_t){loops->count}), 0);
    copy_region(&copier, graph->root);
    PUSH(cx, copier.b->graph->outputs, counter.most.value);
    return copier.b->graph;
}

Type ticking_type(const Node *node) {
    return node->op == OP_PUT_ADD ? node->operands[1]->type : node->type;
}

static double whole_length(const ElementOrder *element_order, const Node *node) {
    double trips = node->op == OP_LOOP ? element_order->trips[node->id] : 1;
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
        if (node->op == OP_LOOP && !node->regions[0]->loop.is_dynamic)
            element_order->trips[node->id] = (double)node->regions[0]->loop.trips;
        element_order->starts[node->id] = now;
        element_order->lengths[node->id] = length;
        now += whole_length(element_order, node);
    }
    return now;
}

ElementOrder new_element_order(Context *cx, const Graph *graph, Nodes loops, const int32_t *trips) {
    ElementOrder element_order = {graph, NEW_ARRAY(cx, double, graph->node_count),
                                  NEW_ARRAY(cx, double, graph->node_count),
                                  NEW_ARRAY(cx, double, graph->node_count), 0};
    FOR_EACH_INDEXED(i, loop, loops) element_order.trips[loop->id] = trips[i];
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
            int64_t last = (int64_t)element_order->trips[owner->id] - 1;
            PUSH(cx, point.counters, first->loop.reversed ? last - trip : trip);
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
