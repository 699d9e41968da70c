#include "nan_trace/element_order.h"

#include <math.h>

Type ticking_type(const Node *node) {
    return node->op == OP_PUT_ADD ? node->operands[1]->type : node->type;
}

static double whole_length(const Clock *clock, const Node *node) {
    double trips = node->op == OP_LOOP ? (double)node->regions[0]->trips : 1;
    return trips * clock->lengths[node->id];
}

/* Both arms of a branch share its ticks, one after the other. Returns where the nodes end. */
static double lay_out(Clock *clock, Nodes nodes, double now) {
    FOR_EACH(node, nodes) {
        double length = is_owner(node->op) || node->op == OP_PUT
                            ? 0
                            : (double)element_count(ticking_type(node));
        for (int r = 0; r < region_count(node); r++)
            length = lay_out(clock, node->regions[r]->nodes, length);
        clock->starts[node->id] = now;
        clock->lengths[node->id] = length;
        now += whole_length(clock, node);
    }
    return now;
}

Clock new_clock(Context *cx, const Graph *graph) {
    Clock clock = {graph, NEW_ARRAY(cx, double, graph->node_count),
                   NEW_ARRAY(cx, double, graph->node_count), 0};
    clock.total = lay_out(&clock, graph->root->nodes, lay_out(&clock, graph->inputs, 0));
    return clock;
}

static const Node *running_node(const Clock *clock, Nodes nodes, double tick) {
    FOR_EACH(node, nodes) {
        double elapsed = tick - clock->starts[node->id];
        if (elapsed >= 0 && elapsed < whole_length(clock, node)) return node;
    }
    return NULL;
}

ExecutionPoint moment_at(Context *cx, const Clock *clock, double tick) {
    ExecutionPoint moment = {0};
    const Node *node = running_node(clock, clock->graph->inputs, tick);
    if (!node) node = running_node(clock, clock->graph->root->nodes, tick);
    for (;;) {
        REQUIRE(cx, node != NULL);
        tick -= clock->starts[node->id];
        if (!is_owner(node->op)) break;

        const Node *owner = node;
        const Region *first = owner->regions[0];
        if (owner->op == OP_LOOP) {
            int64_t trip = (int64_t)tick / (int64_t)clock->lengths[owner->id];
            PUSH(cx, moment.counters, first->reversed ? first->trips - 1 - trip : trip);
            tick = fmod(tick, clock->lengths[owner->id]);
        }
        node = running_node(clock, first->nodes, tick);
        if (!node && owner->op == OP_BRANCH)
            node = running_node(clock, owner->regions[1]->nodes, tick);
    }
    moment.node = node;
    moment.element = (int64_t)tick;
    return moment;
}
