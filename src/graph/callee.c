#include "graph/callee.h"

#include "graph/intern.h"

Node *build_call(Builder *b, const Callee *callee, Node *const *arguments, int count) {
    Node draft = {.op = OP_CALL, .operands = (Node **)arguments, .operand_count = count};
    draft.is_runtime = true;
    draft.callee = callee;
    for (int i = 1; callee->is_elementwise && i < count; i++)
        REQUIRE(b->cx, same_shape(arguments[i]->type, arguments[0]->type));
    return intern_node(b, &draft);
}

Type result_type(const Node *call, int position) {
    Type type = call->callee->results.items[position];
    if (!call->callee->is_elementwise || !call->operand_count) return type;
    return with_dtype(call->operands[0]->type, type.dtype);
}

Node *build_result(Builder *b, Node *call, int position) {
    Node draft = {.op = OP_RESULT, .type = result_type(call, position), .position = position};
    if (element_count(draft.type) == 0) return build_full(b, draft.type, 0);
    draft.operands = &call;
    draft.operand_count = 1;
    return intern_node(b, &draft);
}

Nodes inline_graph(Builder *b, const Graph *graph, Node *const *inputs) {
    Span at = b->at;
    Copier copier = {b, .live = find_live_nodes(b->cx, graph)};
    FOR_EACH_INDEXED(i, input, graph->inputs) map_put(b->cx, &copier.copies, input, inputs[i]);
    copy_region(&copier, graph->root);
    Nodes outputs = {0};
    FOR_EACH(output, graph->outputs) PUSH(b->cx, outputs, copy_of(&copier, output));
    b->at = at;
    return outputs;
}

static Node **copies_of_operands(Copier *copier, const Node *node) {
    Node **operands = NEW_ARRAY(copier->b->cx, Node *, node->operand_count);
    for (int i = 0; i < node->operand_count; i++) operands[i] = copy_of(copier, node->operands[i]);
    return operands;
}

static Node *inline_call(Copier *copier, Node *node) {
    Builder *b = copier->b;
    Map *results = copier->state;
    if (node->op == OP_RESULT && node->operands[0]->callee->body) {
        const Nodes *outputs = map_get(results, node->operands[0]);
        return build_broadcast(b, outputs->items[node->position], node->type.rank, node->type.dims);
    }
    if (node->op != OP_CALL || !node->callee->body) return copy_node(copier, node);
    Nodes outputs =
        inline_graph(b, inline_calls(b->cx, node->callee->body), copies_of_operands(copier, node));
    map_put(b->cx, results, node, duplicate(b->cx, &outputs, 1, sizeof outputs));
    return NULL;
}

const Graph *inline_calls(Context *cx, const Graph *graph) {
    if (!holds_op(graph->root, OP_CALL)) return graph;
    return copy_graph(cx, graph, inline_call, &(Map){0});
}

typedef struct {
    BodyTransform *transform;
    const void *state;
    Map transformed; /* by callee */
} CalleeTransformer;

static Node *call_transformed(Copier *copier, Node *node) {
    if (node->op != OP_CALL || !node->callee->body) return copy_node(copier, node);
    Context *cx = copier->b->cx;
    CalleeTransformer *transformer = copier->state;
    Callee *callee = map_get(&transformer->transformed, node->callee);
    if (!callee) {
        callee = duplicate(cx, node->callee, 1, sizeof *callee);
        const Graph *body = transformer->transform(cx, callee->body, transformer->state);
        callee->body = copy_graph(cx, body, call_transformed, transformer);
        map_put(cx, &transformer->transformed, node->callee, callee);
    }
    return build_call(copier->b, callee, copies_of_operands(copier, node), node->operand_count);
}

Graph *transform_callees(Context *cx, Graph *graph, BodyTransform *transform, const void *state) {
    if (!holds_op(graph->root, OP_CALL)) return graph;
    return copy_graph(cx, graph, call_transformed, &(CalleeTransformer){transform, state, {0}});
}
