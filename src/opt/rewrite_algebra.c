/* Algebraic rewrites: small powers become products, sums move inside contractions, and slices that
 * are added to zeros become a concatenation. */
#include "opt/passes.h"

#include <math.h>

/* As one contraction, whose builder first sums each operand over the axes that only it has. NULL if
 * the sum is not of a product, as it is or transposed. */
static Node *sum_inside_product(Copier *copier, const Node *sum, const int *uses,
                                const Target *target) {
    const Node *terms = sum->operands[0];
    int places[MAX_RANK];
    /* Where memory is short, that may be one item of a split batch, which needs no summed factor.
     */
    bool is_rearranged = target->spends_memory && find_rearrangement(terms, places);
    const Node *product = is_rearranged ? terms->operands[0] : terms;
    if (product->op != OP_CONTRACT || uses[product->id] != 1) return NULL;
    uint8_t labels[MAX_RANK];
    int kept = 0;
    for (int place = 0; place < terms->type.rank; place++)
        for (int axis = 0; axis < product->type.rank && !has_axis(sum->axes, place); axis++)
            if ((is_rearranged ? places[axis] : axis) == place) labels[kept++] = (uint8_t)axis;
    Node *total =
        build_contract(copier->b, copy_of(copier, product->operands[0]), product->labels->of[0],
                       copy_of(copier, product->operands[1]), product->labels->of[1], kept, labels);
    return build_reshape(copier->b, total, sum->type.rank, sum->type.dims);
}

/* So that a sum or a contraction sees what made its operand. */
static Node *negate_after_sum(Copier *copier, Node *sum) {
    Node inner = *sum;
    inner.operands = sum->operands[0]->operands;
    Node *total = copier->rewrite(copier, &inner);
    return build_unary(copier->b, OP_NEG, total);
}

/* Such as the 2 in the slope of a square, which need not multiply every term. Or NULL. */
static Node *scale_after_sum(Copier *copier, const Node *sum, const int *uses) {
    const Node *product = sum->operands[0];
    const Node *slope = product->operands[1];
    if (slope->op != OP_MUL || uses[slope->id] != 1 || slope->operands[1]->op != OP_CONSTANT ||
        !slope->operands[1]->constant.is_uniform)
        return NULL;
    double scale = constant_element(slope->operands[1], 0).real;
    if (!isfinite(scale)) return NULL;
    Builder *b = copier->b;
    Node *terms = build_binary(b, OP_MUL_MASKED, copy_of(copier, product->operands[0]),
                               copy_of(copier, slope->operands[0]));
    return build_with_number(b, OP_MUL, build_like(b, sum, &terms), scale);
}

/* The axis along which the PUT writes a run of whole slices, or -1. */
static int sliced_axis(const Node *put) {
    Type part = view_type(put);
    int found = -1;
    if (put->operand_count > 2 || part.rank != put->type.rank) return -1;
    for (int axis = 0; axis < part.rank; axis++) {
        for (int j = 0; j < part.rank; j++)
            if (put->map[axis].steps[j] != (j == axis && part.dims[j] > 1)) return -1;
        if (part.dims[axis] == put->type.dims[axis]) continue;
        if (found >= 0) return -1;
        found = axis;
    }
    return found;
}

/* Slices that are added to zeros and together make the whole, as the gradients of slices often do.
 */
static Node *concatenate_slices(Builder *b, Node *last) {
    enum { MOST_SLICES = 8 };
    int axis = last->op == OP_PUT_ADD ? sliced_axis(last) : -1;
    const Node *puts[MOST_SLICES];
    int count = 0;
    const Node *base = last;
    for (; axis >= 0 && count < MOST_SLICES && base->op == OP_PUT_ADD && sliced_axis(base) == axis;
         base = base->operands[0])
        puts[count++] = base;
    if (!count || !is_uniformly(base, 0)) return last;
    Node *parts[MOST_SLICES];
    int64_t covered = 0;
    for (int place = 0; place < count; place++) {
        int i = 0;
        while (i < count && puts[i]->map[axis].offset != covered) i++;
        if (i == count) return last;
        parts[place] = puts[i]->operands[1];
        covered += parts[place]->type.dims[axis];
    }
    return covered == last->type.dims[axis] ? build_concat(b, parts, count, axis) : last;
}

/* A `roll` along a later axis is a transposed concatenation, which no stencil would see. Or NULL.
 */
static Node *transpose_before_joining(Copier *copier, const Node *take, const int *uses) {
    int places[MAX_RANK], order[MAX_RANK];
    const Node *concat = take->operands[0];
    if (concat->op != OP_CONCAT || uses[concat->id] != 1 || concat->type.rank != take->type.rank ||
        element_count(take->type) < FEWEST_ELEMENTS_OF_A_STENCIL ||
        !find_rearrangement(take, places))
        return NULL;
    for (int axis = 0; axis < take->type.rank; axis++) {
        if (places[axis] < 0) return NULL;
        order[places[axis]] = axis;
    }
    Nodes parts = {0};
    for (int i = 0; i < concat->operand_count; i++) {
        if (concat->operands[i]->op != OP_TAKE) return NULL;
        PUSH(copier->b->cx, parts,
             build_transpose(copier->b, copy_of(copier, concat->operands[i]), order));
    }
    return build_concat(copier->b, parts.items, parts.count, places[concat->axis]);
}

/* Adds the vectors that `x` is put together from to `totals`, which holds one for each shape. False
 * if `x` has a part that is no single vector. */
static bool add_vectors_of(Builder *b, Node *x, Nodes *totals, const Target *target) {
    int places[MAX_RANK];
    if (x->op == OP_RESHAPE || find_rearrangement(x, places))
        return add_vectors_of(b, x->operands[0], totals, target);
    for (int i = 0; x->op == OP_CONCAT && i < x->operand_count; i++)
        if (!add_vectors_of(b, x->operands[i], totals, target)) return false;
    if (x->op == OP_CONCAT) return true;
    int64_t count = element_count(x->type);
    if (x->op == OP_CONSTANT)
        x = build_reduce(b, OP_SUM, x, ~0U);
    else if (x->type.rank != 1 || count * dtypes[x->type.dtype].bytes > target->vector_bytes)
        return false;
    FOR_EACH_INDEXED(i, total, *totals) {
        if (!same_shape(total->type, x->type)) continue;
        totals->items[i] = build_binary(b, OP_ADD, total, x);
        return true;
    }
    PUSH(b->cx, *totals, x);
    return true;
}

/* Adds them while they are in registers: read back, they would wait for their stores. Or NULL. */
static Node *sum_of_vectors(Builder *b, Node *x, const Target *target) {
    Nodes totals = {0};
    if (!has_vector_variables(target) || x->type.rank < 2 || !add_vectors_of(b, x, &totals, target))
        return NULL;
    Node *sum = build_full(b, scalar_type(x->type.dtype), 0);
    FOR_EACH(total, totals) sum = build_binary(b, OP_ADD, sum, build_reduce(b, OP_SUM, total, ~0U));
    return sum;
}

/* Such as a label's term in the gradient of a softmax. Stored by itself, the element would hold up
 * the next load of its vector. Or NULL. */
static Node *add_to_lane(Builder *b, Node *put, const Target *target) {
    if (put->op != OP_PUT_ADD || !is_float(put->type.dtype) || put->operand_count != 3 ||
        put->type.rank != 1 || element_count(view_type(put)) != 1 ||
        !is_elementwise(put->operands[0]->op) ||
        element_count(put->type) * dtypes[put->type.dtype].bytes > target->vector_bytes)
        return NULL;
    Node *lane = build_with_number(b, OP_ADD, put->operands[2], (double)put->map[0].offset);
    Node *is_lane =
        build_binary(b, OP_EQUAL, build_iota(b, I32, put->type.dims[0]), build_element(b, lane, 0));
    Node *sum = build_binary(b, OP_ADD, put->operands[0], build_element(b, put->operands[1], 0));
    return build_where(b, is_lane, sum, put->operands[0]);
}

typedef struct {
    const Target *target;
    bool is_last; /* so nothing will be split into scalars or batched any more */
    const int *uses;
} AlgebraRewriter;

static Node *rewrite_node(Copier *copier, Node *node) {
    const AlgebraRewriter *rewriter = copier->state;
    if (node->op == OP_ASSERT) {
        /* Generated code has no use for its witness. */
        build_assert(copier->b, copy_of(copier, node->operands[0]), node->check->status,
                     node->check->message);
        return NULL;
    }
    Node *rewritten = rewriter->is_last && rewriter->target->spends_memory
                          ? sum_overlapping_windows(copier, node, rewriter->uses)
                          : NULL;
    if (rewritten) return rewritten;
    if (node->op == OP_PUT_ADD) rewritten = concatenate_slices(copier->b, copy_node(copier, node));
    Node *in_lane =
        rewritten && rewriter->is_last ? add_to_lane(copier->b, rewritten, rewriter->target) : NULL;
    if (in_lane) return in_lane;
    if (node->op == OP_TAKE && rewriter->is_last && rewriter->target->spends_memory)
        rewritten = transpose_before_joining(copier, node, rewriter->uses);
    if (node->op == OP_POW)
        rewritten = expand_power(copier->b, copy_of(copier, node->operands[0]),
                                 copy_of(copier, node->operands[1]), rewriter->target);
    if (node->op == OP_SUM && rewriter->uses[node->operands[0]->id] == 1) {
        rewritten = sum_inside_product(copier, node, rewriter->uses, rewriter->target);
        if (node->operands[0]->op == OP_NEG) rewritten = negate_after_sum(copier, node);
        if (node->operands[0]->op == OP_MUL_MASKED)
            rewritten = scale_after_sum(copier, node, rewriter->uses);
    }
    if (!rewritten && rewriter->is_last && node->op == OP_SUM && !node->type.rank)
        rewritten = sum_of_vectors(copier->b, copy_of(copier, node->operands[0]), rewriter->target);
    return rewritten ? rewritten : copy_node(copier, node);
}

Graph *rewrite_algebra(Context *cx, const Graph *graph, const Target *target, bool is_last) {
    return copy_graph(cx, graph, rewrite_node,
                      &(AlgebraRewriter){target, is_last, tally_uses(cx, graph)});
}
