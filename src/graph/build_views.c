/* Builders for TAKE, PUT and PUT_ADD, and for the slices, transposes, broadcasts and reshapes that
 * they express. A view of a view becomes one view, and an affine index joins the view's map. */
#include "graph/element_positions.h"
#include "graph/intern.h"

enum { DEEPEST_AFFINE_INDEX = 6 };

View whole_view(Type type) {
    View view = {.rank = type.rank};
    for (int axis = 0; axis < type.rank; axis++) {
        view.dims[axis] = type.dims[axis];
        view.axes[axis].steps[axis] = 1;
    }
    return view;
}

View view_of(const Node *take_or_put) {
    Type space = view_type(take_or_put);
    View view = {.rank = space.rank};
    for (int j = 0; j < space.rank; j++) view.dims[j] = space.dims[j];
    for (int axis = 0; axis < take_or_put->operands[0]->type.rank; axis++) {
        const AxisMap *map = &take_or_put->map[axis];
        view.axes[axis].offset = map->offset;
        for (int j = 0; j < space.rank; j++) view.axes[axis].steps[j] = map->steps[j];
        if (map->index_operand) view.axes[axis].index = take_or_put->operands[map->index_operand];
    }
    return view;
}

View composed_view(const View *inner, int rank, const View *outer) {
    View view = {.rank = outer->rank};
    for (int j = 0; j < view.rank; j++) view.dims[j] = outer->dims[j];
    for (int axis = 0; axis < rank; axis++) {
        view.axes[axis].offset = inner->axes[axis].offset;
        for (int middle = 0; middle < inner->rank; middle++) {
            int64_t step = inner->axes[axis].steps[middle];
            view.axes[axis].offset += step * outer->axes[middle].offset;
            for (int j = 0; j < view.rank; j++)
                view.axes[axis].steps[j] += step * outer->axes[middle].steps[j];
        }
    }
    return view;
}

static View view_without(Type type, unsigned axes) {
    View view = {0};
    for (int axis = 0; axis < type.rank; axis++) {
        if (has_axis(axes, axis)) continue;
        view.dims[view.rank] = type.dims[axis];
        view.axes[axis].steps[view.rank++] = 1;
    }
    return view;
}

View item_view(Type type, Node *index) {
    View view = view_without(type, 1);
    view.axes[0].index = index;
    return view;
}

static unsigned long_axes(Type type) {
    unsigned axes = 0;
    for (int axis = 0; axis < type.rank; axis++) axes |= (unsigned)(type.dims[axis] > 1) << axis;
    return axes;
}

unsigned repeated_axes(const Node *node) {
    unsigned axes = long_axes(node->type);
    if (node->op == OP_CONSTANT && node->constant.is_uniform) return axes;
    if (node->op != OP_TAKE) return 0;
    for (int axis = 0; axis < node->operands[0]->type.rank; axis++)
        for (int j = 0; j < node->type.rank; j++)
            if (node->map[axis].steps[j]) axes &= ~(1U << j);
    for (int i = 1; i < node->operand_count; i++)
        if (node->operands[i]->type.rank) axes &= repeated_axes(node->operands[i]);
    return axes;
}

bool find_rearrangement(const Node *node, int *places) {
    if (node->op != OP_TAKE || node->operand_count > 1) return false;
    Type whole = node->operands[0]->type;
    unsigned used = 0;
    for (int axis = 0; axis < whole.rank; axis++) {
        int along = 0;
        while (along < node->type.rank && node->map[axis].steps[along] != 1) along++;
        places[axis] = whole.dims[axis] == 1 ? -1 : along;
        if (whole.dims[axis] == 1) continue;
        if (along == node->type.rank || has_axis(used, along) ||
            node->type.dims[along] != whole.dims[axis])
            return false;
        used |= 1U << along;
    }
    return element_count(node->type) == element_count(whole);
}

unsigned axes_under(const Node *take, const int *places, unsigned axes) {
    unsigned under = 0;
    for (int axis = 0; axis < take->operands[0]->type.rank; axis++)
        if (places[axis] >= 0 && has_axis(axes, places[axis])) under |= 1U << axis;
    return under;
}

Node *drop_axes(Builder *b, Node *x, unsigned axes) {
    if (!axes) return x;
    View view = view_without(x->type, axes);
    return build_take(b, x, &view);
}

typedef struct {
    int64_t start;
    int64_t steps[MAX_RANK];
} Affine;

static bool find_affine_constant(Context *cx, const Node *index, Affine *found) {
    int64_t strides[MAX_RANK] = {0};
    dense_strides(index->type, strides);
    found->start = constant_element(index, 0).whole;
    if (index->constant.is_uniform) return true;
    for (int j = 0; j < index->type.rank; j++)
        if (index->type.dims[j] > 1)
            found->steps[j] = constant_element(index, strides[j]).whole - found->start;
    const int64_t *expected = affine_positions(cx, index->type, found->start, found->steps);
    for (int64_t i = 0, count = element_count(index->type); i < count; i++)
        if (expected[i] != index->constant.elements[i].whole) return false;
    return true;
}

/* In 32 bits, as the index itself is worked out. */
static int64_t add_multiple(int64_t sum, int64_t x, int64_t factor) {
    return (int32_t)((uint32_t)sum + (uint32_t)x * (uint32_t)factor);
}

static void add_affine(Affine *sum, const Affine *part, int64_t factor) {
    sum->start = add_multiple(sum->start, part->start, factor);
    for (int j = 0; j < MAX_RANK; j++)
        sum->steps[j] = add_multiple(sum->steps[j], part->steps[j], factor);
}

/* Whether each element of `index` is an affine function of its position. */
static bool find_affine(Context *cx, const Node *index, int depth, Affine *found) {
    *found = (Affine){.steps = {index->op == OP_IOTA}};
    if (index->op == OP_IOTA) return true;
    if (index->op == OP_CONSTANT) return find_affine_constant(cx, index, found);
    if (index->is_runtime || depth == 0) return false;
    Affine parts[2] = {0};
    bool is_view = index->op == OP_TAKE && index->operand_count == 1;
    bool is_scaling = index->op == OP_MUL && index->operands[1]->op == OP_CONSTANT &&
                      index->operands[1]->constant.is_uniform;
    if (!is_view && !is_scaling && index->op != OP_ADD && index->op != OP_SUB) return false;
    for (int i = 0; i < index->operand_count; i++)
        if (!find_affine(cx, index->operands[i], depth - 1, &parts[i])) return false;
    if (is_view) {
        found->start = parts[0].start;
        for (int axis = 0; axis < index->operands[0]->type.rank; axis++) {
            Affine along = {index->map[axis].offset, {0}};
            for (int j = 0; j < index->type.rank; j++) along.steps[j] = index->map[axis].steps[j];
            add_affine(found, &along, parts[0].steps[axis]);
        }
        return true;
    }
    add_affine(found, &parts[0], is_scaling ? parts[1].start : 1);
    if (!is_scaling) add_affine(found, &parts[1], index->op == OP_ADD ? 1 : -1);
    return true;
}

/* One spelling for each view, so that equal views are shared. */
static void normalise(Builder *b, View *view, int viewed_rank) {
    for (int axis = 0; axis < viewed_rank; axis++) {
        Node *index = view->axes[axis].index;
        if (index) {
            index = build_convert(b, index, I32);
            if (index->type.rank) index = build_broadcast(b, index, view->rank, view->dims);
            if (repeated_axes(index) == long_axes(index->type)) index = drop_axes(b, index, ~0U);
            Affine affine;
            if (find_affine(b->cx, index, DEEPEST_AFFINE_INDEX, &affine)) {
                view->axes[axis].offset += affine.start;
                for (int j = 0; j < view->rank; j++) view->axes[axis].steps[j] += affine.steps[j];
                index = NULL;
            }
            view->axes[axis].index = index;
        }
        for (int j = 0; j < view->rank; j++)
            if (view->dims[j] == 1) view->axes[axis].steps[j] = 0;
    }
}

static bool is_whole(const View *view, Type viewed) {
    if (view->rank != viewed.rank) return false;
    for (int axis = 0; axis < viewed.rank; axis++) {
        if (view->dims[axis] != viewed.dims[axis] || view->axes[axis].offset ||
            view->axes[axis].index)
            return false;
        for (int j = 0; j < view->rank; j++)
            if (view->axes[axis].steps[j] != (j == axis && view->dims[j] > 1)) return false;
    }
    return true;
}

/* Whether the static part of the view stays within `first`..`first + count - 1` on that axis. */
static bool stays_within(const View *view, int axis, int64_t first, int64_t count) {
    int64_t least = view->axes[axis].offset;
    int64_t greatest = least;
    for (int j = 0; j < view->rank; j++) {
        int64_t reach = view->axes[axis].steps[j] * (view->dims[j] - 1);
        *(reach < 0 ? &least : &greatest) += reach;
    }
    return least >= first && greatest < first + count;
}

/* Unrolling can bring to light a position outside the tensor, in code that never runs. */
static bool is_unreachable(const View *view, Type viewed) {
    for (int axis = 0; axis < viewed.rank; axis++)
        if (!view->axes[axis].index && !stays_within(view, axis, 0, viewed.dims[axis])) return true;
    return element_count(viewed) == 0;
}

static Node *add_scaled(Builder *b, Node *sum, Node *index, int64_t factor) {
    Node *term = build_with_number(b, OP_MUL, index, (double)factor);
    return sum ? build_binary(b, OP_ADD, sum, term) : term;
}

static Node *take_of_take(Builder *b, const Node *inner, const View *outer) {
    View shown = view_of(inner);
    View view = composed_view(&shown, inner->operands[0]->type.rank, outer);
    for (int axis = 0; axis < inner->operands[0]->type.rank; axis++) {
        Node *index = shown.axes[axis].index;
        if (index && index->type.rank) index = build_take(b, index, outer);
        for (int middle = 0; middle < shown.rank; middle++) {
            int64_t step = shown.axes[axis].steps[middle];
            if (step && outer->axes[middle].index)
                index = add_scaled(b, index, outer->axes[middle].index, step);
        }
        view.axes[axis].index = index;
    }
    return build_take(b, inner->operands[0], &view);
}

/* The one part of a concatenation that the view reads, with the view shifted to it; or NULL. */
static Node *only_part_read(const Node *concat, View *view) {
    int axis = concat->axis;
    int64_t first = 0;
    for (int i = 0; i < concat->operand_count && !view->axes[axis].index; i++) {
        Node *part = concat->operands[i];
        if (stays_within(view, axis, first, part->type.dims[axis])) {
            view->axes[axis].offset -= first;
            return part;
        }
        first += part->type.dims[axis];
    }
    return NULL;
}

static Node *intern_view(Builder *b, Op op, Type type, Node *viewed, Node *values,
                         const View *view) {
    Node *operands[MAX_RANK + 2] = {viewed, values};
    int count = values ? 2 : 1;
    AxisMap map[MAX_RANK];
    for (int axis = 0; axis < viewed->type.rank; axis++) {
        Node *index = view->axes[axis].index;
        map[axis] = (AxisMap){view->axes[axis].offset, view->axes[axis].steps, index ? count : 0};
        if (index) operands[count++] = index;
    }
    Node draft = {.op = op, .type = type, .operands = operands, .operand_count = count, .map = map};
    return intern_node(b, &draft);
}

Node *build_take(Builder *b, Node *x, const View *view) {
    Type type = checked_type(b, x->type.dtype, view->rank, view->dims);
    if (element_count(type) == 0) return build_full(b, type, 0);
    if (x->op == OP_CONSTANT && x->constant.is_uniform)
        return build_uniform(b, type, x->constant.elements[0]);
    View normal = *view;
    normalise(b, &normal, x->type.rank);
    if (is_unreachable(&normal, x->type)) return build_full(b, type, 0);
    while (x->op == OP_CONCAT) {
        Node *part = only_part_read(x, &normal);
        if (!part) break;
        x = part;
        if (x->op == OP_CONSTANT) return build_take(b, x, &normal);
    }
    if (is_whole(&normal, x->type)) return x;
    if (x->op == OP_TAKE) return take_of_take(b, x, &normal);
    return intern_view(b, OP_TAKE, type, x, NULL, &normal);
}

Node *build_put(Builder *b, Op op, Node *base, Node *values, const View *view) {
    REQUIRE(b->cx, base->type.dtype == values->type.dtype);
    values = build_broadcast(b, values, view->rank, view->dims);
    bool changes_nothing = is_uniformly(values, 0) && (op == OP_PUT_ADD || is_uniformly(base, 0));
    if (element_count(values->type) == 0 || changes_nothing) return base;
    View normal = *view;
    normalise(b, &normal, base->type.rank);
    if (is_unreachable(&normal, base->type)) return base;
    if (is_whole(&normal, base->type))
        return op == OP_PUT ? values : build_binary(b, OP_ADD, base, values);
    return intern_view(b, op, base->type, base, values, &normal);
}

Node *build_broadcast(Builder *b, Node *x, int rank, const int64_t *dims) {
    Type wanted = {x->type.dtype, rank, dims};
    if (same_shape(x->type, wanted)) return x;
    View view = {.rank = rank};
    for (int j = 0; j < rank; j++) view.dims[j] = dims[j];
    for (int axis = 0; axis < x->type.rank; axis++) {
        int j = rank - x->type.rank + axis;
        if (j < 0 || (x->type.dims[axis] != dims[j] && x->type.dims[axis] != 1))
            fail_at(b->cx, b->at, "cannot broadcast %s to %s", type_text(b->cx, x->type),
                    type_text(b->cx, wanted));
        view.axes[axis].steps[j] = x->type.dims[axis] != 1;
    }
    return build_take(b, x, &view);
}

Node *build_transpose(Builder *b, Node *x, const int *order) {
    View view = {.rank = x->type.rank};
    for (int j = 0; j < view.rank; j++) {
        view.dims[j] = x->type.dims[order[j]];
        view.axes[order[j]].steps[j] = 1;
    }
    return build_take(b, x, &view);
}

Node *build_transposed(Builder *b, Node *matrices) {
    int rank = matrices->type.rank;
    REQUIRE(b->cx, rank >= 2);
    int order[MAX_RANK];
    for (int j = 0; j < rank; j++) order[j] = j < rank - 2 ? j : 2 * rank - 3 - j;
    return build_transpose(b, matrices, order);
}

Node *build_slice(Builder *b, Node *x, int axis, int64_t start, int64_t count, int64_t step) {
    View view = whole_view(x->type);
    view.dims[axis] = count;
    view.axes[axis].offset = start;
    view.axes[axis].steps[axis] = step;
    return build_take(b, x, &view);
}

Node *build_item(Builder *b, Node *x, Node *index) {
    View view = item_view(x->type, index);
    return build_take(b, x, &view);
}

Node *build_with_item(Builder *b, Node *x, Node *index, Node *item) {
    View view = item_view(x->type, index);
    return build_put(b, OP_PUT, x, item, &view);
}

Node *build_element(Builder *b, Node *x, int64_t flat_index) {
    if (x->type.rank == 0) return x;
    View view = {0};
    for (int axis = x->type.rank - 1; axis >= 0; axis--) {
        view.axes[axis].offset = flat_index % x->type.dims[axis];
        flat_index /= x->type.dims[axis];
    }
    return build_take(b, x, &view);
}

Node *build_spread(Builder *b, Node *x, Type full, unsigned axes) {
    View view = {.rank = full.rank};
    for (int j = 0, axis = 0; j < full.rank; j++) {
        view.dims[j] = full.dims[j];
        if (!has_axis(axes, j)) view.axes[axis++].steps[j] = 1;
    }
    return build_take(b, x, &view);
}

bool find_splitting_view(Type from, Type to, View *view) {
    *view = (View){.rank = to.rank};
    int j = to.rank - 1;
    for (int axis = from.rank - 1; axis >= 0; axis--) {
        int64_t covered = 1;
        for (; covered < from.dims[axis] && j >= 0; j--) {
            view->axes[axis].steps[j] = covered;
            covered *= to.dims[j];
        }
        if (covered != from.dims[axis]) return false;
    }
    for (j = 0; j < to.rank; j++) view->dims[j] = to.dims[j];
    return true;
}

Node *build_reshape(Builder *b, Node *x, int rank, const int64_t *dims) {
    Type type = checked_type(b, x->type.dtype, rank, dims);
    if (element_count(type) != element_count(x->type))
        fail_at(b->cx, b->at, "cannot reshape %s to %s: the numbers of elements differ",
                type_text(b->cx, x->type), type_text(b->cx, type));
    if (x->op == OP_RESHAPE) x = x->operands[0];
    if (x->op == OP_CONSTANT)
        return x->constant.is_uniform ? build_uniform(b, type, x->constant.elements[0])
                                      : build_constant(b, type, x->constant.elements);
    View view;
    if (find_splitting_view(x->type, type, &view)) return build_take(b, x, &view);
    if (repeated_axes(x) == long_axes(x->type))
        return build_broadcast(b, drop_axes(b, x, ~0U), rank, dims);
    return intern_node(b,
                       &(Node){.op = OP_RESHAPE, .type = type, .operands = &x, .operand_count = 1});
}

Node *build_concat(Builder *b, Node *const *parts, int count, int axis) {
    Type first = parts[0]->type;
    REQUIRE(b->cx, axis >= 0 && axis < first.rank);
    View joined = whole_view(first);
    joined.dims[axis] = 0;
    Nodes kept = {0};
    for (int i = 0; i < count; i++) {
        Type type = parts[i]->type;
        bool fits = type.rank == first.rank && type.dtype == first.dtype;
        for (int j = 0; fits && j < first.rank; j++)
            fits = j == axis || type.dims[j] == first.dims[j];
        if (!fits)
            fail_at(b->cx, b->at, "cannot join %s and %s along axis %d", type_text(b->cx, first),
                    type_text(b->cx, type), axis);
        joined.dims[axis] += type.dims[axis];
        if (element_count(type)) PUSH(b->cx, kept, parts[i]);
    }
    Type type = checked_type(b, first.dtype, first.rank, joined.dims);
    if (kept.count == 0) return build_full(b, type, 0);
    if (kept.count == 1) return kept.items[0];
    Node draft = {.op = OP_CONCAT, .type = type, .operands = kept.items, .axis = axis};
    draft.operand_count = kept.count;
    return intern_node(b, &draft);
}
