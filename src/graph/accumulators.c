#include "graph/accumulators.h"

typedef struct {
    Context *cx;
    const Node *carry;
    Map *versions;
} AccumulatorTrace;

static bool is_version(const AccumulatorTrace *trace, const Node *node) {
    return map_get(trace->versions, node) == trace->carry;
}

/* Whether the node makes a new version from those among its operands, if there are any. */
static bool trace_node(const AccumulatorTrace *trace, const Node *node) {
    int count = 0;
    for (int i = 0; i < node->operand_count; i++) count += is_version(trace, node->operands[i]);
    if (!count) return true;
    if (map_get(trace->versions, node)) return false;
    map_put(trace->cx, trace->versions, node, trace->carry);
    switch (node->op) {
    case OP_ADD:
    case OP_BIND:
    case OP_FINAL: return count == 1;
    case OP_SUB:
    case OP_PUT:
    case OP_PUT_ADD: return count == 1 && is_version(trace, node->operands[0]);
    case OP_MERGE: return count == 2;
    default: return false;
    }
}

static bool trace_region(const AccumulatorTrace *trace, const Region *region) {
    FOR_EACH(carry, region->carries)
        if (is_version(trace, carry->operands[0]))
            map_put(trace->cx, trace->versions, carry, trace->carry);
    FOR_EACH(node, region->nodes) {
        for (int i = 0; i < region_count(node); i++)
            if (!trace_region(trace, node->regions[i])) return false;
        if (!trace_node(trace, node)) return false;
    }
    FOR_EACH(carry, region->carries)
        if (is_version(trace, carry) != is_version(trace, carry->operands[1])) return false;
    return true;
}

bool trace_accumulator(Context *cx, const Node *carry, Map *versions) {
    map_put(cx, versions, carry, carry);
    return trace_region(&(AccumulatorTrace){cx, carry, versions}, carry->region);
}

bool has_independent_trips(Context *cx, const Region *body) {
    Map versions = {0};
    FOR_EACH(carry, body->carries)
        if (carry->operands[1] != carry && !trace_accumulator(cx, carry, &versions)) return false;
    return !body->loop.is_dynamic;
}
