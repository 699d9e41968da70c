#include "elab/type_promotion.h"

#include "elab/compile_time.h"
#include "elab/integer_widths.h"
#include "elab/rows.h"

/* A larger weak float that is not yet a constant is converted at run time, not stored. */
enum { MOST_STORED_LITERALS = 1 << 20 };

Precision working_precision(const Elab *e) {
    return e->scope.in_const ? (Precision){F64, true} : (Precision){e->working, false};
}

static DType wider(DType a, DType b) {
    DType greater = a > b ? a : b;
    return a != b && greater < I32 ? I32 : greater;
}

/* The integer type `dtype`, or a wider one if the literal is known not to fit. */
static DType widen_to_fit(Elab *e, DType dtype, const Node *literal) {
    if (element_count(literal->type) == 0 || dtype == I64) return dtype;
    if (dtype == I32 && literal->type.dtype == I32) return dtype;
    IntRange range = range_of(e->scope.guards, literal);
    if (dtype != BOOL && fits_in(range, dtype)) return dtype;
    /* What a loop carries has no known bounds, and a guard or a `max` gives it only one. */
    bool is_open = range.least == INT64_MIN || range.greatest == INT64_MAX;
    bool is_unknown = is_unbounded(range) || (is_open && literal->is_runtime);
    if (is_unknown) return literal->is_runtime ? guess_width(e, literal) : I32;
    return fits_in(range, I32) ? I32 : I64;
}

/* Of a float that is computed from integers and weak floats alone. */
static Precision floating_precision(Elab *e, const Value *tensors, int count) {
    for (int i = 0; i < count; i++) {
        bool is_literal = is_float_tensor(tensors[i]) || tensors[i].node->op == OP_CONSTANT;
        if (!tensors[i].is_weak || !is_literal) return working_precision(e);
    }
    return (Precision){F64, true};
}

Precision common_precision(Elab *e, const Value *tensors, int count) {
    DType typed = DTYPE_COUNT;
    DType weak = I32;
    for (int i = 0; i < count; i++) {
        DType dtype = tensors[i].node->type.dtype;
        if (tensors[i].is_weak)
            weak = wider(weak, dtype);
        else
            typed = typed == DTYPE_COUNT ? dtype : wider(typed, dtype);
    }
    if (is_float(typed)) return (Precision){typed, false};
    if (is_float(weak)) return floating_precision(e, tensors, count);
    if (typed == DTYPE_COUNT) return (Precision){weak, true};
    for (int i = 0; i < count; i++)
        if (tensors[i].is_weak) typed = widen_to_fit(e, typed, tensors[i].node);
    return (Precision){typed, false};
}

Precision number_precision(Elab *e, const Value *tensors, int count) {
    Precision precision = common_precision(e, tensors, count);
    precision.dtype = wider(precision.dtype, I32);
    return precision;
}

Precision real_precision(Elab *e, const Value *tensors, int count) {
    Precision precision = common_precision(e, tensors, count);
    return is_float(precision.dtype) ? precision : floating_precision(e, tensors, count);
}

Precision chosen_precision(Elab *e, Precision precision, Node *chooser) {
    if (!precision.is_weak || chooser->op == OP_CONSTANT) return precision;
    if (is_float(precision.dtype)) return working_precision(e);
    return (Precision){precision.dtype, is_static(e, chooser)};
}

Node *node_as(Elab *e, Value tensor, DType dtype) {
    Node *node = tensor.node;
    bool is_pending = tensor.is_weak && node->type.dtype == F64 && node->op != OP_CONSTANT;
    if (is_pending && dtype != F64 && element_count(node->type) <= MOST_STORED_LITERALS) {
        /* So that a model in f32 does no f64 arithmetic at run time. */
        Node *constant = try_constant(e, node);
        if (constant) node = constant;
    }
    return build_convert(&e->b, node, dtype);
}

Value convert_to(Elab *e, Value tensor, Precision precision) {
    tensor.node = node_as(e, tensor, precision.dtype);
    tensor.is_weak = precision.is_weak;
    return tensor;
}

Value tensor_result(Elab *e, Node *node, Precision precision) {
    if (precision.is_weak && node->type.dtype == I64 &&
        fits_in(range_of(e->scope.guards, node), I32))
        node = build_convert(&e->b, node, I32);
    Value result = strong_value(node);
    result.is_weak = precision.is_weak && node->type.dtype != BOOL;
    return result;
}

Value make_strong(Elab *e, Value tensor) {
    if (!tensor.is_weak) return tensor;
    if (is_float_tensor(tensor))
        return strong_value(node_as(e, tensor, working_precision(e).dtype));
    return strong_value(node_as(e, tensor, widen_to_fit(e, I32, tensor.node)));
}

Value tensor_of(Elab *e, Value value) {
    if (value.kind == VALUE_TENSOR) return value;
    if (value.kind == VALUE_TUPLE) return stack_tensors(e, value.items, value.count, 0);
    if (value.kind == VALUE_ROWS) fail_rows(e, value, "used as a whole");
    const char *help = missing_return_help(value);
    if (value.kind == VALUE_RANGE) help = "\nhelp: a range is for a 'for'; arange makes a tensor";
    if (value.kind == VALUE_FUNCTION) help = "\nhelp: a call needs its brackets";
    if (value.kind == VALUE_STRUCT) help = "\nhelp: name one of its fields";
    FAIL(e, "expected a tensor, found %s%s", describe(e->cx, value), help);
}

/* Along the first axis, without a node for each item. */
static Node *stack_scalar_constants(Elab *e, const Value *tensors, int count, DType dtype) {
    Scalar *elements = NEW_ARRAY(e->cx, Scalar, count);
    for (int i = 0; i < count; i++) {
        const Node *node = tensors[i].node;
        if (node->op != OP_CONSTANT || node->type.rank) return NULL;
        elements[i] = convert_scalar(constant_element(node, 0), node->type.dtype, dtype);
    }
    return build_constant(&e->b, tensor_type(e->cx, dtype, 1, &(int64_t){count}), elements);
}

Value stack_tensors(Elab *e, const Value *items, int count, int axis) {
    count_steps(e, count / 4);
    Value *tensors = NEW_ARRAY(e->cx, Value, count);
    for (int i = 0; i < count; i++) {
        tensors[i] = tensor_of(e, items[i]);
        if (!same_shape(tensors[i].node->type, tensors[0].node->type))
            FAIL(e,
                 "cannot stack %s and %s: their shapes differ\n"
                 "help: a tuple, (a, b), holds any shapes, and concat([a, b]) joins them",
                 describe(e->cx, tensors[0]), describe(e->cx, tensors[i]));
    }
    Precision precision = common_precision(e, tensors, count);
    Node *constant = stack_scalar_constants(e, tensors, count, precision.dtype);
    if (constant) return tensor_result(e, constant, precision);

    Type item = tensors[0].node->type;
    int64_t dims[MAX_RANK + 1];
    for (int j = 0; j <= item.rank; j++) dims[j] = j == axis ? 1 : item.dims[j - (j > axis)];
    Node **parts = NEW_ARRAY(e->cx, Node *, count);
    for (int i = 0; i < count; i++)
        parts[i] =
            build_reshape(&e->b, node_as(e, tensors[i], precision.dtype), item.rank + 1, dims);
    Node *stacked = build_concat(&e->b, parts, count, axis);
    bool is_table = true;
    for (int i = 0; i < count; i++) is_table &= tensors[i].node->op == OP_CONSTANT;
    bool is_stored = is_table && element_count(stacked->type) <= MOST_STORED_LITERALS;
    return tensor_result(e, is_stored ? try_constant(e, stacked) : stacked, precision);
}

Value map_fields(Elab *e, LeafFunction *function, const void *state, const Value *operands,
                 int count) {
    const Value *tree = NULL;
    for (int i = 0; i < count; i++) {
        if (!is_tree(operands[i])) continue;
        const Symbol *type = operands[i].symbol;
        if (tree && (!tree->symbol != !type || (type && tree->symbol->decl != type->decl) ||
                     tree->count != operands[i].count))
            FAIL(e, "cannot combine %s and %s field by field", describe(e->cx, *tree),
                 describe(e->cx, operands[i]));
        if (!tree || (type && type->array_rank > tree->symbol->array_rank)) tree = &operands[i];
    }
    if (!tree) return function(e, operands, state);
    count_steps(e, tree->count);
    Value *items = NEW_ARRAY(e->cx, Value, tree->count);
    Value *fields = NEW_ARRAY(e->cx, Value, count);
    for (int position = 0; position < tree->count; position++) {
        for (int i = 0; i < count; i++)
            fields[i] = is_tree(operands[i]) ? operands[i].items[position] : operands[i];
        items[position] = map_fields(e, function, state, fields, count);
    }
    Value mapped = with_items(&e->b, *tree, items);
    for (int i = 0; i < count; i++)
        if (operands[i].results && operands[i].results != mapped.results) mapped.results = NULL;
    return mapped;
}
