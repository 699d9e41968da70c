/* A max pool hands each cotangent to one element of its window, so the gradients of the convolution
 * before it mostly multiply zeros. These products visit each window once instead, and read their
 * other factor at an offset that the window's choice gives. */
#include "graph/element_positions.h"
#include "opt/passes.h"
#include "opt/sparse_windows.h"

#include <math.h>
#include <stdlib.h>

enum {
    NO_AXIS = -1,
    FEWEST_DENSE_PRODUCTS = 1 << 15,
    FEWEST_TERMS_OF_A_TILE = 40,
    FEWEST_USES_OF_A_COPY = 16,
};

/* Of a dense product's time for as many vectors: no tile shares the loads. */
static const double COST_OF_GATHERING = 1.6;

typedef struct {
    const Target *target;
    const int *uses;
} PooledRewriter;

/* A contraction, one of whose factors is sparse. The new product's axes are those of that factor's
 * space, and then those that only the dense factor has, its *own*. */
typedef struct {
    const Node *product;
    SparseWindows windows;
    const Node *sparse;
    Node *dense;
    const uint8_t *sparse_labels, *dense_labels;
    int rank;
    int64_t dims[MAX_RANK];
    int axis_of_label[MAX_RANK]; /* NO_AXIS for one that the windows divide */
    View reading;                /* of the dense factor, over the new axes */
} PooledProduct;

static bool is_summed(const PooledProduct *p, int label) {
    return label >= p->product->type.rank;
}

static bool is_own(const PooledProduct *p, int axis) {
    return axis >= p->windows.place.rank;
}

/* The axis of the space that is just that axis of the sparse factor, or NO_AXIS. */
static int matching_axis(const PooledProduct *p, int axis) {
    const View *place = &p->windows.place;
    int j = axis_along(&p->windows, axis, ~0U);
    return j != NO_AXIS && !has_axis(p->windows.within, j) && place->axes[axis].steps[j] == 1 &&
                   place->dims[j] == p->sparse->type.dims[axis]
               ? j
               : NO_AXIS;
}

static bool find_pooled_product(const Node *product, int operand, PooledProduct *p) {
    if (product->op != OP_CONTRACT) return false;
    *p = (PooledProduct){product, .sparse = product->operands[operand],
                         .dense = product->operands[!operand],
                         .sparse_labels = product->labels->of[operand],
                         .dense_labels = product->labels->of[!operand]};
    if (!find_sparse_windows(p->sparse, &p->windows)) return false;
    const View *place = &p->windows.place;
    for (; p->rank < place->rank; p->rank++) p->dims[p->rank] = place->dims[p->rank];
    for (int axis = 0; axis < p->sparse->type.rank; axis++)
        p->axis_of_label[p->sparse_labels[axis]] = matching_axis(p, axis);
    for (int axis = 0; axis < p->dense->type.rank; axis++) {
        int shared = p->sparse->type.rank - 1;
        while (shared >= 0 && p->sparse_labels[shared] != p->dense_labels[axis]) shared--;
        if (shared >= 0) {
            p->reading.axes[axis] = place->axes[shared];
            continue;
        }
        if (p->rank == MAX_RANK) return false;
        p->dims[p->rank] = p->dense->type.dims[axis];
        p->reading.axes[axis].steps[p->rank] = 1;
        p->axis_of_label[p->dense_labels[axis]] = p->rank++;
    }
    p->reading.rank = p->rank;
    return true;
}

static double count_along(const PooledProduct *p, unsigned axes) {
    double count = 1;
    for (int axis = 0; axis < p->rank; axis++)
        if (has_axis(axes, axis)) count *= (double)p->dims[axis];
    return count;
}

/* The dense factor as positions in one vector of the elements that it views. */
typedef struct {
    Node *viewed;
    int order[MAX_RANK]; /* of that tensor's axes in the vector */
    int64_t offset, steps[MAX_RANK];
} FlatReading;

static bool is_fixed_view(const Node *node) {
    return node->op == OP_TAKE && node->operand_count == 1;
}

/* The longest axis along which only own axes move, such as the channels. */
static int channel_axis(const PooledProduct *p, const View *view, Type viewed) {
    int best = viewed.rank - 1;
    int64_t longest = 1;
    for (int axis = 0; axis < viewed.rank; axis++) {
        bool is_plain = viewed.dims[axis] > longest;
        for (int j = 0; j < p->rank; j++) is_plain &= !view->axes[axis].steps[j] || is_own(p, j);
        if (is_plain) longest = viewed.dims[best = axis];
    }
    return best;
}

/* With the channels last, so that they and a window's last axis make one run of elements. */
static FlatReading flat_reading(const PooledProduct *p, const View *view, Node *viewed) {
    FlatReading flat = {.viewed = viewed};
    int rank = viewed->type.rank, last = channel_axis(p, view, viewed->type);
    int64_t stride = 1;
    for (int place = rank - 1; place >= 0; place--) {
        int axis = flat.order[place] = place == rank - 1 ? last : place + (place >= last);
        flat.offset += stride * view->axes[axis].offset;
        for (int j = 0; j < p->rank; j++) flat.steps[j] += stride * view->axes[axis].steps[j];
        stride *= viewed->type.dims[axis];
    }
    return flat;
}

static bool is_worth_gathering(Context *cx, const PooledProduct *p, const FlatReading *flat,
                               const Target *target) {
    int64_t run = 1;
    for (int j = p->windows.place.rank; j < p->rank; j++) {
        if (flat->steps[j] != run) continue;
        run *= p->dims[j];
        j = p->windows.place.rank - 1;
    }
    double lanes = (double)target->vector_bytes / dtypes[p->dense->type.dtype].bytes;
    double products = count_along(p, ~p->windows.within);
    double dense_products = (double)element_count(iteration_space(cx, p->product));
    double waste = ceil((double)run / lanes) * lanes / (double)run;
    return dense_products >= FEWEST_DENSE_PRODUCTS && products <= INT32_MAX &&
           products >= FEWEST_USES_OF_A_COPY * (double)element_count(flat->viewed->type) &&
           products * waste * COST_OF_GATHERING < dense_products;
}

/* Its axes are listed in `kept`: those of the space that are not `summed`, and then the own ones,
 * as they lie in memory. */
static Node *gathered_product(Copier *copier, const PooledProduct *p, const FlatReading *flat,
                              unsigned summed, uint8_t *kept) {
    Builder *b = copier->b;
    int64_t count = element_count(flat->viewed->type);
    Node *elements = build_reshape(b, build_transpose(b, flat->viewed, flat->order), 1, &count);
    View view = {.rank = p->rank, .axes[0].offset = flat->offset};
    int64_t index_dims[MAX_RANK];
    uint8_t labels[MAX_RANK];
    int rank = 0;
    for (int j = 0; j < p->rank; j++) {
        view.dims[j] = has_axis(p->windows.within, j) ? 1 : p->dims[j];
        view.axes[0].steps[j] = flat->steps[j];
        index_dims[j] = is_own(p, j) ? 1 : view.dims[j];
        labels[j] = (uint8_t)j;
        if (has_axis(summed, j) || view.dims[j] == 1) continue;
        int place = rank++;
        for (; place && is_own(p, kept[place - 1]) && flat->steps[kept[place - 1]] < flat->steps[j];
             place--)
            kept[place] = kept[place - 1];
        kept[place] = (uint8_t)j;
    }
    view.axes[0].index =
        build_reshape(b, chosen_offsets(copier, &p->windows, flat->steps), p->rank, index_dims);
    return build_contract(b, window_values(copier, &p->windows), labels,
                          build_take(b, elements, &view), labels, rank, kept);
}

/* Adds up the parts in a tensor of that type, where `placing` puts them. It is a view of one
 * vector, so that its axes stay in the order in which the dense factor has them. */
static Node *add_up(Builder *b, const PooledProduct *p, const FlatReading *flat, Node *parts,
                    const uint8_t *kept, Type type, const View *placing) {
    int64_t nearness[MAX_RANK];
    for (int axis = 0; axis < type.rank; axis++) {
        nearness[axis] = INT64_MAX - axis;
        for (int j = p->windows.place.rank; j < p->rank; j++)
            if (placing->axes[axis].steps[j]) nearness[axis] = llabs(flat->steps[j]);
    }
    View reading = {.rank = type.rank}, adding = {.rank = parts->type.rank};
    for (int axis = 0; axis < type.rank; axis++) {
        int64_t stride = 1;
        for (int other = 0; other < type.rank; other++)
            if (nearness[other] < nearness[axis] ||
                (nearness[other] == nearness[axis] && other > axis))
                stride *= type.dims[other];
        reading.dims[axis] = type.dims[axis];
        reading.axes[0].steps[axis] = stride;
        adding.axes[0].offset += stride * placing->axes[axis].offset;
        for (int j = 0; j < adding.rank; j++)
            adding.axes[0].steps[j] += stride * placing->axes[axis].steps[kept[j]];
    }
    for (int j = 0; j < adding.rank; j++) adding.dims[j] = parts->type.dims[j];
    Node *zeros =
        build_full(b, tensor_type(b->cx, type.dtype, 1, (int64_t[]){element_count(type)}), 0);
    return build_take(b, build_put(b, OP_PUT_ADD, zeros, parts, &adding), &reading);
}

/* As for a convolution's kernel: the windows are summed over. Or NULL. */
static Node *sum_over_windows(Copier *copier, PooledProduct *p, const Target *target) {
    Builder *b = copier->b;
    View placing = {0};
    unsigned summed = (1U << p->windows.place.rank) - 1;
    for (int label = 0; label < p->product->type.rank; label++) {
        int axis = p->axis_of_label[label];
        if (axis == NO_AXIS) return NULL;

        placing.axes[label].steps[axis] = 1;
        summed &= ~(1U << axis);
    }
    Node *dense = copy_of(copier, p->dense);
    View view = p->reading;
    if (is_fixed_view(dense)) {
        View shown = view_of(dense);
        dense = dense->operands[0];
        view = composed_view(&shown, dense->type.rank, &p->reading);
    }
    FlatReading flat = flat_reading(p, &view, dense);
    if (!is_worth_gathering(b->cx, p, &flat, target)) return NULL;

    /* Each picture adds to the result in turn, and so stays in the nearest cache. */
    summed &= ~p->windows.within;
    while (summed && count_along(p, summed & (summed - 1)) >= FEWEST_TERMS_OF_A_TILE)
        summed &= summed - 1;
    uint8_t kept[MAX_RANK];
    Node *parts = gathered_product(copier, p, &flat, summed, kept);
    return add_up(b, p, &flat, parts, kept, p->product->type, &placing);
}

/* The own axis that moves along the same axis of the sum as the window's does, or NO_AXIS. */
static int tap_axis(const PooledProduct *p, const View *placing, int rank, int within,
                    int64_t *shift) {
    int found = NO_AXIS, moves = 0;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t *steps = placing->axes[axis].steps;
        moves += steps[within] != 0;
        for (int j = p->windows.place.rank; j < p->rank && steps[within] > 0; j++) {
            if (steps[j] <= 0 || steps[within] % steps[j]) continue;
            found = j;
            *shift = steps[within] / steps[j];
        }
    }
    for (int axis = 0; axis < rank && found != NO_AXIS; axis++)
        moves += placing->axes[axis].steps[found] != 0;
    return moves == 2 ? found : NO_AXIS;
}

/* As for a convolution's input. Each window adds to a patch that holds the kernel wherever the
 * choice puts it, and zeros around that. Or NULL. */
static Node *add_patches(Copier *copier, PooledProduct *p, const Node *put, const Target *target) {
    Builder *b = copier->b;
    View in_product = {.rank = p->rank};
    unsigned summed = 0;
    for (int axis = 0; axis < p->sparse->type.rank; axis++) {
        int label = p->sparse_labels[axis];
        if (!is_summed(p, label))
            in_product.axes[label] = p->windows.place.axes[axis];
        else if (p->axis_of_label[label] == NO_AXIS)
            return NULL;
        else
            summed |= 1U << p->axis_of_label[label];
    }
    for (int axis = 0; axis < p->dense->type.rank; axis++) {
        int label = p->dense_labels[axis], j = p->axis_of_label[label];
        if (j == NO_AXIS) return NULL;
        if (is_own(p, j)) in_product.axes[label].steps[j] = 1;
    }
    View added = view_of(put);
    View placing = composed_view(&added, put->type.rank, &in_product);
    View padded = whole_view(p->dense->type), inside = padded;
    for (int within = 0; within < p->windows.place.rank; within++) {
        if (!has_axis(p->windows.within, within)) continue;
        int64_t shift = 0;
        int tap = tap_axis(p, &placing, put->type.rank, within, &shift);
        if (tap == NO_AXIS) return NULL;
        int axis = 0;
        while (!p->reading.axes[axis].steps[tap]) axis++;
        int64_t margin = (p->dims[within] - 1) * shift;
        p->dims[tap] += margin;
        padded.dims[axis] += 2 * margin;
        inside.axes[axis].offset = p->reading.axes[axis].offset += margin;
        p->reading.axes[axis].steps[within] = -shift;
    }
    Type type = {p->dense->type.dtype, padded.rank, padded.dims};
    if (count_along(p, ~p->windows.within) > INT32_MAX || element_count(type) > INT32_MAX)
        return NULL;
    Node *zeros = build_full(b, tensor_type(b->cx, type.dtype, type.rank, type.dims), 0);
    FlatReading flat = flat_reading(
        p, &p->reading, build_put(b, OP_PUT, zeros, copy_of(copier, p->dense), &inside));
    if (!is_worth_gathering(b->cx, p, &flat, target)) return NULL;
    uint8_t kept[MAX_RANK];
    Node *patches = gathered_product(copier, p, &flat, summed, kept);
    Node *total = add_up(b, p, &flat, patches, kept, put->type, &placing);
    return is_uniformly(put->operands[0], 0)
               ? total
               : build_binary(b, OP_ADD, copy_of(copier, put->operands[0]), total);
}

/* As for a bias. Or NULL. */
static Node *sum_of_values(Copier *copier, const Node *sum) {
    PooledProduct p = {.sparse = sum->operands[0]};
    if (!find_sparse_windows(p.sparse, &p.windows)) return NULL;
    Node *values = window_values(copier, &p.windows);
    unsigned summed = ~0U;
    int previous = NO_AXIS;
    for (int axis = 0; axis < p.sparse->type.rank; axis++) {
        if (has_axis(sum->axes, axis) || p.sparse->type.dims[axis] == 1) continue;
        int j = matching_axis(&p, axis);
        if (j <= previous) return NULL;
        summed &= ~(1U << (previous = j));
    }
    return build_reshape(copier->b, build_reduce(copier->b, OP_SUM, values, summed), sum->type.rank,
                         sum->type.dims);
}

static Node *rewrite_node(Copier *copier, Node *node) {
    const PooledRewriter *rewriter = copier->state;
    Node *rewritten = node->op == OP_SUM ? sum_of_values(copier, node) : NULL;
    bool adds_product = node->op == OP_PUT_ADD && node->operand_count == 2 &&
                        rewriter->uses[node->operands[1]->id] == 1;
    for (int operand = 0; operand < 2 && !rewritten; operand++) {
        PooledProduct p;
        if (!find_pooled_product(adds_product ? node->operands[1] : node, operand, &p)) continue;
        rewritten = adds_product ? add_patches(copier, &p, node, rewriter->target)
                                 : sum_over_windows(copier, &p, rewriter->target);
    }
    return rewritten ? rewritten : copy_node(copier, node);
}

static bool is_first_maximum(const Node *node) {
    return node->op == OP_MIN && node->type.dtype == I32;
}

Graph *skip_pooled_zeros(Context *cx, Graph *graph, const Target *target) {
    if (!target->spends_memory || !holds_node(graph->root, is_first_maximum)) return graph;
    return copy_graph(cx, graph, rewrite_node, &(PooledRewriter){target, tally_uses(cx, graph)});
}
