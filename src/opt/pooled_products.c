/* A max pool hands each cotangent to one element of its window, so the gradients of the convolution
 * before it mostly multiply zeros. They become gathered products. */
#include "graph/element_positions.h"
#include "opt/gathered_product.h"
#include "opt/passes.h"

enum { NO_AXIS = -1, FEWEST_DENSE_TERMS = 1 << 15, FEWEST_TERMS_TO_SKIP = 16 };

typedef struct {
    const Target *target;
    const int *uses;
} PooledRewriter;

/* A contraction, one of whose factors is sparse, on its way to a gathered product. */
typedef struct {
    const Node *product;
    int sparse;                  /* which factor */
    int axis_of_label[MAX_RANK]; /* NO_AXIS for one that the windows divide */
    GatheredProduct gathered;
} PooledProduct;

static double dense_terms(Context *cx, const Node *product) {
    return (double)element_count(iteration_space(cx, product));
}

static bool find_pooled_product(Copier *copier, const Node *product, int operand,
                                PooledProduct *found) {
    if (product->op != OP_CONTRACT || dense_terms(copier->b->cx, product) < FEWEST_DENSE_TERMS)
        return false;
    Node *sparse = product->operands[operand], *dense = product->operands[!operand];
    const uint8_t *sparse_labels = product->labels->of[operand],
                  *dense_labels = product->labels->of[!operand];
    SparseWindows windows;
    if (!find_sparse_windows(sparse, &windows)) return false;
    *found =
        (PooledProduct){product, operand,
                        .gathered = {windows, .outputs = NO_AXIS, .dense = copy_of(copier, dense)}};
    GatheredProduct *p = &found->gathered;
    for (; p->rank < windows.place.rank; p->rank++) p->dims[p->rank] = windows.place.dims[p->rank];
    for (int axis = 0; axis < sparse->type.rank; axis++)
        found->axis_of_label[sparse_labels[axis]] = matching_axis(&windows, sparse->type, axis);
    for (int axis = 0; axis < dense->type.rank; axis++) {
        int shared = sparse->type.rank - 1;
        while (shared >= 0 && sparse_labels[shared] != dense_labels[axis]) shared--;
        if (shared >= 0) {
            p->reading.axes[axis] = windows.place.axes[shared];
            continue;
        }
        if (p->rank == MAX_RANK) return false;
        p->dims[p->rank] = dense->type.dims[axis];
        p->reading.axes[axis].steps[p->rank] = 1;
        found->axis_of_label[dense_labels[axis]] = p->rank++;
    }
    p->reading.rank = p->rank;
    return true;
}

/* Of the time of a dense product, in the terms of a gathered one's cost. That counts a short run as
 * whole vectors, and so overstates it if they are wide. */
static double share_of_selecting_corners(const Target *target) {
    return target->vector_bytes >= CACHE_LINE ? 0.8 : 0.5;
}

/* Over half of the widest, or all of one that is half a line. */
static bool fill_a_vector(int64_t bytes, const Target *target) {
    return bytes > target->vector_bytes / 2 || bytes == CACHE_LINE / 2;
}

/* As for a convolution's kernel: the windows are summed over. Or NULL. */
static Node *sum_over_windows(Copier *copier, PooledProduct *pooled, const Target *target) {
    GatheredProduct *p = &pooled->gathered;
    p->result = pooled->product->type;
    p->summed = (1U << p->windows.place.rank) - 1;
    uint8_t kept[MAX_RANK];
    for (int label = 0; label < p->result.rank; label++) {
        int axis = pooled->axis_of_label[label];
        if (axis == NO_AXIS) return NULL;
        kept[label] = (uint8_t)axis;
        p->placing.axes[label].steps[axis] = 1;
        if (has_axis(p->summed, axis)) p->outputs = axis;
        p->summed &= ~(1U << axis);
    }
    if (p->dense->op == OP_TAKE && p->dense->operand_count == 1) {
        View shown = view_of(p->dense);
        p->dense = p->dense->operands[0];
        p->reading = composed_view(&shown, p->dense->type.rank, &p->reading);
    }
    bool can_select = p->outputs != NO_AXIS && has_square_windows(p) &&
                      fill_a_vector(p->dims[p->outputs] * dtypes[p->result.dtype].bytes, target);
    double terms = dense_terms(copier->b->cx, pooled->product);
    Node *gathered = build_gathered_product(
        copier, *p, can_select ? terms * share_of_selecting_corners(target) : terms, target);
    return gathered || !can_select ? gathered : build_corner_product(copier, p, kept);
}

/* False unless the product keeps the axes that the windows divide, and only the sparse factor has
 * them. */
static bool place_through(PooledProduct *pooled, const Node *put) {
    const Node *product = pooled->product;
    GatheredProduct *p = &pooled->gathered;
    View in_product = {.rank = p->rank};
    for (int operand = 0; operand < 2; operand++) {
        for (int axis = 0; axis < product->operands[operand]->type.rank; axis++) {
            int label = product->labels->of[operand][axis], j = pooled->axis_of_label[label];
            if (j == NO_AXIS && operand != pooled->sparse) return false;
            if (j == NO_AXIS)
                in_product.axes[label] = p->windows.place.axes[axis];
            else if (label < product->type.rank)
                in_product.axes[label].steps[j] = 1;
            else
                p->summed |= 1U << (p->outputs = j);
        }
    }
    View added = view_of(put);
    p->result = put->type;
    p->name = put->name;
    p->placing = composed_view(&added, put->type.rank, &in_product);
    return true;
}

/* The one axis of the result along which that axis moves, or NO_AXIS. */
static int placed_along(const GatheredProduct *p, int j) {
    int found = NO_AXIS;
    for (int axis = 0; axis < p->result.rank; axis++) {
        if (!p->placing.axes[axis].steps[j]) continue;
        if (found != NO_AXIS) return NO_AXIS;
        found = axis;
    }
    return found;
}

/* The kernel's axis that moves the same way as that axis within a window, `shift` times as slowly.
 * Or NO_AXIS. */
static int tap_axis(const GatheredProduct *p, int within, int64_t *shift) {
    int axis = placed_along(p, within);
    for (int j = p->windows.place.rank; j < p->rank && axis != NO_AXIS; j++) {
        const int64_t *steps = p->placing.axes[axis].steps;
        if (placed_along(p, j) != axis || steps[within] % steps[j] || steps[within] / steps[j] < 1)
            continue;
        *shift = steps[within] / steps[j];
        return j;
    }
    return NO_AXIS;
}

/* Puts zeros around the kernel, so that one patch holds it wherever a choice shifts it. */
static bool widen_to_patches(Builder *b, GatheredProduct *p) {
    Node *kernel = p->dense;
    View padded = whole_view(kernel->type), inside = padded;
    double growth = 1;
    for (int within = 0; within < p->windows.place.rank; within++) {
        if (!has_axis(p->windows.within, within)) continue;
        int64_t shift = 0;
        int tap = tap_axis(p, within, &shift), axis = 0;
        if (tap == NO_AXIS) return false;
        while (!p->reading.axes[axis].steps[tap]) axis++;
        int64_t margin = (p->dims[within] - 1) * shift;
        growth *= 1 + 2 * (double)margin / (double)padded.dims[axis];
        p->dims[tap] += margin;
        padded.dims[axis] += 2 * margin;
        inside.axes[axis].offset = p->reading.axes[axis].offset += margin;
        p->reading.axes[axis].steps[within] = -shift;
    }
    if (growth * (double)element_count(kernel->type) >= INT32_MAX) return false;
    Node *zeros =
        build_full(b, tensor_type(b->cx, kernel->type.dtype, padded.rank, padded.dims), 0);
    p->dense = build_put(b, OP_PUT, zeros, kernel, &inside);
    if (!p->dense->name) p->dense->name = kernel->name;
    return true;
}

/* As for a convolution's input: each window adds a patch to it. Or NULL. */
static Node *add_patches(Copier *copier, PooledProduct *pooled, const Node *put,
                         const Target *target) {
    GatheredProduct *p = &pooled->gathered;
    if (!place_through(pooled, put)) return NULL;
    /* A row's patch has fewer zeros, and the terms of the other rows can be skipped. */
    double terms = size_along(p->rank, p->dims, p->summed);
    if (__builtin_popcount(p->windows.within) > 1 && terms >= FEWEST_TERMS_TO_SKIP)
        visit_each_row(&p->windows);
    if (!widen_to_patches(copier->b, p)) return NULL;
    Node *total = build_gathered_product(copier, pooled->gathered,
                                         dense_terms(copier->b->cx, pooled->product), target);
    if (!total || is_uniformly(put->operands[0], 0)) return total;
    return build_binary(copier->b, OP_ADD, copy_of(copier, put->operands[0]), total);
}

/* As for a bias. Or NULL. */
static Node *sum_of_values(Copier *copier, const Node *sum) {
    Type type = sum->operands[0]->type;
    SparseWindows windows;
    if (!find_sparse_windows(sum->operands[0], &windows)) return NULL;
    unsigned summed = ~0U;
    for (int axis = 0, previous = NO_AXIS; axis < type.rank; axis++) {
        if (has_axis(sum->axes, axis) || type.dims[axis] == 1) continue;
        int kept = matching_axis(&windows, type, axis);
        if (kept <= previous) return NULL;
        summed &= ~(1U << kept);
        previous = kept;
    }
    Node *total = build_reduce(copier->b, OP_SUM, window_values(copier, &windows), summed);
    return build_reshape(copier->b, total, sum->type.rank, sum->type.dims);
}

static Node *rewrite_node(Copier *copier, Node *node) {
    const PooledRewriter *rewriter = copier->state;
    Node *rewritten = node->op == OP_SUM ? sum_of_values(copier, node) : NULL;
    bool is_added = node->op == OP_PUT_ADD && node->operand_count == 2 &&
                    rewriter->uses[node->operands[1]->id] == 1;
    for (int operand = 0; operand < 2 && !rewritten; operand++) {
        PooledProduct pooled;
        if (!find_pooled_product(copier, is_added ? node->operands[1] : node, operand, &pooled))
            continue;
        rewritten = is_added ? add_patches(copier, &pooled, node, rewriter->target)
                             : sum_over_windows(copier, &pooled, rewriter->target);
    }
    return rewritten ? rewritten : copy_node(copier, node);
}

static bool finds_first_maxima(const Node *node) {
    return node->op == OP_MIN && node->type.dtype == I32;
}

Graph *skip_pooled_zeros(Context *cx, Graph *graph, const Target *target) {
    if (!target->spends_memory || !holds_node(graph->root, finds_first_maxima)) return graph;
    return copy_graph(cx, graph, rewrite_node, &(PooledRewriter){target, tally_uses(cx, graph)});
}
