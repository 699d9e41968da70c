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

static void gather_group(const Partitioner *partitioner, Node *node, RootNodeGroup *group) {
    PUSH(partitioner->cx, group->members, node);
    group->has_check |= is_check(node->op);
    for (int i = 0; i < region_count(node); i++) {
        const Region *region = node->regions[i];
        if (region->counter) PUSH(partitioner->cx, group->members, region->counter);
        FOR_EACH(carry, region->carries)
            if (partitioner->facts[carry->id].is_live) PUSH(partitioner->cx, group->members, carry);
        FOR_EACH(inner, region->nodes)
            if (partitioner->facts[inner->id].is_live && !is_exit(inner->op))
                gather_group(partitioner, inner, group);
    }
    FOR_EACH(exit, partitioner->facts[node->id].exits) PUSH(partitioner->cx, group->members, exit);
}

static bool uses_any(const RootNodeGroup *group, const bool *marked) {
    FOR_EACH(member, group->members)
        for (int i = 0; i < member->operand_count; i++)
            if (marked[member->operands[i]->id]) return true;
    return false;
}

static bool holds_any(const RootNodeGroup *group, const bool *marked) {
    FOR_EACH(member, group->members)
        if (marked[member->id]) return true;
    return false;
}

static void partition(const Partitioner *partitioner, const Graph *graph,
                      const CallingConvention *convention) {
    Context *cx = partitioner->cx;
    bool *needs_cotangent = NEW_ARRAY(cx, bool, graph->node_count);
    bool *forward_needs = NEW_ARRAY(cx, bool, graph->node_count);
    for (int i = convention->argument_count; i < graph->inputs.count; i++)
        needs_cotangent[graph->inputs.items[i]->id] = true;
    for (int i = 0; i < convention->result_count; i++)
        forward_needs[graph->outputs.items[i]->id] = true;

    VECTOR(RootNodeGroup) groups = {0};
    FOR_EACH(node, graph->root->nodes) {
        if (!partitioner->facts[node->id].is_live || is_exit(node->op)) continue;
        RootNodeGroup group = {0};
        gather_group(partitioner, node, &group);
        bool is_late = uses_any(&group, needs_cotangent);
        FOR_EACH(member, group.members) needs_cotangent[member->id] = is_late;
        forward_needs[node->id] |= group.has_check && !is_late;
        PUSH(cx, groups, group);
    }
    while (groups.count) {
        RootNodeGroup group = POP(groups);
        bool is_forward = holds_any(&group, forward_needs);
        FOR_EACH(member, group.members) {
            REQUIRE(cx, !is_forward || !needs_cotangent[member->id]);
            partitioner->facts[member->id].function = is_forward ? FORWARD : BACKWARD;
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

void split_forward_backward(Context *cx, const Graph *graph, const CallingConvention *convention,
                            NodeFacts *facts) {
    const bool *live = find_live_nodes(cx, graph);
    for (int id = 0; id < graph->node_count; id++) facts[id].is_live = live[id];
    Partitioner partitioner = {cx, facts};
    Map exits = find_exits(cx, graph);
    list_exits(&exits, graph->root, facts);
    if (convention->has_backward) partition(&partitioner, graph, convention);
}
