/* The gradient of a depthwise convolution, a filter or an average pool adds each cotangent to a
 * window. Neighbouring windows overlap, so each load would wait for the stores before it. Instead,
 * each element of the result sums a window of the cotangents, which are padded with zeros. */
#include "base/extremes.h"
#include "opt/passes.h"

enum { NO_AXIS = -1, FEWEST_TERMS = 512, SHORTEST_ROW = 12 };

/* The terms are summed in a space that has the result's axes, and then one for each kind of tap. */
typedef struct {
    const Node *put;
    int rank;
    int64_t dims[MAX_RANK];
    int place_of[MAX_RANK]; /* in that space, for each axis of what is added */
    /* For each axis of the result: */
    int taps[MAX_RANK];     /* the axis of the space, or NO_AXIS */
    int64_t gaps[MAX_RANK]; /* between those taps */
} Windows;

static int64_t margin_of(const Windows *w, int axis) {
    return w->taps[axis] == NO_AXIS ? 0 : (w->dims[w->taps[axis]] - 1) * w->gaps[axis];
}

/* False unless the windows step by 1 over all of that axis, and are shorter than their count. */
static bool find_taps(Windows *w, Type added, int axis) {
    const int64_t *steps = w->put->map[axis].steps;
    int places = NO_AXIS;
    for (int j = 0; j < added.rank; j++)
        if (steps[j] == 1 && (places == NO_AXIS || added.dims[j] > added.dims[places])) places = j;
    w->taps[axis] = NO_AXIS;
    for (int j = 0; j < added.rank; j++) {
        if (!steps[j]) continue;
        if (steps[j] < 0 || w->place_of[j] != NO_AXIS) return false;
        w->place_of[j] = axis;
        if (j == places) continue;
        if (w->taps[axis] != NO_AXIS || w->rank == MAX_RANK) return false;
        w->place_of[j] = w->taps[axis] = w->rank++;
        w->dims[w->taps[axis]] = added.dims[j];
        w->gaps[axis] = steps[j];
    }
    int64_t count = places == NO_AXIS ? 1 : added.dims[places];
    w->dims[axis] = count + margin_of(w, axis);
    return w->dims[axis] == w->put->type.dims[axis] && margin_of(w, axis) < count;
}

static bool find_windows(const Node *put, const int *uses, Windows *w) {
    if (put->op != OP_PUT_ADD || put->operand_count != 2 || !is_float(put->type.dtype) ||
        uses[put->operands[1]->id] != 1)
        return false;
    Type added = view_type(put);
    if (element_count(added) < FEWEST_TERMS || element_count(added) > INT32_MAX / 16) return false;
    *w = (Windows){put, .rank = put->type.rank};
    for (int j = 0; j < added.rank; j++) w->place_of[j] = NO_AXIS;
    for (int axis = 0; axis < put->type.rank; axis++)
        if (!find_taps(w, added, axis)) return false;
    for (int j = 0; j < added.rank; j++)
        if (w->place_of[j] == NO_AXIS && added.dims[j] > 1) return false;
    /* Short rows leave the vectors to the channels, along which nothing overlaps. */
    int last = put->type.rank - 1;
    while (last >= 0 && w->taps[last] == NO_AXIS) last--;
    return last >= 0 && w->dims[last] >= SHORTEST_ROW;
}

/* A factor of what is added, as a view over the space with the result's axes unpadded. */
typedef struct {
    Node *node;
    View view;
    bool has_taps, has_places;
} WindowFactor;

/* It does not vary along the `repeated` axes. */
static WindowFactor factor_in_space(const Windows *w, Node *node, const uint8_t *labels,
                                    unsigned repeated) {
    int rank = w->put->type.rank;
    WindowFactor factor = {node, .view.rank = w->rank};
    for (int axis = 0; axis < node->type.rank; axis++) {
        if (node->type.dims[axis] == 1 || has_axis(repeated, axis)) continue;
        int place = w->place_of[labels ? labels[axis] : axis];
        factor.view.axes[axis].steps[place] = 1;
        factor.has_taps |= place >= rank;
        factor.has_places |= place < rank && w->taps[place] != NO_AXIS;
    }
    return factor;
}

/* The cotangents, and the weights or else no node. False if what is added is anything else. */
static bool find_factors(Copier *copier, const Windows *w, WindowFactor factors[2]) {
    Node *added = w->put->operands[1];
    if (added->op != OP_CONTRACT) {
        factors[0] = factor_in_space(w, copy_of(copier, added), NULL, repeated_axes(added));
        factors[1] = (WindowFactor){0};
        return !factors[0].has_taps;
    }
    WindowFactor found[2];
    for (int i = 0; i < 2; i++) {
        for (int axis = 0; axis < added->operands[i]->type.rank; axis++)
            if (added->labels->of[i][axis] >= added->type.rank) return false;
        found[i] = factor_in_space(w, copy_of(copier, added->operands[i]), added->labels->of[i], 0);
    }
    factors[0] = found[found[0].has_taps];
    factors[1] = found[!found[0].has_taps];
    return !factors[0].has_taps && !factors[1].has_places;
}

/* The part of the result that is wanted. */
typedef struct {
    int64_t first[MAX_RANK], dims[MAX_RANK];
} Crop;

static Node *windows_of_cotangents(Builder *b, const Windows *w, WindowFactor cotangents,
                                   Crop crop) {
    int rank = w->put->type.rank;
    View inside = {.rank = rank}, windows = {.rank = w->rank};
    int64_t padded[MAX_RANK];
    cotangents.view.rank = rank;
    for (int axis = 0; axis < w->rank; axis++)
        windows.dims[axis] = axis < rank ? crop.dims[axis] : w->dims[axis];
    for (int axis = 0; axis < rank; axis++) {
        int64_t margin = margin_of(w, axis), count = w->dims[axis] - margin;
        int64_t before = larger(margin - crop.first[axis], 0);
        cotangents.view.dims[axis] = inside.dims[axis] = count;
        padded[axis] = before + larger(count, crop.first[axis] + crop.dims[axis]);
        inside.axes[axis].offset = before;
        inside.axes[axis].steps[axis] = windows.axes[axis].steps[axis] = 1;
        windows.axes[axis].offset = before + crop.first[axis];
        if (margin) windows.axes[axis].steps[w->taps[axis]] = -w->gaps[axis];
    }
    Node *zeros = build_full(b, tensor_type(b->cx, w->put->type.dtype, rank, padded), 0);
    Node *values = build_take(b, cotangents.node, &cotangents.view);
    Node *with_border = build_put(b, OP_PUT, zeros, values, &inside);
    if (!with_border->name) with_border->name = cotangents.node->name;
    return build_take(b, with_border, &windows);
}

/* Or NULL. The padding's products are masked, so that it spreads no NaN among the weights. */
static Node *sum_of_windows(Copier *copier, const Windows *w, Crop crop) {
    Builder *b = copier->b;
    int rank = w->put->type.rank;
    WindowFactor factors[2];
    if (!find_factors(copier, w, factors)) return NULL;
    Node *terms = windows_of_cotangents(b, w, factors[0], crop);
    if (factors[1].node) {
        View *view = &factors[1].view;
        for (int axis = 0; axis < w->rank; axis++) {
            view->dims[axis] = terms->type.dims[axis];
            for (int j = 0; axis < rank && j < factors[1].node->type.rank; j++)
                view->axes[j].offset += view->axes[j].steps[axis] * crop.first[axis];
        }
        terms = build_binary(b, OP_MUL_MASKED, terms, build_take(b, factors[1].node, view));
    }
    unsigned taps = 0;
    for (int axis = 0; axis < rank; axis++)
        if (w->taps[axis] != NO_AXIS) taps |= 1U << w->taps[axis];
    return build_reduce(b, OP_SUM, terms, taps);
}

/* As where the padding of the convolution is cut off again. */
static Node *sum_what_is_taken(Copier *copier, const Node *take, const int *uses) {
    const Node *put = take->operands[0];
    Windows w;
    if (take->operand_count != 1 || uses[put->id] != 1 || !find_windows(put, uses, &w) ||
        !is_uniformly(put->operands[0], 0))
        return NULL;
    View view = view_of(take);
    Crop crop;
    for (int axis = 0; axis < put->type.rank; axis++) {
        crop.first[axis] = view.axes[axis].offset;
        crop.dims[axis] = 1;
        for (int j = 0; j < view.rank; j++) {
            int64_t reach = view.axes[axis].steps[j] * (view.dims[j] - 1);
            crop.first[axis] += smaller(reach, 0);
            crop.dims[axis] += larger(reach, -reach);
        }
        view.axes[axis].offset -= crop.first[axis];
    }
    Node *total = sum_of_windows(copier, &w, crop);
    return total ? build_take(copier->b, total, &view) : NULL;
}

Node *sum_overlapping_windows(Copier *copier, const Node *node, const int *uses) {
    if (node->op == OP_TAKE) return sum_what_is_taken(copier, node, uses);
    Windows w;
    if (!find_windows(node, uses, &w)) return NULL;
    Crop whole = {0};
    for (int axis = 0; axis < node->type.rank; axis++) whole.dims[axis] = node->type.dims[axis];
    Node *total = sum_of_windows(copier, &w, whole);
    if (!total || is_uniformly(node->operands[0], 0)) return total;
    return build_binary(copier->b, OP_ADD, copy_of(copier, node->operands[0]), total);
}
