/* Views as NumPy's indexing. An axis of the viewed tensor becomes a position or a slice where it
 * can, and otherwise a tensor of positions made with arange. */
#include "base/limits.h"
#include "decompile/printer.h"

#include <inttypes.h>
#include <string.h>

typedef enum { ITEM_POSITION, ITEM_SLICE, ITEM_TENSOR } ItemKind;

/* A set of a view's axes. */
typedef unsigned Axes;

typedef struct {
    const View *view;
    Type viewed;
    ItemKind kinds[MAX_RANK];
    Axes moves[MAX_RANK]; /* those along which each item varies */
    int tensor_axes[MAX_RANK], tensor_rank;
    int order[MAX_RANK], rank; /* the view's axes, as the subscript yields them */
} SubscriptPlan;

bool is_plain_view(const Node *node) {
    for (int i = 1; i < node->operand_count; i++)
        if (node->operands[i]->type.rank > 0) return false;
    return node->op == OP_TAKE;
}

static Axes stepped_axes(const View *view, int axis) {
    Axes axes = 0;
    for (int j = 0; j < view->rank; j++)
        if (view->axes[axis].steps[j] != 0 && view->dims[j] != 1) axes |= 1U << j;
    return axes;
}

static Axes varying_axes(const Node *index) {
    Axes axes = 0;
    for (int j = 0; j < index->type.rank; j++)
        if (index->type.dims[j] != 1) axes |= 1U << j;
    return axes & ~repeated_axes(index);
}

static int only_axis(Axes axes) {
    return __builtin_ctz(axes);
}

static ItemKind item_kind(const SubscriptPlan *s, int axis) {
    Axes moves = s->moves[axis];
    if (!moves) return ITEM_POSITION;
    if (__builtin_popcount(moves) > 1) return ITEM_TENSOR;
    for (int other = 0; other < s->viewed.rank; other++)
        if (other != axis && s->moves[other] & moves) return ITEM_TENSOR;
    const Node *index = s->view->axes[axis].index;
    if (!index) return ITEM_SLICE;
    bool is_window = !varying_axes(index) && s->view->axes[axis].steps[only_axis(moves)] == 1;
    return is_window ? ITEM_SLICE : ITEM_TENSOR;
}

/* NumPy puts the tensors' axes where the tensors stand, or first if a slice comes between any of
 * the tensors and positions. Returns the item before which they go. */
static int place_of_tensor_axes(const SubscriptPlan *s) {
    int first = 0, last = s->viewed.rank - 1;
    while (first < last && s->kinds[first] == ITEM_SLICE) first++;
    while (first < last && s->kinds[last] == ITEM_SLICE) last--;
    for (int axis = first; axis < last; axis++)
        if (s->kinds[axis] == ITEM_SLICE) return 0;
    return first;
}

static SubscriptPlan plan_subscript(const View *view, Type viewed) {
    SubscriptPlan s = {.view = view, .viewed = viewed};
    for (int axis = 0; axis < viewed.rank; axis++) {
        const Node *index = view->axes[axis].index;
        s.moves[axis] = stepped_axes(view, axis) | (index ? varying_axes(index) : 0);
    }
    Axes in_tensors = 0;
    for (int axis = 0; axis < viewed.rank; axis++) {
        s.kinds[axis] = item_kind(&s, axis);
        if (s.kinds[axis] == ITEM_TENSOR) in_tensors |= s.moves[axis];
    }
    for (int j = 0; j < view->rank; j++)
        if (in_tensors >> j & 1) s.tensor_axes[s.tensor_rank++] = j;

    int place = place_of_tensor_axes(&s);
    for (int axis = 0; axis < viewed.rank; axis++) {
        for (int i = 0; axis == place && i < s.tensor_rank; i++)
            s.order[s.rank++] = s.tensor_axes[i];
        if (s.kinds[axis] == ITEM_SLICE) s.order[s.rank++] = only_axis(s.moves[axis]);
    }
    return s;
}

static bool is_whole_slice(const char *item) {
    return strcmp(item, ":") == 0;
}

/* `items` cover every axis. Whole slices at the end go without saying; many at the start are "...".
 */
static const char *brackets_text(Context *cx, Strings items) {
    int leading = 0, count = items.count;
    while (count > 0 && is_whole_slice(items.items[count - 1])) count--;
    if (count == 0) return "";
    while (is_whole_slice(items.items[leading])) leading++;
    if (count < items.count || leading < 3) leading = 0;
    Strings kept = {items.items + leading, count - leading, 0};
    return format(cx, "[%s%s]", leading ? "..., " : "", join(cx, kept, ", "));
}

static Formula subscripted(Context *cx, Formula formula, const char *suffix) {
    if (!*suffix) return formula;
    formula.text = format(cx, "%s%s", text_at_level(cx, formula, LEVEL_ATOM), suffix);
    formula.level = LEVEL_ATOM;
    return formula;
}

/* start, start + step, ... along the i-th of the tensors' axes. */
static Formula range_formula(Printer *p, const SubscriptPlan *s, int i, int64_t start,
                             int64_t step) {
    Context *cx = p->cx;
    Formula range = arange_formula(p, start, step, s->view->dims[s->tensor_axes[i]]);
    Strings items = {0};
    PUSH(cx, items, ":");
    for (int later = i + 1; later < s->tensor_rank; later++) PUSH(cx, items, "None");
    return subscripted(cx, range, brackets_text(cx, items));
}

static const char *tensor_item(Printer *p, const SubscriptPlan *s, int axis) {
    Node *index = s->view->axes[axis].index;
    int64_t offset = s->view->axes[axis].offset;
    Formula sum = {0};
    if (index) sum = axes_formula(p, index, s->tensor_axes, index->type.rank ? s->tensor_rank : 0);
    for (int i = 0; i < s->tensor_rank; i++) {
        int64_t step = s->view->axes[axis].steps[s->tensor_axes[i]];
        if (step == 0) continue;
        Formula range = range_formula(p, s, i, offset, step);
        sum = sum.text ? infix(p->cx, sum, "+", range) : range;
        offset = 0;
    }
    return plus_number(p->cx, sum, offset).text;
}

static const char *position_item(Printer *p, const SubscriptPlan *s, int axis, int64_t beyond) {
    Node *index = s->view->axes[axis].index;
    int64_t offset = s->view->axes[axis].offset + beyond;
    if (!index) return format(p->cx, "%" PRId64, offset);
    return plus_number(p->cx, axes_formula(p, index, NULL, 0), offset).text;
}

static const char *slice_item(Printer *p, const SubscriptPlan *s, int axis) {
    int j = only_axis(s->moves[axis]);
    int64_t start = s->view->axes[axis].offset, step = s->view->axes[axis].steps[j];
    int64_t count = s->view->dims[j], size = s->viewed.dims[axis];
    const char *from = position_item(p, s, axis, 0);
    const char *to = position_item(p, s, axis, (count - 1) * step + (step > 0 ? 1 : -1));
    if (count == 0) return ":0";
    if (!s->view->axes[axis].index) {
        int64_t next = start + count * step;
        if (start == (step > 0 ? 0 : size - 1)) from = "";
        if (next < 0 || next >= size) to = "";
    }
    if (step == 1) return format(p->cx, "%s:%s", from, to);
    return format(p->cx, "%s:%s:%" PRId64, from, to, step);
}

static Strings subscript_items(Printer *p, const SubscriptPlan *s) {
    Strings items = {0};
    for (int axis = 0; axis < s->viewed.rank; axis++) {
        switch (s->kinds[axis]) {
        case ITEM_POSITION: PUSH(p->cx, items, position_item(p, s, axis, 0)); break;
        case ITEM_SLICE: PUSH(p->cx, items, slice_item(p, s, axis)); break;
        case ITEM_TENSOR: PUSH(p->cx, items, tensor_item(p, s, axis)); break;
        }
    }
    return items;
}

/* Puts the axes that the subscript yields in the view's order. */
static Formula transposed(Printer *p, const SubscriptPlan *s, Formula formula) {
    int64_t order[MAX_RANK];
    int count = 0, misplaced = 0;
    for (int j = 0; j < s->view->rank; j++)
        for (int i = 0; i < s->rank; i++)
            if (s->order[i] == j) order[count++] = i;
    for (int i = 0; i < count; i++) misplaced += order[i] != i;
    if (misplaced == 0) return formula;
    if (misplaced == 2 && order[count - 1] == count - 2) return subscripted(p->cx, formula, ".T");
    Formula call = library_call(p, formula.type, "transpose", "%s, %s", formula.text,
                                numbers_text(p->cx, order, count));
    call.is_weak = formula.is_weak;
    return call;
}

static Axes yielded_axes(const SubscriptPlan *s) {
    Axes yielded = 0;
    for (int i = 0; i < s->rank; i++) yielded |= 1U << s->order[i];
    return yielded;
}

/* Axes along which the view repeats are left to broadcasting: as size 1, or absent if they lead. */
static Type loose_type(Context *cx, const SubscriptPlan *s) {
    Axes yielded = yielded_axes(s);
    int first = yielded ? only_axis(yielded) : s->view->rank;
    int64_t dims[MAX_RANK];
    for (int j = first; j < s->view->rank; j++)
        dims[j - first] = yielded >> j & 1 ? s->view->dims[j] : 1;
    return tensor_type(cx, s->viewed.dtype, s->view->rank - first, dims);
}

/* Adds a None after each slice for each such axis that follows it. */
static Strings with_new_axes(Context *cx, const SubscriptPlan *s, Strings items,
                             const ItemKind *kinds) {
    Axes yielded = yielded_axes(s);
    int j = yielded ? only_axis(yielded) : 0;
    Strings all = {0};
    FOR_EACH_INDEXED(item_index, item, items) {
        PUSH(cx, all, item);
        if (kinds && kinds[item_index] != ITEM_SLICE) continue;
        for (j++; j < s->view->rank && !(yielded >> j & 1); j++) PUSH(cx, all, "None");
    }
    return all;
}

static bool keeps_order(const SubscriptPlan *s) {
    for (int i = 1; i < s->rank; i++)
        if (s->order[i] < s->order[i - 1]) return false;
    return s->tensor_rank == 0;
}

/* Whether all that the items do is to drop axes of size 1. */
static bool takes_everything(const SubscriptPlan *s, Strings items) {
    FOR_EACH_INDEXED(item_index, item, items)
        if (!is_whole_slice(item) && !(s->viewed.dims[item_index] == 1 && strcmp(item, "0") == 0))
            return false;
    return true;
}

static Formula apply_subscript(Printer *p, const SubscriptPlan *s, Formula formula) {
    Context *cx = p->cx;
    Strings items = subscript_items(p, s);
    Type type = loose_type(cx, s);
    if (keeps_order(s)) {
        if (same_shape(type, formula.type) && takes_everything(s, items)) return formula;
        items = with_new_axes(cx, s, items, s->kinds);
    } else {
        formula = transposed(p, s, subscripted(cx, formula, brackets_text(cx, items)));
        Strings slices = {0};
        while (slices.count < s->rank) PUSH(cx, slices, ":");
        items = with_new_axes(cx, s, slices, NULL);
    }
    formula.type = type;
    return subscripted(cx, formula, brackets_text(cx, items));
}

/* The same view, of a formula that lacks some leading axes of size 1; or else false. */
static bool fit_to_formula(View *view, Type viewed, Type written) {
    int missing = viewed.rank - written.rank;
    if (element_count(viewed) != element_count(written)) return false;
    for (int axis = 0; axis < missing; axis++)
        if (view->axes[axis].index) return false;
    memmove(view->axes, view->axes + missing, (size_t)written.rank * sizeof view->axes[0]);
    return true;
}

/* If the view's axes cut this axis of the tensor into equal parts, lists them, outermost first. */
static int find_split(const View *view, int axis, int64_t size, int *parts) {
    Axes left = stepped_axes(view, axis);
    int count = __builtin_popcount(left);
    if (count < 2 || view->axes[axis].index || view->axes[axis].offset) return 0;
    int64_t covered = 1;
    for (int i = count - 1; i >= 0; i--) {
        int j = 0;
        while (j < view->rank && !(left >> j & 1 && view->axes[axis].steps[j] == covered)) j++;
        if (j == view->rank) return 0;
        parts[i] = j;
        covered *= view->dims[j];
    }
    return covered == size ? count : 0;
}

/* The same view, of the tensor reshaped so that no axis needs cutting. */
static View after_splitting(Context *cx, const View *view, Type *viewed) {
    View split = *view;
    int64_t dims[MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < viewed->rank; axis++) {
        int parts[MAX_RANK], count = find_split(view, axis, viewed->dims[axis], parts);
        if (rank + count + viewed->rank - axis - 1 > LIMIT_RANK) count = 0;
        for (int i = 0; i < count; i++) {
            memset(&split.axes[rank], 0, sizeof split.axes[rank]);
            split.axes[rank].steps[parts[i]] = 1;
            dims[rank++] = view->dims[parts[i]];
        }
        if (count > 0) continue;
        split.axes[rank] = view->axes[axis];
        dims[rank++] = viewed->dims[axis];
    }
    *viewed = tensor_type(cx, viewed->dtype, rank, dims);
    return split;
}

static Formula viewed_formula(Printer *p, Node *viewed, View view) {
    Formula whole = loose_formula(p, viewed);
    if (!fit_to_formula(&view, viewed->type, whole.type))
        whole = broadcast_formula(p, whole, viewed->type);
    Type type = whole.type;
    View split = after_splitting(p->cx, &view, &type);
    SubscriptPlan s = plan_subscript(&split, type);
    return apply_subscript(p, &s, reshaped_formula(p, whole, type));
}

Formula view_formula(Printer *p, Node *node) {
    return viewed_formula(p, node->operands[0], view_of(node));
}

static bool is_identity(const int *axes, int count, int rank) {
    for (int i = 0; i < count; i++)
        if (axes[i] != i) return false;
    return count == rank;
}

Formula axes_formula(Printer *p, Node *node, const int *axes, int count) {
    bool is_uniform = node->op == OP_CONSTANT && node->constant.is_uniform;
    if (is_uniform || is_identity(axes, count, node->type.rank)) return loose_formula(p, node);

    bool is_open = is_plain_view(node) && !facts_of(p, node)->is_variable;
    Node *viewed = is_open ? node->operands[0] : node;
    View whole = is_open ? view_of(node) : whole_view(node->type), view = whole;
    view.rank = count;
    for (int i = 0; i < count; i++) {
        view.dims[i] = whole.dims[axes[i]];
        for (int axis = 0; axis < viewed->type.rank; axis++)
            view.axes[axis].steps[i] = whole.axes[axis].steps[axes[i]];
    }
    return viewed_formula(p, viewed, view);
}

const char *update_text(Printer *p, Node *put) {
    View view = view_of(put);
    SubscriptPlan s = plan_subscript(&view, put->type);
    const char *brackets = brackets_text(p->cx, subscript_items(p, &s));
    Formula values = axes_formula(p, put->operands[1], s.order, s.rank);
    return format(p->cx, "%s %s %s", *brackets ? brackets : "[...]",
                  put->op == OP_PUT ? "=" : "+=", values.text);
}

unsigned overwritten_axes(const Node *put) {
    View view = view_of(put);
    SubscriptPlan s = plan_subscript(&view, put->type);
    Axes repeated = 0;
    for (int j = 0; j < view.rank; j++)
        if (view.dims[j] > 1) repeated |= 1U << j;
    return repeated & ~yielded_axes(&s);
}
