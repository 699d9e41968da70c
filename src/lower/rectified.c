#include "lower/rectified.h"

enum { MOST_STEPS_FROM_A_RECTIFIER = 5, MOST_STEPS_THROUGH_A_POOL = 7 };

static bool has_a_zero(Node *const *pair) {
    return is_uniformly(pair[0], 0) || is_uniformly(pair[1], 0);
}

static bool tests_sign(const Node *node) {
    return (node->op == OP_LESS || node->op == OP_LESS_EQUAL) && has_a_zero(node->operands) &&
           is_float(node->operands[0]->type.dtype) && node->type.rank;
}

/* A max pool that is joined with a relu chooses nothing from a window that fails such a test. */
static bool follows_from_a_sign(const Node *node, int steps) {
    if (tests_sign(node)) return true;
    if (!steps) return false;
    if (node->op == OP_EQUAL && follows_from_a_sign(node->operands[1], steps - 1)) return true;
    return (node->op == OP_EQUAL || node->op == OP_TAKE || node->op == OP_MIN ||
            node->op == OP_WHERE) &&
           follows_from_a_sign(node->operands[0], steps - 1);
}

static bool is_rectified_within(const Node *node, int steps) {
    Node *const *operands = node->operands;
    if (node->op == OP_MAXIMUM) return has_a_zero(operands);
    if (node->op == OP_WHERE && !has_a_zero(operands + 1)) return false;
    if (node->op == OP_WHERE && follows_from_a_sign(operands[0], MOST_STEPS_THROUGH_A_POOL))
        return true;
    bool keeps_zeros = node->op == OP_WHERE || node->op == OP_MUL || node->op == OP_MUL_MASKED ||
                       node->op == OP_RESHAPE || node->op == OP_TAKE || node->op == OP_PUT;
    for (int i = 0; keeps_zeros && steps && i < node->operand_count; i++)
        if (is_rectified_within(operands[i], steps - 1)) return true;
    return false;
}

bool is_rectified(const Node *node) {
    return node->type.rank && is_rectified_within(node, MOST_STEPS_FROM_A_RECTIFIER);
}
