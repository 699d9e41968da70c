/* The graph's invariants of order, scope and type, which GRADC_VERIFY checks after each stage. */
#include "graph/graph.h"

typedef struct {
    Context *cx;
    const Graph *graph;
    bool *defined;
} Verifier;

static void verify_use(const Verifier *v, const Node *used, const Region *from) {
    REQUIRE(v->cx, region_contains(v->graph->root, used->region));
    REQUIRE(v->cx, used->op == OP_CONSTANT || v->defined[used->id]);
    REQUIRE(v->cx, region_contains(used->region, from));
}

static void verify_operands(const Verifier *v, const Node *node) {
    for (int i = 0; i < node->operand_count; i++) {
        const Node *operand = node->operands[i];
        bool is_inside = is_exit(node->op) && i > 0;
        if (node->op == OP_LOOP && operand->region == node->regions[0]) {
            REQUIRE(v->cx, operand->op == OP_CARRY && operand == node->regions[0]->condition);
            continue;
        }
        verify_use(v, operand, is_inside ? node->operands[0]->regions[i - 1] : node->region);
        if (is_elementwise(node->op)) REQUIRE(v->cx, same_shape(operand->type, node->type));
    }
}

static void verify_region(const Verifier *v, const Region *region) {
    if (region->counter) v->defined[region->counter->id] = true;
    FOR_EACH(carry, region->carries) {
        verify_use(v, carry->operands[0], region->parent);
        v->defined[carry->id] = true;
    }
    FOR_EACH(node, region->nodes) {
        REQUIRE(v->cx, node->region == region && !v->defined[node->id]);
        verify_operands(v, node);
        for (int i = 0; i < region_count(node); i++) {
            REQUIRE(v->cx, node->regions[i]->parent == region && node->regions[i]->owner == node);
            verify_region(v, node->regions[i]);
        }
        v->defined[node->id] = true;
    }
    FOR_EACH(carry, region->carries) {
        verify_use(v, carry->operands[1], region);
        REQUIRE(v->cx, same_type(carry->type, carry->operands[1]->type));
    }
}

void verify_graph(Context *cx, const Graph *graph) {
    Verifier v = {cx, graph, NEW_ARRAY(cx, bool, graph->node_count)};
    FOR_EACH(input, graph->inputs) v.defined[input->id] = true;
    verify_region(&v, graph->root);
    FOR_EACH(output, graph->outputs) verify_use(&v, output, graph->root);
}
