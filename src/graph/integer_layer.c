#include "graph/integer_layer.h"

static bool has_definition(const Node *node) {
    return node->op == OP_CALL && node->callee->layer &&
           node->operand_count > layer_input_count(node->callee->layer);
}

static Node *keep_layer(Copier *copier, Node *node) {
    if (!has_definition(node)) return copy_node(copier, node);
    Node *inputs[] = {copy_of(copier, node->operands[0]), copy_of(copier, node->operands[1])};
    return build_call(copier->b, node->callee, inputs, node->operand_count - 1);
}

static Node *keep_definition(Copier *copier, Node *node) {
    if (has_definition(node)) return NULL;
    if (node->op != OP_RESULT || !has_definition(node->operands[0])) return copy_node(copier, node);
    const Node *call = node->operands[0];
    return copy_of(copier, call->operands[call->operand_count - 1]);
}

const Graph *settle_integer_layers(Context *cx, const Graph *graph, bool keeps_definitions) {
    if (!holds_node(graph->root, has_definition)) return graph;
    Graph *settled = copy_graph(cx, graph, keeps_definitions ? keep_definition : keep_layer, NULL);
    return supersede(settled, copy_graph(cx, settled, NULL, NULL));
}
