#include "diff/view_transpose.h"

#include "diff/diff_state.h"

#include <stdlib.h>

enum { NO_AXIS = -1 };

Scatter new_scatter(Builder *b, const Node *take, const View *view, Node *cotangent) {
    int rank = take->operands[0]->type.rank;
    Scatter scatter = {.take = take, .summed_axes = repeated_axes(take)};
    if (take->operand_count > 1) scatter.indices = NEW_ARRAY(b->cx, Node *, rank);
    for (int axis = 0; scatter.indices && axis < rank; axis++) {
        Node *index = scatter.indices[axis] = view->axes[axis].index;
        if (index && index->type.rank) scatter.summed_axes = 0;
    }
    scatter.values = build_reduce(b, OP_SUM, cotangent, scatter.summed_axes);
    return scatter;
}

/* The view of the scatter's values in the viewed tensor, or in its row along the axis `skipped`. */
static View scatter_view(Scatter scatter, int skipped) {
    const Node *take = scatter.take;
    View view = {0};
    for (int j = 0; j < take->type.rank; j++)
        if (!has_axis(scatter.summed_axes, j)) view.dims[view.rank++] = take->type.dims[j];
    for (int from = 0, axis = 0; from < take->operands[0]->type.rank; from++) {
        if (from == skipped) continue;
        view.axes[axis].offset = take->map[from].offset;
        view.axes[axis].index = scatter.indices ? scatter.indices[from] : NULL;
        for (int j = 0, kept = 0; j < take->type.rank; j++)
            if (!has_axis(scatter.summed_axes, j))
                view.axes[axis].steps[kept++] = take->map[from].steps[j];
        axis++;
    }
    return view;
}

static int axis_with_step(const View *view, int axis, int64_t step, unsigned used) {
    for (int j = 0; j < view->rank; j++)
        if (!has_axis(used, j) && llabs(view->axes[axis].steps[j]) == step) return j;
    return NO_AXIS;
}

/* The part of a tensor that a view covers, if that is a box with each element covered once. */
typedef struct {
    int64_t first[MAX_RANK], dims[MAX_RANK];
    View inverse; /* puts the view's elements in the box's order */
} Box;

/* The view's axes that move along one axis of the tensor must count like the digits of a number. */
static bool find_box(const View *view, int rank, Box *box) {
    int digits[MAX_RANK];
    int count = 0;
    unsigned used = 0;
    bool is_flipped[MAX_RANK] = {0};
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (view->axes[axis].index) return false;
        box->first[axis] = view->axes[axis].offset;
        box->dims[axis] = 1;
        int unplaced = 0;
        for (int j = 0; j < view->rank; j++) unplaced += view->axes[axis].steps[j] != 0;
        for (; unplaced > 0; unplaced--) {
            int j = axis_with_step(view, axis, box->dims[axis], used);
            if (j == NO_AXIS) return false;
            is_flipped[j] = view->axes[axis].steps[j] < 0;
            if (is_flipped[j]) box->first[axis] -= box->dims[axis] * (view->dims[j] - 1);
            box->dims[axis] *= view->dims[j];
            used |= 1U << j;
            digits[count++] = j;
        }
    }
    box->inverse = (View){.rank = count};
    for (int k = 0; k < count; k++) {
        int j = digits[count - 1 - k];
        box->inverse.dims[k] = view->dims[j];
        box->inverse.axes[j].steps[k] = is_flipped[j] ? -1 : 1;
        box->inverse.axes[j].offset = is_flipped[j] ? view->dims[j] - 1 : 0;
    }
    return true;
}

/* A box that is whole along every axis but at most one. */
typedef struct {
    int axis;
    int64_t first;
    Node *values;
} Slab;

static bool find_slab(Builder *b, Type type, Scatter scatter, int skipped, Slab *slab) {
    View view = scatter_view(scatter, skipped);
    Box box;
    if (!find_box(&view, type.rank, &box)) return false;
    *slab = (Slab){.axis = NO_AXIS};
    for (int axis = 0; axis < type.rank; axis++) {
        if (box.dims[axis] == type.dims[axis]) continue;
        if (slab->axis != NO_AXIS) return false;
        *slab = (Slab){.axis = axis, .first = box.first[axis]};
    }
    slab->values =
        build_reshape(b, build_take(b, scatter.values, &box.inverse), type.rank, box.dims);
    return true;
}

Node *scatter_as_whole(Builder *b, Scatter scatter) {
    Type type = scatter.take->operands[0]->type;
    Slab slab;
    if (element_count(scatter.values->type) != element_count(type)) return NULL;
    return find_slab(b, type, scatter, NO_AXIS, &slab) ? slab.values : NULL;
}

static int compare_slabs(const void *a, const void *b) {
    int64_t gap = ((const Slab *)a)->first - ((const Slab *)b)->first;
    return (gap > 0) - (gap < 0);
}

static Node *build_gap(Builder *b, Type type, int axis, int64_t count) {
    return build_slice(b, build_zeros(b, type), axis, 0, count, 1);
}

/* NULL unless the scatters are slabs along one axis that do not overlap. */
static Node *join_slabs(Builder *b, Type type, Scatters scatters, int skipped) {
    Slab *slabs = NEW_ARRAY(b->cx, Slab, scatters.count);
    for (int i = 0; i < scatters.count; i++)
        if (!find_slab(b, type, scatters.items[i], skipped, &slabs[i]) ||
            slabs[i].axis != slabs[0].axis)
            return NULL;
    int axis = slabs[0].axis;
    if (axis == NO_AXIS) return scatters.count == 1 ? slabs[0].values : NULL;
    qsort(slabs, (size_t)scatters.count, sizeof *slabs, compare_slabs);
    Nodes parts = {0};
    int64_t filled = 0;
    for (int i = 0; i < scatters.count; i++) {
        if (slabs[i].first < filled) return NULL;
        PUSH(b->cx, parts, build_gap(b, type, axis, slabs[i].first - filled));
        PUSH(b->cx, parts, slabs[i].values);
        filled = slabs[i].first + slabs[i].values->type.dims[axis];
    }
    PUSH(b->cx, parts, build_gap(b, type, axis, type.dims[axis] - filled));
    return build_concat(b, parts.items, parts.count, axis);
}

static Node *add_through_view(Builder *b, Node *base, Scatter scatter, int skipped) {
    View view = scatter_view(scatter, skipped);
    Span at = b->at;
    b->at = scatter.take->at;
    Node *sum = build_put(b, OP_PUT_ADD, base, scatter.values, &view);
    b->at = at;
    return sum;
}

Node *apply_scatter(Builder *b, Node *base, Scatter scatter) {
    return add_through_view(b, base, scatter, NO_AXIS);
}

static Node *assemble(Builder *b, Type type, Scatters scatters, int skipped) {
    Node *sum = join_slabs(b, type, scatters, skipped);
    if (sum) return sum;
    sum = build_zeros(b, type);
    FOR_EACH(scatter, scatters) sum = add_through_view(b, sum, scatter, skipped);
    return sum;
}

Node *assemble_scatters(Builder *b, Type type, Scatters scatters) {
    return assemble(b, type, scatters, NO_AXIS);
}

int counted_axis(Scatter scatter, const Region *body) {
    const Node *take = scatter.take;
    if (take->operand_count != 2) return NO_AXIS;
    int axis = 0;
    while (!scatter.indices[axis]) axis++;
    if (scatter.indices[axis] != body->counter || take->map[axis].offset ||
        take->operands[0]->type.dims[axis] != body->loop.trips)
        return NO_AXIS;
    for (int j = 0; j < take->type.rank; j++)
        if (take->map[axis].steps[j]) return NO_AXIS;
    return axis;
}

Node *assemble_row(Builder *b, Type type, Scatters scatters, int axis) {
    int64_t dims[MAX_RANK];
    for (int j = 0; j < type.rank - 1; j++) dims[j] = type.dims[j + (j >= axis)];
    return assemble(b, tensor_type(b->cx, type.dtype, type.rank - 1, dims), scatters, axis);
}
