/* Constant folding: the compiler's only evaluator. */
#include "graph/element_positions.h"
#include "graph/evaluate.h"
#include "graph/intern.h"
#include "graph/ops.h"

enum { PRODUCTS_PER_FOLDED_ELEMENT = 64 };

/* Floats are left unrounded, so that a long f32 sum keeps its accuracy. */
static Scalar apply(Op op, DType dtype, Scalar x, Scalar y) {
    const OpInfo *row = &op_table[op];
    if (!is_float(dtype)) return (Scalar){.whole = row->fold_whole(x.whole, y.whole)};
    double result = row->fold_real(x.real, y.real);
    return has_trait(op, TRAIT_COMPARES) ? (Scalar){.whole = result != 0}
                                         : (Scalar){.real = result};
}

static Scalar narrowed(Scalar value, DType dtype) {
    return convert_scalar(value, is_float(dtype) ? F64 : I64, dtype);
}

Scalar fold_scalar(Op op, DType from, DType to, Scalar x, Scalar y) {
    return op == OP_CONVERT ? convert_scalar(x, from, to) : narrowed(apply(op, from, x, y), to);
}

static Scalar fold_element(const Node *node, int64_t i) {
    Scalar x = constant_element(node->operands[0], i);
    if (node->op == OP_WHERE) return constant_element(node->operands[x.whole ? 1 : 2], i);
    Scalar y = constant_element(node->operands[node->operand_count - 1], i);
    return fold_scalar(node->op, node->operands[0]->type.dtype, node->type.dtype, x, y);
}

static void fold_view(Context *cx, const Node *node, Scalar *out) {
    const Node *viewed = node->operands[0];
    DType dtype = node->type.dtype;
    const int64_t *positions = view_positions(cx, node);
    int64_t strides[MAX_RANK];
    dense_strides(viewed->type, strides);
    if (node->op != OP_TAKE)
        for (int64_t i = 0, count = element_count(node->type); i < count; i++)
            out[i] = constant_element(viewed, i);
    for (int64_t i = 0, count = element_count(view_type(node)); i < count; i++) {
        int64_t at = positions[i];
        for (int axis = 0; axis < viewed->type.rank; axis++) {
            int index = node->map[axis].index_operand;
            if (index) at += strides[axis] * constant_element(node->operands[index], i).whole;
        }
        /* Only in code that never runs, which unrolling can bring to light. */
        if (at < 0 || at >= element_count(viewed->type)) continue;
        if (node->op == OP_TAKE) {
            out[i] = constant_element(viewed, at);
            continue;
        }
        Scalar value = constant_element(node->operands[1], i);
        out[at] =
            node->op == OP_PUT ? value : narrowed(apply(OP_ADD, dtype, out[at], value), dtype);
    }
}

static void fold_reduction(Context *cx, const Node *node, Scalar *out) {
    Terms terms = term_positions(cx, node);
    DType dtype = node->type.dtype;
    for (int64_t i = 0, count = element_count(node->type); i < count; i++) {
        for (int64_t j = 0; j < terms.count; j++) {
            Scalar factors[2] = {0};
            for (int k = 0; k < node->operand_count; k++)
                factors[k] =
                    constant_element(node->operands[k], terms.first[k][i] + terms.offsets[k][j]);
            Scalar term =
                node->op == OP_CONTRACT ? apply(OP_MUL, dtype, factors[0], factors[1]) : factors[0];
            out[i] = j ? apply(combining_op(node->op), dtype, out[i], term) : term;
        }
        out[i] = narrowed(out[i], dtype);
    }
}

static void fold_concat(Context *cx, const Node *node, Scalar *out) {
    const PartPosition *sources = concat_positions(cx, node);
    for (int64_t i = 0, count = element_count(node->type); i < count; i++)
        out[i] = constant_element(node->operands[sources[i].part], sources[i].position);
}

static bool is_foldable(const Builder *b, const Node *node) {
    switch (node->op) {
    case OP_POLYGAMMA:             /* only runtime/c can compute it */
    case OP_RESHAPE: return false; /* its builder shares the elements */
    case OP_CONTRACT:
        return element_count(iteration_space(b->cx, node)) / PRODUCTS_PER_FOLDED_ELEMENT <=
               b->fold_limit;
    case OP_PUT:
    case OP_PUT_ADD: return element_count(view_type(node)) <= b->fold_limit;
    default: return has_trait(node->op, TRAIT_FOLDS);
    }
}

Node *fold_node(Builder *b, const Node *draft) {
    bool all_uniform = true;
    for (int i = 0; i < draft->operand_count; i++) {
        if (draft->operands[i]->op != OP_CONSTANT) return NULL;
        all_uniform &= draft->operands[i]->constant.is_uniform;
    }
    if (!is_foldable(b, draft)) return NULL;
    if (all_uniform && is_elementwise(draft->op))
        return build_uniform(b, draft->type, fold_element(draft, 0));
    int64_t count = element_count(draft->type);
    if (count > b->fold_limit) return NULL;

    Scalar *out = NEW_ARRAY(b->cx, Scalar, count);
    if (is_elementwise(draft->op))
        for (int64_t i = 0; i < count; i++) out[i] = fold_element(draft, i);
    else if (draft->op == OP_IOTA)
        for (int64_t i = 0; i < count; i++)
            out[i] = convert_scalar((Scalar){.whole = i}, I64, draft->type.dtype);
    else if (draft->op == OP_CONCAT)
        fold_concat(b->cx, draft, out);
    else if (is_reduction(draft->op))
        fold_reduction(b->cx, draft, out);
    else
        fold_view(b->cx, draft, out);
    return build_constant(b, draft->type, out);
}
