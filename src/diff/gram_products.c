#include "diff/gram_products.h"

enum { NO_LABEL = -1, FEWEST_TERMS = 24, FEWEST_ROWS = 8, FREE_ELEMENTS = 1 << 16 };

/* The tensor that the factor shows, perhaps transposed, and the label of each of its axes. */
static const Node *tensor_under(const Node *product, int which, int *labels) {
    const Node *factor = product->operands[which];
    int places[MAX_RANK];
    bool is_rearranged = find_rearrangement(factor, places);
    const Node *tensor = is_rearranged ? factor->operands[0] : factor;
    for (int axis = 0; axis < tensor->type.rank; axis++) {
        int place = is_rearranged ? places[axis] : axis;
        labels[axis] = place < 0 ? NO_LABEL : product->labels->of[which][place];
    }
    return tensor;
}

Node *symmetrised_cotangent(Builder *b, const Node *node, Node *cotangent) {
    if (node->op != OP_CONTRACT) return NULL;
    int first[MAX_RANK] = {0}, second[MAX_RANK] = {0}, order[MAX_RANK];
    const Node *tensor = tensor_under(node, 0, first);
    if (tensor != tensor_under(node, 1, second)) return NULL;
    for (int axis = 0; axis < node->type.rank; axis++) order[axis] = axis;
    int64_t terms = 1, rows = 1;
    for (int axis = 0; axis < tensor->type.rank; axis++) {
        bool is_summed = first[axis] >= node->type.rank || second[axis] >= node->type.rank;
        if (is_summed && first[axis] != second[axis]) return NULL;
        if (is_summed) terms *= tensor->type.dims[axis];
        if (first[axis] == second[axis]) continue;
        /* Each of the two axes of the result must belong to one factor alone. */
        for (int other = 0; other < tensor->type.rank; other++)
            if (first[other] == second[axis] || second[other] == first[axis]) return NULL;
        order[first[axis]] = second[axis];
        order[second[axis]] = first[axis];
        rows *= tensor->type.dims[axis];
    }
    if (terms < FEWEST_TERMS || rows < FEWEST_ROWS) return NULL;
    /* A matrix that is far larger than its factor can otherwise go by in strips, and never be
     * whole. */
    int64_t elements = element_count(node->type);
    if (elements > FREE_ELEMENTS && elements / 2 > element_count(tensor->type)) return NULL;
    return build_binary(b, OP_ADD, cotangent, build_transpose(b, cotangent, order));
}
