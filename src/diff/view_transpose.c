#include "diff/view_transpose.h"

#include "diff/diff_state.h"

#include <stdlib.h>

enum { NO_AXIS = -1 };

Patch new_patch(Builder *b, const Node *take, const View *view, Node *cotangent) {
    int rank = take->operands[0]->type.rank;
    Patch patch = {.take = take, .summed_axes = repeated_axes(take)};
    if (take->operand_count > 1) patch.indices = NEW_ARRAY(b->cx, Node *, rank);
    for (int axis = 0; patch.indices && axis < rank; axis++) {
        Node *index = patch.indices[axis] = view->axes[axis].index;
        if (index && index->type.rank) patch.summed_axes = 0;
    }
    patch.values = build_reduce(b, OP_SUM, cotangent, patch.summed_axes);
    return patch;
}

/* The view of the patch's values in the viewed tensor, or in its row along the axis `skipped`. */
static View patch_view(Patch patch, int skipped) {
    const Node *take = patch.take;
    View view = {0};
    for (int j = 0; j < take->type.rank; j++)
        if (!has_axis(patch.summed_axes, j)) view.dims[view.rank++] = take->type.dims[j];
    for (int from = 0, axis = 0; from < take->operands[0]->type.rank; from++) {
        if (from == skipped) continue;
        view.axes[axis].offset = take->map[from].offset;
        view.axes[axis].index = patch.indices ? patch.indices[from] : NULL;
        for (int j = 0, kept = 0; j < take->type.rank; j++)
            if (!has_axis(patch.summed_axes, j))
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

static bool find_slab(Builder *b, Type type, Patch patch, int skipped, Slab *slab) {
    View view = patch_view(patch, skipped);
    Box box;
    if (!find_box(&view, type.rank, &box)) return false;
    *slab = (Slab){.axis = NO_AXIS};
    for (int axis = 0; axis < type.rank; axis++) {
        if (box.dims[axis] == type.dims[axis]) continue;
        if (slab->axis != NO_AXIS) return false;
        *slab = (Slab){.axis = axis, .first = box.first[axis]};
    }
    slab->values = build_reshape(b, build_take(b, patch.values, &box.inverse), type.rank, box.dims);
    return true;
}

Node *patch_as_whole(Builder *b, Patch patch) {
    Type type = patch.take->operands[0]->type;
    Slab slab;
    if (element_count(patch.values->type) != element_count(type)) return NULL;
    return find_slab(b, type, patch, NO_AXIS, &slab) ? slab.values : NULL;
}

static int compare_slabs(const void *a, const void *b) {
    int64_t gap = ((const Slab *)a)->first - ((const Slab *)b)->first;
    return (gap > 0) - (gap < 0);
}

static Node *build_gap(Builder *b, Type type, int axis, int64_t count) {
    return build_slice(b, build_zeros(b, type), axis, 0, count, 1);
}

/* NULL unless the patches are slabs along one axis that do not overlap. */
static Node *join_slabs(Builder *b, Type type, Patches patches, int skipped) {
    Slab *slabs = NEW_ARRAY(b->cx, Slab, patches.count);
    for (int i = 0; i < patches.count; i++)
        if (!find_slab(b, type, patches.items[i], skipped, &slabs[i]) ||
            slabs[i].axis != slabs[0].axis)
            return NULL;
    int axis = slabs[0].axis;
    if (axis == NO_AXIS) return patches.count == 1 ? slabs[0].values : NULL;
    qsort(slabs, (size_t)patches.count, sizeof *slabs, compare_slabs);
    Nodes parts = {0};
    int64_t filled = 0;
    for (int i = 0; i < patches.count; i++) {
        if (slabs[i].first < filled) return NULL;
        PUSH(b->cx, parts, build_gap(b, type, axis, slabs[i].first - filled));
        PUSH(b->cx, parts, slabs[i].values);
        filled = slabs[i].first + slabs[i].values->type.dims[axis];
    }
    PUSH(b->cx, parts, build_gap(b, type, axis, type.dims[axis] - filled));
    return build_concat(b, parts.items, parts.count, axis);
}

static Node *add_through_view(Builder *b, Node *base, Patch patch, int skipped) {
    View view = patch_view(patch, skipped);
    Span at = b->at;
    b->at = patch.take->at;
    Node *sum = build_put(b, OP_PUT_ADD, base, patch.values, &view);
    b->at = at;
    return sum;
}

Node *apply_patch(Builder *b, Node *base, Patch patch) {
    return add_through_view(b, base, patch, NO_AXIS);
}

static Node *assemble(Builder *b, Type type, Patches patches, int skipped) {
    Node *sum = join_slabs(b, type, patches, skipped);
    if (sum) return sum;
    sum = build_zeros(b, type);
    FOR_EACH(patch, patches) sum = add_through_view(b, sum, patch, skipped);
    return sum;
}

Node *assemble_patches(Builder *b, Type type, Patches patches) {
    return assemble(b, type, patches, NO_AXIS);
}

int counted_axis(Patch patch, const Region *body) {
    const Node *take = patch.take;
    if (take->operand_count != 2) return NO_AXIS;
    int axis = 0;
    while (!patch.indices[axis]) axis++;
    if (patch.indices[axis] != body->counter || take->map[axis].offset ||
        take->operands[0]->type.dims[axis] != body->trips)
        return NO_AXIS;
    for (int j = 0; j < take->type.rank; j++)
        if (take->map[axis].steps[j]) return NO_AXIS;
    return axis;
}

Node *assemble_row(Builder *b, Type type, Patches patches, int axis) {
    int64_t dims[MAX_RANK];
    for (int j = 0; j < type.rank - 1; j++) dims[j] = type.dims[j + (j >= axis)];
    return assemble(b, tensor_type(b->cx, type.dtype, type.rank - 1, dims), patches, axis);
}
