/* Splits a gradient's graph between `_forward`, which gets what the results and the checks need,
 * and `_backward`, which gets the rest. A loop or a branch goes to one side whole. */
#include "lower/passes.h"

enum { FORWARD, BACKWARD };

typedef struct {
    Context *cx;
    NodeFacts *facts;
} Partitioner;

/* A node of the root region, with all that it holds. */
typedef struct {
    Nodes members;
    bool has_check;
} RootNodeGroup;

static void gather_unit(const Partitioner *cutter, Node *node, RootNodeGroup *unit) {
    PUSH(cutter->cx, unit->members, node);
    unit->has_check |= is_check(node->op);
    for (int i = 0; i < region_count(node); i++) {
        const Region *region = node->regions[i];
        if (region->counter) PUSH(cutter->cx, unit->members, region->counter);
        FOR_EACH(carry, region->carries)
            if (cutter->facts[carry->id].is_live) PUSH(cutter->cx, unit->members, carry);
        FOR_EACH(inner, region->nodes)
            if (cutter->facts[inner->id].is_live && !is_exit(inner->op))
                gather_unit(cutter, inner, unit);
    }
    FOR_EACH(exit, cutter->facts[node->id].exits) PUSH(cutter->cx, unit->members, exit);
}

static bool uses_any(const RootNodeGroup *unit, const bool *marked) {
    FOR_EACH(member, unit->members)
        for (int i = 0; i < member->operand_count; i++)
            if (marked[member->operands[i]->id]) return true;
    return false;
}

static bool holds_any(const RootNodeGroup *unit, const bool *marked) {
    FOR_EACH(member, unit->members)
        if (marked[member->id]) return true;
    return false;
}

static void cut(const Partitioner *cutter, const Graph *graph, const CallingConvention *boundary) {
    Context *cx = cutter->cx;
    bool *needs_cotangent = NEW_ARRAY(cx, bool, graph->node_count);
    bool *forward_needs = NEW_ARRAY(cx, bool, graph->node_count);
    for (int i = boundary->argument_count; i < graph->inputs.count; i++)
        needs_cotangent[graph->inputs.items[i]->id] = true;
    for (int i = 0; i < boundary->result_count; i++)
        forward_needs[graph->outputs.items[i]->id] = true;

    VECTOR(RootNodeGroup) units = {0};
    FOR_EACH(node, graph->root->nodes) {
        if (!cutter->facts[node->id].is_live || is_exit(node->op)) continue;
        RootNodeGroup unit = {0};
        gather_unit(cutter, node, &unit);
        bool is_late = uses_any(&unit, needs_cotangent);
        FOR_EACH(member, unit.members) needs_cotangent[member->id] = is_late;
        forward_needs[node->id] |= unit.has_check && !is_late;
        PUSH(cx, units, unit);
    }
    while (units.count) {
        RootNodeGroup unit = POP(units);
        bool is_forward = holds_any(&unit, forward_needs);
        FOR_EACH(member, unit.members) {
            REQUIRE(cx, !is_forward || !needs_cotangent[member->id]);
            cutter->facts[member->id].function = is_forward ? FORWARD : BACKWARD;
            for (int i = 0; is_forward && i < member->operand_count; i++)
                forward_needs[member->operands[i]->id] = true;
        }
    }
}

static void list_exits(const Map *exits, const Region *region, NodeFacts *facts) {
    FOR_EACH(node, region->nodes) {
        facts[node->id].exits = exits_of(exits, node);
        for (int i = 0; i < region_count(node); i++) list_exits(exits, node->regions[i], facts);
    }
}

void assign_functions(Context *cx, const Graph *graph, const CallingConvention *boundary,
                      NodeFacts *facts) {
    const bool *live = find_live_nodes(cx, graph);
    for (int id = 0; id < graph->node_count; id++) facts[id].is_live = live[id];
    Partitioner cutter = {cx, facts};
    Map exits = find_exits(cx, graph);
    list_exits(&exits, graph->root, facts);
    if (boundary->has_backward) cut(&cutter, graph, boundary);
}
