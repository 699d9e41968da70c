/* NumPy's indexing, as one view of the tensor. An index that depends only on loop counters keeps
 * its compile-time meaning, and needs no check at run time where its range can be shown. */
#include "elab/compile_time.h"
#include "elab/operators.h"
#include "elab/rows.h"
#include "elab/struct_arrays.h"

/* A loop no longer than this is unrolled, rather than have a static index checked at run time. */
enum { MOST_TRIPS_TO_PROVE = 64 };

typedef enum { NEW_AXIS, ELLIPSIS, SLICE, INDEX } SubscriptKind;

typedef struct {
    SubscriptKind kind;
    Span at;
    Value values[3]; /* an index; or start, stop and step */
} Subscript;

typedef VECTOR(Subscript) Subscripts;

/* The axis of a tensor that a subscript applies to. */
typedef struct {
    Value whole;
    Type type;
    int axis;
} IndexedAxis;

static int64_t size_of(IndexedAxis on) {
    return on.type.dims[on.axis];
}

static Subscript value_subscript(Elab *e, Value value, Span at) {
    if (value.kind == VALUE_NONE) return (Subscript){NEW_AXIS, .at = at};
    value = tensor_of(e, value);
    if (value.node->type.dtype == BOOL)
        FAIL(e, "a bool cannot be an index, since the result's shape would not be static\n"
                "help: use where(mask, a, b)");
    if (is_float_tensor(value))
        FAIL(e,
             "an index must be an integer, but this is %s\nhelp: '/' always gives a float; '//' "
             "divides integers, and i32(x) converts",
             describe(e->cx, value));
    return (Subscript){INDEX, at, {value}};
}

static Subscripts evaluate_subscripts(Elab *e, const Expr *access) {
    Subscripts subscripts = {0};
    for (int i = 1; i < access->parts.count; i++) {
        const Expr *expr = access->parts.items[i];
        if (expr->kind == EXPR_ELLIPSIS || expr->kind == EXPR_SLICE) {
            Subscript subscript = {expr->kind == EXPR_SLICE ? SLICE : ELLIPSIS, .at = expr->at};
            for (int j = 0; j < expr->parts.count; j++)
                subscript.values[j] = evaluate_expression(e, expr->parts.items[j]);
            PUSH(e->cx, subscripts, subscript);
            continue;
        }
        Value value = evaluate_expression(e, expr);
        bool is_several = value.kind == VALUE_TUPLE && access->parts.count == 2;
        for (int j = 0; j < (is_several ? value.count : 1); j++)
            PUSH(e->cx, subscripts,
                 value_subscript(e, is_several ? value.items[j] : value, expr->at));
    }
    return subscripts;
}

/* The range of a static index. Where intervals do not put it within `least`..`greatest`, trips are
 * tried: `*outside` gets a value that lies outside on one of them, and is otherwise left alone. */
static IntRange static_range(Elab *e, Node *index, int64_t least, int64_t greatest,
                             int64_t *outside) {
    IntRange range = range_of(e->scope.guards, index);
    if (lies_within(range, least, greatest)) return range;
    SampledRange found = sample_range(e, index);
    if (found.seen.greatest > greatest)
        *outside = found.seen.greatest;
    else if (found.seen.least < least)
        *outside = found.seen.least;
    else if (found.is_complete)
        return found.seen;
    return range;
}

static Node *shifted(Elab *e, Node *index, int64_t by) {
    return build_with_number(&e->b, OP_ADD, index, (double)by);
}

static Node *widened(Elab *e, Node *index) {
    return index->type.dtype < I32 ? build_convert(&e->b, index, I32) : index;
}

Node *checked_position(Elab *e, Node *index, int64_t limit) {
    index = widened(e, index);
    if (element_count(index->type) == 0) return index;
    IntRange range = range_of(e->scope.guards, index);
    int64_t outside = INT64_MIN;
    if (is_static(e, index)) range = static_range(e, index, 0, limit - 1, &outside);
    if (outside != INT64_MIN)
        FAIL(e, "the index %" PRId64 " is outside the range 0 to %" PRId64, outside, limit - 1);
    return lies_within(range, 0, limit - 1) ? index : build_checked_index(&e->b, index, limit);
}

static bool is_run_time_axis(IndexedAxis on) {
    return on.whole.kind == VALUE_ROWS && on.axis == 0;
}

/* A position among rows, which counts from the end if it is negative at compile time. */
static Node *row_position(Elab *e, Node *index, IndexedAxis on) {
    index = widened(e, index);
    if (!is_static(e, index) || range_of(e->scope.guards, index).least >= 0) return index;
    Node *length = build_convert(&e->b, length_of(e, on.whole).node, index->type.dtype);
    return build_where(&e->b, build_with_number(&e->b, OP_LESS, index, 0),
                       build_binary(&e->b, OP_ADD, index, length), index);
}

static Node *resolve_index(Elab *e, Node *index, IndexedAxis on) {
    if (is_run_time_axis(on)) return checked_row(e, on.whole, row_position(e, index, on), 0);
    int64_t size = size_of(on);
    index = widened(e, index);
    if (element_count(index->type) == 0 || !is_static(e, index))
        return checked_position(e, index, size);
    int64_t outside = INT64_MIN;
    IntRange range = static_range(e, index, -size, size - 1, &outside);
    if (outside != INT64_MIN)
        FAIL(e, "the index %" PRId64 " is out of range for axis %d of %s%s", outside, on.axis,
             describe(e->cx, on.whole),
             index->is_runtime ? "\nnote: it has that value on one of the loop's trips" : "");
    bool is_proved = lies_within(range, -size, size - 1);
    if (!is_proved) request_unrolling(e, index, MOST_TRIPS_TO_PROVE, "an index depends on it");
    if (range.least < 0) {
        Node *from_end = shifted(e, index, size);
        index = range.greatest < 0 ? from_end
                                   : build_where(&e->b, build_with_number(&e->b, OP_LESS, index, 0),
                                                 from_end, index);
    }
    return is_proved ? index : build_checked_index(&e->b, index, size);
}

typedef struct {
    Node *start; /* or NULL, for `offset` alone */
    int64_t offset, count, step;
} Slice;

/* A slice's start or stop, clamped and counted from 0, or NULL if that differs in kind from trip to
 * trip. Going backwards, -1 is before the first element. */
static Node *clamp_bound(Elab *e, Node *bound, int64_t size, int64_t step) {
    int64_t first = step > 0 ? 0 : -1;
    int64_t last = first + size;
    int64_t outside = 0;
    IntRange range = range_of(e->scope.guards, bound);
    if (range.greatest >= 0 && range.least < last)
        range = static_range(e, bound, 0, last, &outside);
    if (range.least >= 0 && range.least >= last) return build_index(&e->b, last);
    if (range.greatest < 0 && range.greatest <= first - size) return build_index(&e->b, first);
    if (lies_within(range, 0, last)) return bound;
    return lies_within(range, first - size, -1) ? shifted(e, bound, size) : NULL;
}

static Node *bound_node(Elab *e, Value bound, int64_t fallback) {
    if (bound.kind == VALUE_NONE) return build_index(&e->b, fallback);
    if (bound.kind != VALUE_TENSOR || bound.node->type.rank || is_float_tensor(bound) ||
        bound.node->type.dtype == BOOL)
        FAIL(e, "a slice's bound must be an integer, but this is %s%s", describe(e->cx, bound),
             is_float_tensor(bound) ? "\nhelp: '/' always gives a float; '//' divides integers"
                                    : "");
    Node *constant = try_constant(e, bound.node);
    return widened(e, constant ? constant : bound.node);
}

/* The whole slice must lie inside the tensor. */
static Slice run_time_slice(Elab *e, Node *start, Node *stop, int64_t step, IndexedAxis on) {
    int64_t distance = 0;
    if (!constant_difference(stop, start, &distance))
        FAIL(e, "a slice's length must be known at compile time\n"
                "help: it may start at a run-time index, as in x[i:i + 3]");
    int64_t count = steps_within(distance, step);
    if (count == 0) return (Slice){.step = step};
    int64_t reach = (count - 1) * step;
    if (count > size_of(on) || reach >= size_of(on) || reach <= -size_of(on))
        FAIL(e, "this slice is longer than axis %d of %s, so it is always out of range", on.axis,
             describe(e->cx, on.whole));
    int64_t behind = reach < 0 ? -reach : 0;
    Node *lowest = shifted(e, start, -behind);
    return (Slice){checked_position(e, lowest, size_of(on) - (reach < 0 ? -reach : reach)), behind,
                   count, step};
}

/* It does not clamp, since its length would then depend on that of the rows. */
static Slice window_of_rows(Elab *e, const Value *values, int64_t step, IndexedAxis on) {
    Node *length = length_of(e, on.whole).node;
    Node *bounds[] = {step > 0 ? build_index(&e->b, 0) : shifted(e, length, -1),
                      step > 0 ? length : build_index(&e->b, -1)};
    for (int i = 0; i < 2; i++)
        if (values[i].kind != VALUE_NONE)
            bounds[i] = row_position(e, bound_node(e, values[i], 0), on);
    int64_t distance = 0;
    if (!constant_difference(bounds[1], bounds[0], &distance))
        fail_rows(e, on.whole, "sliced except into windows of fixed length, such as x[i:i + 3]");
    int64_t count = steps_within(distance, step), reach = (count - 1) * step;
    if (count == 0) return (Slice){.step = step};
    int64_t behind = reach < 0 ? -reach : 0;
    return (Slice){checked_row(e, on.whole, shifted(e, bounds[0], -behind), reach + 2 * behind),
                   behind, count, step};
}

static Slice resolve_slice(Elab *e, const Value *values, IndexedAxis on) {
    int64_t size = size_of(on);
    int64_t step =
        values[2].kind == VALUE_NONE ? 1 : demand_integer(e, values[2], "a slice's step");
    if (step == 0) FAIL(e, "a slice's step cannot be 0");
    if (is_run_time_axis(on)) return window_of_rows(e, values, step, on);
    Node *bounds[] = {bound_node(e, values[0], step > 0 ? 0 : size - 1),
                      bound_node(e, values[1], step > 0 ? size : -1)};
    if (!is_static(e, bounds[0]) || !is_static(e, bounds[1]))
        return run_time_slice(e, bounds[0], bounds[1], step, on);
    Node *clamped[2];
    for (int i = 0; i < 2; i++)
        clamped[i] =
            values[i].kind == VALUE_NONE ? bounds[i] : clamp_bound(e, bounds[i], size, step);
    int64_t distance = 0;
    if (clamped[0] && clamped[1] && constant_difference(clamped[1], clamped[0], &distance)) {
        int64_t count = steps_within(distance, step);
        return (Slice){clamped[0], 0, count, count > 1 ? step : 0};
    }
    for (int i = 0; i < 2; i++)
        request_unrolling(e, bounds[i], INT64_MAX, "the length of a slice depends on it");
    return run_time_slice(e, bounds[0], bounds[1], step, on);
}

/* How the integer subscripts shape the result. */
typedef struct {
    Type shape;       /* of all of them, broadcast together */
    bool goes_first;  /* they are not side by side, so their axes lead */
    int indexed_axes; /* by slices too */
} Gather;

static Gather plan_gather(Elab *e, Subscripts subscripts, Value whole, Type type, Span at) {
    Gather gather = {0};
    Node *shape = bool_value(&e->b, false).node;
    int runs = 0;
    int ellipses = 0;
    for (int i = 0; i < subscripts.count; i++) {
        Subscript subscript = subscripts.items[i];
        set_location(e, subscript.at);
        ellipses += subscript.kind == ELLIPSIS;
        if (ellipses > 1) FAIL(e, "an index can have only one '...'");
        gather.indexed_axes += subscript.kind == SLICE || subscript.kind == INDEX;
        if (subscript.kind != INDEX) continue;
        runs += i == 0 || subscripts.items[i - 1].kind != INDEX;
        Type own = subscript.values[0].node->type;
        if (own.rank)
            shape = build_binary(&e->b, OP_ADD, build_full(&e->b, with_dtype(shape->type, I32), 0),
                                 build_full(&e->b, with_dtype(own, I32), 0));
    }
    set_location(e, at);
    if (gather.indexed_axes > type.rank)
        FAIL(e, "%s has rank %d, so it cannot take %d ind%s", describe(e->cx, whole), type.rank,
             gather.indexed_axes, gather.indexed_axes == 1 ? "ex" : "ices");
    gather.shape = shape->type;
    gather.goes_first = runs > 1;
    return gather;
}

static int add_view_axis(Elab *e, View *view, int64_t size) {
    if (view->rank == MAX_RANK) FAIL(e, "this index gives a rank past the limit of %d", LIMIT_RANK);
    view->dims[view->rank] = size;
    return view->rank++;
}

/* Returns the first axis of the view after them. */
static int add_gather_axes(Elab *e, View *view, Type shape) {
    for (int j = 0; j < shape.rank; j++) add_view_axis(e, view, shape.dims[j]);
    return view->rank;
}

static void add_slice(Elab *e, View *view, int axis, Slice slice) {
    view->axes[axis].steps[add_view_axis(e, view, slice.count)] = slice.step;
    view->axes[axis].offset = slice.offset;
    view->axes[axis].index = slice.start;
}

/* Gives each tensor index an axis of size 1 for each axis of the view after its own. */
static void align_indices(Elab *e, View *view, int viewed_rank, int gather_end) {
    for (int axis = 0; axis < viewed_rank; axis++) {
        Node *index = view->axes[axis].index;
        if (!index || !index->type.rank) continue;
        int64_t dims[MAX_RANK];
        int rank = index->type.rank + view->rank - gather_end;
        for (int j = 0; j < rank; j++) dims[j] = j < index->type.rank ? index->type.dims[j] : 1;
        view->axes[axis].index = build_reshape(&e->b, index, rank, dims);
    }
}

static void resolve_view(Elab *e, Value whole, const Expr *access, View *view) {
    Type type = array_shape(e, whole.kind == VALUE_ROWS ? stored_rows(e, whole) : whole);
    Subscripts subscripts = evaluate_subscripts(e, access);
    Gather gather = plan_gather(e, subscripts, whole, type, access->at);
    if (whole.kind == VALUE_ROWS && (!subscripts.count || subscripts.items[0].kind < SLICE))
        fail_rows(e, whole, "used as a whole");
    *view = (View){0};
    int gather_end = gather.goes_first ? add_gather_axes(e, view, gather.shape) : -1;
    int axis = 0;
    FOR_EACH(subscript, subscripts) {
        set_location(e, subscript.at);
        IndexedAxis on = {whole, type, axis};
        if (subscript.kind == NEW_AXIS) {
            add_view_axis(e, view, 1);
        } else if (subscript.kind == SLICE) {
            add_slice(e, view, axis++, resolve_slice(e, subscript.values, on));
        } else if (subscript.kind == INDEX) {
            if (gather_end < 0) gather_end = add_gather_axes(e, view, gather.shape);
            view->axes[axis++].index = resolve_index(e, subscript.values[0].node, on);
        } else {
            for (int left = type.rank - gather.indexed_axes; left > 0; left--, axis++)
                add_slice(e, view, axis, (Slice){.count = type.dims[axis], .step = 1});
        }
    }
    for (; axis < type.rank; axis++)
        add_slice(e, view, axis, (Slice){.count = type.dims[axis], .step = 1});
    set_location(e, access->at);
    align_indices(e, view, type.rank, gather_end);
}

static void check_tuple_access(Elab *e, Value tuple, const Expr *access) {
    set_location(e, access->at);
    const char *help = "";
    if (tuple.kind == VALUE_FUNCTION) help = "\nhelp: a call has round brackets";
    if (tuple.kind == VALUE_STRUCT) help = "\nhelp: a field is read by its name, as in s.w";
    if (tuple.kind != VALUE_TUPLE) FAIL(e, "%s cannot be indexed%s", describe(e->cx, tuple), help);
    if (access->parts.count > 2 || access->parts.items[1]->kind == EXPR_ELLIPSIS)
        FAIL(e, "a tuple takes one index, as in t[0][1]");
}

int tuple_position(Elab *e, Value tuple, const Expr *access) {
    check_tuple_access(e, tuple, access);
    const Expr *subscript = access->parts.items[1];
    if (subscript->kind == EXPR_SLICE) FAIL(e, "expected one item of the tuple, found a slice");
    int64_t position = demand_integer(e, evaluate_expression(e, subscript), "a tuple's index");
    if (position < -tuple.count || position >= tuple.count)
        FAIL(e, "the index %" PRId64 " is out of range for the tuple %s", position,
             describe(e->cx, tuple));
    return (int)(position < 0 ? position + tuple.count : position);
}

static Value slice_tuple(Elab *e, Value tuple, const Expr *access) {
    check_tuple_access(e, tuple, access);
    Value *values = evaluate_subscripts(e, access).items[0].values;
    for (int i = 0; i < 2; i++)
        if (values[i].kind != VALUE_NONE)
            values[i] = integer_value(&e->b, demand_integer(e, values[i], "a tuple's index"));
    Slice slice =
        resolve_slice(e, values, (IndexedAxis){tuple, {I32, 1, &(int64_t){tuple.count}}, 0});
    int64_t start = constant_element(slice.start, 0).whole;
    Value *items = NEW_ARRAY(e->cx, Value, slice.count);
    for (int i = 0; i < slice.count; i++) items[i] = tuple.items[start + i * slice.step];
    return tree_value(&e->b, NULL, items, (int)slice.count);
}

Value read_indexed(Elab *e, Value whole, const Expr *access) {
    ExprKind first = access->parts.items[1]->kind;
    bool needs_tensor = access->parts.count > 2 || first == EXPR_NONE || first == EXPR_ELLIPSIS;
    if (whole.kind == VALUE_TUPLE && needs_tensor) whole = tensor_of(e, whole);
    if (whole.kind != VALUE_TENSOR && whole.kind != VALUE_ROWS && !is_struct_array(whole))
        return first == EXPR_SLICE ? slice_tuple(e, whole, access)
                                   : whole.items[tuple_position(e, whole, access)];
    View view;
    resolve_view(e, whole, access, &view);
    return whole.kind == VALUE_ROWS ? read_rows(e, whole, &view) : read_view(e, whole, &view);
}

/* NumPy lets the items have more axes than the place, if those are leading and of size 1. */
static Node *fit_items(Elab *e, Node *items, const View *view) {
    Type type = items->type;
    while (type.rank > view->rank && type.dims[0] == 1)
        type = (Type){type.dtype, type.rank - 1, type.dims + 1};
    bool fits = type.rank <= view->rank;
    for (int back = 1; fits && back <= type.rank; back++) {
        int64_t size = type.dims[type.rank - back];
        fits = size == 1 || size == view->dims[view->rank - back];
    }
    if (!fits)
        FAIL(e, "cannot assign %s to a place of type %s", type_text(e->cx, items->type),
             type_text(e->cx, (Type){type.dtype, view->rank, view->dims}));
    return build_reshape(&e->b, items, type.rank, type.dims);
}

typedef struct {
    Op op;
    View view;
    int rank; /* of the axes that it views */
} IndexedWrite;

static Value write_view(Elab *e, const Value *leaves, const void *state) {
    const IndexedWrite *write = state;
    Value both[] = {tensor_of(e, leaves[0]), tensor_of(e, leaves[1])};
    View view = with_trailing_axes(e, &write->view, write->rank, both[0].node->type);
    Op op = write->op;
    Precision precision =
        op == OP_PUT ? common_precision(e, both, 2) : number_precision(e, both, 2);
    precision = picked_precision(e, precision, &view, write->rank);
    if (op == OP_PUT_ADD && precision.is_weak && precision.dtype == I32) precision.dtype = I64;
    Node *values = fit_items(e, node_as(e, both[1], precision.dtype), &view);
    Node *base = node_as(e, both[0], precision.dtype);
    return tensor_result(e, build_put(&e->b, op, base, values, &view), precision);
}

/* `a[i].x = v` reads the whole of `a[i]` and writes it back, but only one field changes. */
static Value write_structs(Elab *e, const IndexedWrite *write, Value whole, Value items) {
    Value written = map_fields(e, write_view, write, (Value[]){whole, items}, 2);
    if (!same_structure(written, whole))
        FAIL(e, "cannot assign %s to a part of %s", describe(e->cx, items), describe(e->cx, whole));
    if (write->op != OP_PUT || items.size != whole.size) return written;
    Values before = leaves_of(e->cx, whole), after = leaves_of(e->cx, written);
    Values old = leaves_of(e->cx, read_view(e, whole, &write->view));
    Values given = leaves_of(e->cx, items);
    FOR_EACH_INDEXED(field, leaf, given)
        if (same_leaf(leaf, old.items[field])) after.items[field] = before.items[field];
    return with_leaves(&e->b, whole, after.items);
}

Value write_indexed(Elab *e, Op op, Value whole, const Expr *access, Value items) {
    Value stored = whole.kind == VALUE_ROWS ? stored_rows(e, whole) : whole;
    IndexedWrite write = {op, .rank = array_shape(e, stored).rank};
    resolve_view(e, whole, access, &write.view);
    if (whole.kind == VALUE_ROWS)
        return with_stored_rows(e, whole, write_view(e, (Value[]){stored, items}, &write));
    if (whole.kind == VALUE_STRUCT) return write_structs(e, &write, whole, items);
    return write_view(e, (Value[]){whole, items}, &write);
}
