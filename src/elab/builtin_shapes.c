/* Builtins that make tensors and rearrange them. */
#include "elab/builtins.h"
#include "elab/numpy_pitfalls.h"
#include "elab/ranges.h"
#include "elab/rows.h"
#include "elab/struct_arrays.h"
#include "io/npy.h"

#include <math.h>

static Integers demand_shape(Elab *e, Value shape, int64_t least) {
    Integers sizes = demand_integers(e, shape, "a size");
    if (sizes.count > MAX_RANK)
        FAIL(e, "this shape has rank %d, past the limit of %d", sizes.count, LIMIT_RANK);
    FOR_EACH(size, sizes)
        if (size < least) FAIL(e, "a size cannot be negative, but this is %" PRId64, size);
    return sizes;
}

static Type shape_of_value(Elab *e, Value x) {
    return array_shape(e, is_struct_array(x) ? x : tensor_of(e, x));
}

static Value sizes_of_rows(Elab *e, Value rows, Value axis) {
    Type type = shape_of_rows(e, rows);
    Value sizes =
        with_item(&e->b, integer_tuple(&e->b, type.dims, type.rank), 0, length_of(e, rows));
    return axis.kind == VALUE_NONE ? sizes : sizes.items[demand_axis(e, type, axis)];
}

static Value shape_of(Elab *e, const Value *arguments) {
    if (arguments[0].kind == VALUE_ROWS) return sizes_of_rows(e, arguments[0], arguments[1]);
    Type type = shape_of_value(e, arguments[0]);
    if (arguments[1].kind == VALUE_NONE) return integer_tuple(&e->b, type.dims, type.rank);
    return integer_value(&e->b, type.dims[demand_axis(e, type, arguments[1])]);
}

static Value rank_of(Elab *e, const Value *arguments) {
    if (arguments[0].kind == VALUE_ROWS)
        return integer_value(&e->b, shape_of_rows(e, arguments[0]).rank);
    return integer_value(&e->b, shape_of_value(e, arguments[0]).rank);
}

static Value size_of(Elab *e, const Value *arguments) {
    return integer_value(&e->b, element_count(shape_of_value(e, arguments[0])));
}

static Value reshape(Elab *e, const Value *arguments) {
    Value x = tensor_of(e, arguments[0]);
    Integers sizes = demand_shape(e, arguments[1], -1);
    int inferred = -1;
    for (int axis = 0; axis < sizes.count; axis++) {
        if (sizes.items[axis] >= 0) continue;
        if (inferred >= 0) FAIL(e, "only one size of a shape can be -1");
        inferred = axis;
        sizes.items[axis] = 1;
    }
    if (inferred >= 0) {
        int64_t total = element_count(x.node->type);
        int64_t others = element_count((Type){I32, sizes.count, sizes.items});
        if (others == 0 || total % others)
            FAIL(e,
                 "cannot reshape %s: its %" PRId64 " elements do not divide by %" PRId64
                 ", the product of the sizes other than -1",
                 describe(e->cx, x), total, others);
        sizes.items[inferred] = total / others;
    }
    return with_node(x, build_reshape(&e->b, x.node, sizes.count, sizes.items));
}

static Value transpose(Elab *e, const Value *arguments) {
    Value x = tensor_of(e, arguments[0]);
    int rank = x.node->type.rank;
    Integers axes = demand_axes(e, x.node->type, arguments[1]);
    if (axes.count != rank)
        FAIL(e, "a transpose of %s needs all %d axes, but is given %d", describe(e->cx, x), rank,
             axes.count);
    int order[MAX_RANK];
    for (int j = 0; j < rank; j++)
        order[j] = arguments[1].kind == VALUE_NONE ? rank - 1 - j : (int)axes.items[j];
    return with_node(x, build_transpose(&e->b, x.node, order));
}

static Value broadcast_to(Elab *e, const Value *arguments) {
    Value x = tensor_of(e, arguments[0]);
    Integers sizes = demand_shape(e, arguments[1], 0);
    return with_node(x, build_broadcast(&e->b, x.node, sizes.count, sizes.items));
}

static Value zeros(Elab *e, const Value *arguments) {
    Value zero = convert_to(e, real_value(&e->b, 0), working_precision(e));
    return broadcast_to(e, (Value[]){zero, arguments[0]});
}

static Value fill_leaf(Elab *e, const Value *leaves, const void *state) {
    Value x = tensor_of(e, leaves[0]);
    return with_node(x, build_full(&e->b, x.node->type, *(const double *)state));
}

static Value zeros_like(Elab *e, const Value *arguments) {
    return map_fields(e, fill_leaf, &(double){0}, arguments, 1);
}

static Value ones_like(Elab *e, const Value *arguments) {
    return map_fields(e, fill_leaf, &(double){1}, arguments, 1);
}

/* The rows of `x` as parts, with the axis that counts them moved to `place`. */
static Node *move_first_axis(Elab *e, Node *x, int place) {
    int order[MAX_RANK];
    for (int j = 0; j < x->type.rank; j++) order[j] = j == place ? 0 : j + (j < place);
    return build_transpose(&e->b, x, order);
}

static void check_parts(Elab *e, Value parts) {
    if (parts.kind == VALUE_TUPLE ? parts.count == 0
                                  : parts.kind != VALUE_TENSOR || parts.node->type.rank == 0)
        FAIL(e, "expected a list or tuple of parts, as in [a, b], found %s",
             describe(e->cx, parts));
}

static Value len(Elab *e, const Value *arguments) {
    Value x = arguments[0];
    if (x.kind == VALUE_TUPLE) return integer_value(&e->b, x.count);
    if (is_run_time_range(x)) return strong_value(x.range->count);
    if (x.kind == VALUE_RANGE) return integer_value(&e->b, x.range->trips);
    if (!has_items(x) && x.kind != VALUE_ROWS)
        FAIL(e, "%s has no length%s", describe(e->cx, x),
             x.kind == VALUE_STRUCT ? "\nhelp: len(ravel(s)) counts the elements of its fields"
                                    : "");
    return length_of(e, x);
}

static Value concat_rows(Elab *e, Value rows, Value axis_value) {
    Type type = rows.node->type;
    if (type.rank == 1) {
        demand_axis(e, type, axis_value);
        return rows;
    }
    Type row = {type.dtype, type.rank - 1, type.dims + 1};
    int axis = demand_axis(e, row, axis_value);
    int64_t dims[MAX_RANK];
    for (int j = 0; j < row.rank; j++) dims[j] = row.dims[j] * (j == axis ? type.dims[0] : 1);
    return with_node(rows,
                     build_reshape(&e->b, move_first_axis(e, rows.node, axis), row.rank, dims));
}

static Value concat(Elab *e, const Value *arguments);

static Value concat_structs(Elab *e, Value parts, Value axis) {
    Value *arrays = NEW_ARRAY(e->cx, Value, parts.count);
    for (int i = 0; i < parts.count; i++) {
        Value part = parts.items[i];
        arrays[i] = is_struct_array(part) ? part : stack_items(e, &part, 1, 0);
    }
    const Value *tensors = tensors_by_field(e, arrays, parts.count);
    axis = integer_value(&e->b, demand_axis(e, array_shape(e, arrays[0]), axis));
    Values fields = leaves_of(e->cx, arrays[0]);
    for (int i = 0; i < fields.count; i++, tensors += parts.count)
        fields.items[i] = concat(e, (Value[]){tree_value(&e->b, NULL, tensors, parts.count), axis});
    return with_leaves(&e->b, arrays[0], fields.items);
}

static Value concat(Elab *e, const Value *arguments) {
    Value parts = arguments[0];
    check_parts(e, parts);
    if (parts.kind == VALUE_TENSOR) return concat_rows(e, parts, arguments[1]);
    if (parts.items[0].kind == VALUE_STRUCT) return concat_structs(e, parts, arguments[1]);
    Value *tensors = NEW_ARRAY(e->cx, Value, parts.count);
    for (int i = 0; i < parts.count; i++) tensors[i] = tensor_of(e, parts.items[i]);
    Precision precision = common_precision(e, tensors, parts.count);
    Node **nodes = NEW_ARRAY(e->cx, Node *, parts.count);
    for (int i = 0; i < parts.count; i++) {
        nodes[i] = node_as(e, tensors[i], precision.dtype);
        if (!nodes[i]->type.rank) nodes[i] = build_reshape(&e->b, nodes[i], 1, &(int64_t){1});
    }
    int axis = demand_axis(e, nodes[0]->type, arguments[1]);
    return tensor_result(e, build_concat(&e->b, nodes, parts.count, axis), precision);
}

static Value stack(Elab *e, const Value *arguments) {
    Value parts = arguments[0];
    check_parts(e, parts);
    if (parts.kind == VALUE_TENSOR)
        return with_node(
            parts, move_first_axis(e, parts.node, demand_axis(e, parts.node->type, arguments[1])));
    int rank = array_shape(e, list_item(e, parts.items[0])).rank + 1;
    int64_t axis = demand_integer(e, arguments[1], "an axis");
    if (axis < -rank || axis >= rank)
        FAIL(e, "axis %" PRId64 " is out of range for a stack of rank %d", axis, rank);
    return stack_items(e, parts.items, parts.count, (int)(axis < 0 ? axis + rank : axis));
}

static Value window(Elab *e, const Value *arguments) {
    Value x = tensor_of(e, arguments[0]);
    Type type = x.node->type;
    int axis = demand_axis(e, type, arguments[1]);
    int64_t numbers[3];
    static const char *const names[] = {"a window's size", "a stride", "a dilation"};
    for (int i = 0; i < 3; i++) {
        numbers[i] = demand_integer(e, arguments[2 + i], names[i]);
        if (numbers[i] < 1 || numbers[i] > INT32_MAX)
            FAIL(e, "%s must be from 1 to %d, but this is %" PRId64, names[i], INT32_MAX,
                 numbers[i]);
    }
    int64_t span = (numbers[0] - 1) * numbers[2] + 1;
    if (span > type.dims[axis])
        FAIL(e, "a window that spans %" PRId64 " does not fit in axis %d of %s", span, axis,
             describe(e->cx, x));
    if (type.rank == MAX_RANK) FAIL(e, "this needs a rank past the limit of %d", MAX_RANK);
    View view = whole_view(type);
    view.dims[axis] = (type.dims[axis] - span) / numbers[1] + 1;
    view.axes[axis].steps[axis] = numbers[1];
    view.dims[view.rank] = numbers[0];
    view.axes[axis].steps[view.rank++] = numbers[2];
    return with_node(x, build_take(&e->b, x.node, &view));
}

static Value pad(Elab *e, const Value *arguments) {
    if (arguments[2].kind == VALUE_STRING)
        FAIL(e, "pad takes no mode such as \"%s\"\nhelp: " PAD_MODES, arguments[2].text);
    Value both[] = {tensor_of(e, arguments[0]), tensor_of(e, arguments[2])};
    Type type = both[0].node->type;
    Node *widths = tensor_of(e, arguments[1]).node;
    widths = build_broadcast(&e->b, widths, 2, (int64_t[]){type.rank, 2});
    widths = build_reshape(&e->b, widths, 1, &(int64_t){2 * type.rank});
    Integers pairs = demand_integers(e, strong_value(widths), "a width");
    FOR_EACH(width, pairs)
        if (width < 0 || width > INT32_MAX)
            FAIL(e, "a width must be from 0 to %d, but this is %" PRId64, INT32_MAX, width);
    View inner = whole_view(type);
    int64_t dims[MAX_RANK];
    for (int axis = 0; 2 * axis < pairs.count; axis++) {
        inner.axes[axis].offset = pairs.items[2 * axis];
        dims[axis] = pairs.items[2 * axis] + type.dims[axis] + pairs.items[2 * axis + 1];
    }
    Precision precision = common_precision(e, both, 2);
    Node *fill = build_broadcast(&e->b, node_as(e, both[1], precision.dtype), type.rank, dims);
    Node *padded = build_put(&e->b, OP_PUT, fill, node_as(e, both[0], precision.dtype), &inner);
    return tensor_result(e, padded, precision);
}

static int64_t range_length(Elab *e, int64_t distance, int64_t step) {
    if (step == 0) FAIL(e, "a step cannot be 0");
    return steps_within(distance, step);
}

static Value range(Elab *e, const Value *arguments) {
    bool has_start = arguments[1].kind != VALUE_NONE;
    return range_value(e, has_start ? arguments[0] : integer_value(&e->b, 0), arguments[has_start],
                       demand_integer(e, arguments[2], "a step"));
}

static double demand_real(Elab *e, Value value) {
    Node *node = tensor_of(e, value).node;
    if (node->type.rank) FAIL(e, "arange takes scalars, but this is %s", describe(e->cx, value));
    return constant_element(demand_constant(e, build_convert(&e->b, node, F64), "an end or a step"),
                            0)
        .real;
}

static Value arange(Elab *e, const Value *arguments) {
    bool has_start = arguments[1].kind != VALUE_NONE;
    Value start = has_start ? arguments[0] : integer_value(&e->b, 0);
    Value stop = arguments[has_start];
    Value step = arguments[2];
    int64_t count = 0;
    if (is_float_tensor(start) || is_float_tensor(stop) || is_float_tensor(step)) {
        double steps = ceil((demand_real(e, stop) - demand_real(e, start)) / demand_real(e, step));
        if (!isfinite(steps)) FAIL(e, "arange needs finite ends, and a step that is not 0");
        count = steps > 0 ? convert_scalar((Scalar){.real = steps}, F64, I64).whole : 0;
        step = convert_to(e, step, real_precision(e, (Value[]){start, stop, step}, 3));
    } else {
        count = range_length(e, demand_distance(e, start, stop), demand_integer(e, step, "a step"));
    }
    Value counted = {.kind = VALUE_TENSOR, .is_weak = true, .node = build_iota(&e->b, I32, count)};
    return apply_pair(e, OP_ADD, apply_pair(e, OP_MUL, counted, step), start);
}

typedef struct {
    Type type;
    const Scalar *elements;
} LoadedArray;

static const LoadedArray *read_array(Elab *e, const char *path) {
    Array array = read_npy(e->cx, e->b.at, path);
    Type type = with_dtype(array.type, chosen_dtype(e, array.type.dtype));
    Scalar *elements = NEW_ARRAY(e->cx, Scalar, element_count(type));
    for (int64_t i = 0, count = element_count(type); i < count; i++)
        elements[i] = convert_scalar(read_element(array.data, array.type.dtype, i),
                                     array.type.dtype, type.dtype);
    PUSH(e->cx, e->module->files_read, path);
    PUSH(e->cx, e->loads, (Load){elements, absolute_path(e->cx, path)});
    return duplicate(e->cx, &(LoadedArray){type, elements}, 1, sizeof(LoadedArray));
}

static Value load(Elab *e, const Value *arguments) {
    const char *path = path_beside(e->cx, e->b.at.source, demand_string(e, arguments[0], "a path"));
    const LoadedArray *loaded = name_get(&e->arrays, path);
    if (!loaded) loaded = read_array(e, path);
    name_put(e->cx, &e->arrays, path, loaded);
    return strong_value(build_constant(&e->b, loaded->type, loaded->elements));
}

const Builtin shape_builtins[] = {
    {"shape", shape_of, NULL},
    {"rank", rank_of, NULL},
    {"size", size_of, NULL},
    {"reshape", reshape, NULL},
    {"transpose", transpose, NULL},
    {"broadcast_to", broadcast_to, NULL},
    {"zeros", zeros, NULL},
    {"zeros_like", zeros_like, NULL},
    {"ones_like", ones_like, NULL},
    {"len", len, NULL},
    {"new_rows", new_rows, NULL},
    {"concat", concat, NULL},
    {"stack", stack, NULL},
    {"range", range, NULL},
    {"arange", arange, NULL},
    {"load", load, NULL},
    {"_window", window, NULL},
    {"_pad", pad, NULL},
    {0},
};
