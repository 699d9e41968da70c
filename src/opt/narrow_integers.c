/* Stores as bytes the integer reductions whose values fit, such as the positions of the maxima in
 * pooling. */
#include "opt/passes.h"

static bool fits_in_a_byte(const Node *node, int depth) {
    if (node->op == OP_IOTA) return node->type.dims[0] <= UINT8_MAX;
    if (node->op == OP_CONSTANT) {
        for (int64_t i = 0; i < (node->constant.is_uniform ? 1 : element_count(node->type)); i++)
            if ((uint64_t)node->constant.elements[i].whole > UINT8_MAX) return false;
        return true;
    }
    if (depth == 0) return false;
    if (node->op == OP_WHERE)
        return fits_in_a_byte(node->operands[1], depth - 1) &&
               fits_in_a_byte(node->operands[2], depth - 1);
    return (node->op == OP_TAKE || node->op == OP_MIN || node->op == OP_MAX) &&
           fits_in_a_byte(node->operands[0], depth - 1);
}

static Node *narrow_node(Copier *copier, Node *node) {
    enum { DEEPEST_SEARCH = 4, FEWEST_ELEMENTS = 64 };
    Node *copy = copy_node(copier, node);
    bool narrows = is_reduction(node->op) && node->type.dtype == I32 &&
                   element_count(node->type) >= FEWEST_ELEMENTS &&
                   fits_in_a_byte(node, DEEPEST_SEARCH);
    return narrows ? build_convert(copier->b, build_convert(copier->b, copy, U8), I32) : copy;
}

Graph *narrow_positions(Context *cx, const Graph *graph) {
    return copy_graph(cx, graph, narrow_node, NULL);
}
