/* Builders for the nodes that have no operands: inputs, constants and iotas. */
#include "graph/intern.h"

Node *build_input(Builder *b, Type type, const char *name) {
    Node draft = {.op = OP_INPUT,
                  .type = checked_type(b, type.dtype, type.rank, type.dims),
                  .is_runtime = true,
                  .name = name,
                  .position = b->graph->inputs.count};
    Node *input = create_node(b, &draft, b->graph->root);
    PUSH(b->cx, b->graph->inputs, input);
    return input;
}

static Node *intern_constant(Builder *b, Type type, Constant constant) {
    type = checked_type(b, type.dtype, type.rank, type.dims);
    return intern_node(b, &(Node){.op = OP_CONSTANT, .type = type, .constant = constant});
}

Node *build_uniform(Builder *b, Type type, Scalar element) {
    if (element_count(type) == 0) element = (Scalar){0};
    return intern_constant(b, type, (Constant){&element, true});
}

Node *build_constant(Builder *b, Type type, const Scalar *elements) {
    int64_t count = element_count(type);
    for (int64_t i = 1; i < count; i++)
        if (elements[i].whole != elements[0].whole)
            return intern_constant(b, type, (Constant){elements, false});
    return build_uniform(b, type, count ? elements[0] : (Scalar){0});
}

Node *build_full(Builder *b, Type type, double value) {
    return build_uniform(b, type, convert_scalar((Scalar){.real = value}, F64, type.dtype));
}

Node *build_index(Builder *b, int64_t value) {
    return build_uniform(b, scalar_type(I32), convert_scalar((Scalar){.whole = value}, I64, I32));
}

Node *build_iota(Builder *b, DType dtype, int64_t count) {
    return intern_node(b, &(Node){.op = OP_IOTA, .type = checked_type(b, dtype, 1, &count)});
}
