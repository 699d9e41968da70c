/* A contraction as `@`, dot or outer where it is one of those, and otherwise as einsum. */
#include "decompile/printer.h"

#include <string.h>

typedef struct {
    Node *node;
    int rank;
    uint8_t labels[MAX_RANK];
    bool is_transposed;
} PrintedFactor;

static PrintedFactor factor_of(const Node *contraction, int operand, bool is_transposed) {
    Node *node = contraction->operands[operand];
    PrintedFactor factor = {.node = node, .rank = node->type.rank, .is_transposed = is_transposed};
    memcpy(factor.labels, contraction->labels->of[operand], MAX_RANK);
    if (is_transposed) {
        factor.labels[factor.rank - 1] = contraction->labels->of[operand][factor.rank - 2];
        factor.labels[factor.rank - 2] = contraction->labels->of[operand][factor.rank - 1];
    }
    return factor;
}

/* Whether the axes before the last two are the last of the result's `batch` leading axes. */
static bool has_trailing_batch(const PrintedFactor *factor, int batch) {
    int own = factor->rank - 2;
    for (int axis = 0; axis < own; axis++)
        if (factor->labels[axis] != batch - own + axis) return false;
    return true;
}

static bool is_matmul(const PrintedFactor *x, const PrintedFactor *y, int rank) {
    if (x->rank == 0 || y->rank == 0) return false;
    bool has_rows = x->rank > 1, has_columns = y->rank > 1;
    int batch = rank - has_rows - has_columns, inner = x->labels[x->rank - 1];
    return batch >= 0 && inner >= rank && y->labels[y->rank - 1 - has_columns] == inner &&
           (!has_rows || x->labels[x->rank - 2] == batch) &&
           (!has_columns || y->labels[y->rank - 1] == rank - 1) && has_trailing_batch(x, batch) &&
           has_trailing_batch(y, batch);
}

static Formula factor_formula(Printer *p, const PrintedFactor *factor) {
    Formula formula = exact_formula(p, factor->node);
    if (!factor->is_transposed) return formula;
    return atom(format(p->cx, "%s.T", text_at_level(p->cx, formula, LEVEL_ATOM)), formula.type);
}

/* Tries both orders, with as few transpositions as will do. */
static bool find_matmul(const Node *node, PrintedFactor *x, PrintedFactor *y) {
    for (int transposed = 0; transposed < 4; transposed++) {
        bool left = transposed & 1, right = transposed & 2;
        for (int first = 0; first < 2; first++) {
            if (left && node->operands[first]->type.rank < 2) continue;
            if (right && node->operands[1 - first]->type.rank < 2) continue;
            *x = factor_of(node, first, left);
            *y = factor_of(node, 1 - first, right);
            if (is_matmul(x, y, node->type.rank)) return true;
        }
    }
    return false;
}

static char letter(int label) {
    return "ijklmnpqrstuvwxyzabcdefghoABCDEFGHIJKLMNOPQRSTUVWXYZ"[label];
}

static Formula einsum_formula(Printer *p, const Node *node) {
    char letters[3][MAX_RANK + 1] = {{0}};
    for (int i = 0; i < 2; i++)
        for (int axis = 0; axis < node->operands[i]->type.rank; axis++)
            letters[i][axis] = letter(node->labels->of[i][axis]);
    for (int axis = 0; axis < node->type.rank; axis++) letters[2][axis] = letter(axis);
    const char *x = exact_formula(p, node->operands[0]).text;
    const char *y = exact_formula(p, node->operands[1]).text;
    return library_call(p, node->type, "einsum", "\"%s,%s->%s\", %s, %s", letters[0], letters[1],
                        letters[2], x, y);
}

Formula contraction_formula(Printer *p, Node *node) {
    if (node->operands[0]->type.rank == 1 && node->operands[1]->type.rank == 1 &&
        node->type.rank != 1) {
        int first = node->type.rank == 2 ? node->labels->of[0][0] : 0;
        const char *x = exact_formula(p, node->operands[first]).text;
        const char *y = exact_formula(p, node->operands[1 - first]).text;
        return library_call(p, node->type, node->type.rank ? "outer" : "dot", "%s, %s", x, y);
    }
    PrintedFactor x, y;
    if (!find_matmul(node, &x, &y)) return einsum_formula(p, node);
    Formula left = factor_formula(p, &x), right = factor_formula(p, &y);
    /* "a * b @ c" needs no brackets, but few readers would be sure. */
    left = atom(text_at_level(p->cx, left, LEVEL_SIGN), left.type);
    Formula product = infix(p->cx, left, "@", right);
    product.type = node->type;
    return product;
}
