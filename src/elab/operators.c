#include "elab/operators.h"

#include "elab/compile_time.h"
#include "elab/numpy_pitfalls.h"
#include "elab/type_promotion.h"
#include "graph/ops.h"

static void check_logical(Elab *e, Op op, Value operand) {
    if (operand.node->type.dtype != BOOL)
        FAIL(e, "'%s' needs bools, but this is %s\nhelp: compare first, as in 'x != 0'",
             op_name(op), describe(e->cx, operand));
}

static Value apply_where(Elab *e, const Value *operands) {
    if (is_float_tensor(operands[0]))
        FAIL(e, "a mask must be bool, but this one is %s\nhelp: compare first, as in 'x > 0'",
             describe(e->cx, operands[0]));
    Node *mask = build_convert(&e->b, operands[0].node, BOOL);
    Precision precision = chosen_precision(e, common_precision(e, operands + 1, 2), mask);
    Node *node = build_where(&e->b, mask, node_as(e, operands[1], precision.dtype),
                             node_as(e, operands[2], precision.dtype));
    return tensor_result(e, node, precision);
}

/* An integer to a power that is negative at compile time is a float. */
static bool has_negative_exponent(Elab *e, Value exponent) {
    if (!is_static(e, exponent.node)) return false;
    IntRange range = range_of(e->scope.guards, exponent.node);
    if (range.least >= 0) return false;
    SampledRange found = sample_range(e, exponent.node);
    if (found.seen.least >= 0 && !found.is_complete)
        request_unrolling(e, exponent.node, INT64_MAX, "the type of a power depends on it");
    return found.seen.least < 0;
}

static void check_divisor(Elab *e, Node *divisor) {
    IntRange range = range_of(e->scope.guards, divisor);
    if (range.least > 0 || range.greatest < 0 || element_count(divisor->type) == 0) return;
    Node *is_valid = build_with_number(&e->b, OP_NOT_EQUAL, divisor, 0);
    if (is_valid->op == OP_CONSTANT && !is_uniformly(is_valid, 1))
        FAIL(e, "integer division by zero is a range error");
    build_assert(&e->b, is_valid, STATUS_RANGE_ERROR,
                 "an integer is divided by zero, so the result is out of range");
}

/* A run-time exponent cannot make the result a float, and 2^-1 must not quietly be 0. */
static void check_exponent(Elab *e, Node *base, Node *exponent) {
    Builder *b = &e->b;
    if (is_static(e, exponent) || range_of(e->scope.guards, exponent).least >= 0) return;
    Node *is_natural = build_binary(b, OP_LESS_EQUAL, build_full(b, exponent->type, 0), exponent);
    Node *is_unit = build_with_number(b, OP_EQUAL, build_unary(b, OP_ABS, base), 1);
    build_assert(b, build_binary(b, OP_OR, is_natural, is_unit), STATUS_RANGE_ERROR,
                 "an integer is raised to a negative power: make the base a float, as in 2.0^n");
}

/* Weak integers are exact, so their arithmetic is in i32 only if the result must fit. */
static DType exact_dtype(Elab *e, Op op, const Value *operands, int count) {
    IntRange a = range_of(e->scope.guards, operands[0].node);
    IntRange b = range_of(e->scope.guards, operands[count - 1].node);
    IntRange result = has_trait(op, TRAIT_COMPARES) ? a : combine_ranges(op, a, b);
    bool is_exact = a.least == a.greatest && b.least == b.greatest;
    if (is_exact && is_unbounded(result)) {
        const char *message = "this integer overflows i64\nhelp: for a float, write a literal with "
                              "a point, as in 10.0^20";
        if (e->scope.in_size) FAIL(e, "%s", message);
        if (!e->scope.frame->is_library) warn_at(e->cx, e->b.at, "%s", message);
    }
    return fits_in(range_union(result, range_union(a, b)), I32) ? I32 : I64;
}

static Precision operating_precision(Elab *e, Op op, const Value *operands) {
    const OpInfo *row = &op_table[op];
    if (row->accepts == ACCEPTS_FLOATS) return real_precision(e, operands, row->arity);
    Precision stored = common_precision(e, operands, row->arity);
    if (is_float(stored.dtype)) return stored;
    if (stored.dtype == BOOL && (row->accepts & ACCEPTS_BOOL)) return stored;
    if (row->accepts == ACCEPTS_INTEGERS) return (Precision){I32, false};
    if (op == OP_POW && has_negative_exponent(e, operands[1]))
        return real_precision(e, operands, 2);
    if (stored.is_weak) return (Precision){exact_dtype(e, op, operands, row->arity), true};
    return number_precision(e, operands, row->arity);
}

static Value apply_to_tensors(Elab *e, const Value *leaves, const void *state) {
    Op op = *(const Op *)state;
    const OpInfo *row = &op_table[op];
    Value operands[3];
    operands[0] = tensor_of(e, leaves[0]);
    for (int i = 1; i < COUNT_OF(operands); i++)
        operands[i] = i < row->arity ? tensor_of(e, leaves[i]) : operands[0];
    if (op == OP_WHERE) return apply_where(e, operands);
    for (int i = 0; row->accepts == ACCEPTS_BOOL && i < 2; i++) check_logical(e, op, operands[i]);
    bool rounds = op == OP_FLOOR || op == OP_CEIL || op == OP_ROUND;
    if (rounds && !is_float_tensor(operands[0])) return operands[0];

    Precision precision = operating_precision(e, op, operands);
    Node *nodes[3] = {0};
    for (int i = 0; i < row->arity; i++) nodes[i] = node_as(e, operands[i], precision.dtype);
    if ((op == OP_FLOOR_DIV || op == OP_MOD) && !is_float(precision.dtype))
        check_divisor(e, node_as(e, operands[1], precision.dtype));
    if (op == OP_POW && !is_float(precision.dtype))
        check_exponent(e, node_as(e, operands[0], precision.dtype),
                       node_as(e, operands[1], precision.dtype));
    return tensor_result(e, build_elementwise(&e->b, op, nodes), precision);
}

Value apply_elementwise(Elab *e, Op op, const Value *operands) {
    return map_fields(e, apply_to_tensors, &op, operands, op_table[op].arity);
}

Value apply_pair(Elab *e, Op op, Value a, Value b) {
    return apply_elementwise(e, op, (Value[]){a, b});
}

Value apply_unary(Elab *e, Operator op, Value operand) {
    if (op == OPERATOR_PLUS) return apply_pair(e, OP_MUL, operand, integer_value(&e->b, 1));
    return apply_elementwise(e, op == OPERATOR_NOT ? OP_NOT : OP_NEG, &operand);
}

static Value multiply_matrices(Elab *e, const Value *leaves, const void *state) {
    (void)state;
    Value operands[] = {tensor_of(e, leaves[0]), tensor_of(e, leaves[1])};
    Precision precision = number_precision(e, operands, 2);
    if (precision.is_weak && precision.dtype == I32) precision.dtype = I64;
    Node *product = build_matmul(&e->b, node_as(e, operands[0], precision.dtype),
                                 node_as(e, operands[1], precision.dtype));
    return tensor_result(e, product, precision);
}

bool is_shape(Value value) {
    if (value.kind == VALUE_TENSOR) return is_weak_integer(value) && value.node->type.rank == 1;
    for (int i = 0; i < value.count; i++)
        if (!is_weak_integer(value.items[i]) || value.items[i].node->type.rank) return false;
    return value.kind == VALUE_TUPLE;
}

static Node *same_shapes(Elab *e, Value a, Value b) {
    Value lists[] = {tensor_of(e, a), tensor_of(e, b)};
    if (!same_shape(lists[0].node->type, lists[1].node->type)) return bool_value(&e->b, false).node;
    if (element_count(lists[0].node->type) == 0) return bool_value(&e->b, true).node;
    return build_reduce(&e->b, OP_MIN, apply_elementwise(e, OP_EQUAL, lists).node, 1);
}

/* The one bool that `a == b` gives for shapes and for what is no tensor; or else NULL. */
static Node *equal_as_wholes(Elab *e, Value a, Value b) {
    if (a.kind >= VALUE_NONE || b.kind >= VALUE_NONE)
        return bool_value(&e->b, same_leaf(a, b)).node;
    bool has_tuple = a.kind == VALUE_TUPLE || b.kind == VALUE_TUPLE;
    return has_tuple && is_shape(a) && is_shape(b) ? same_shapes(e, a, b) : NULL;
}

Value apply_binary(Elab *e, Operator op, Value a, Value b) {
    static const Op ops[OPERATOR_COUNT] = {
        [OPERATOR_OR] = OP_OR,        [OPERATOR_AND] = OP_AND,
        [OPERATOR_EQUAL] = OP_EQUAL,  [OPERATOR_NOT_EQUAL] = OP_NOT_EQUAL,
        [OPERATOR_LESS] = OP_LESS,    [OPERATOR_LESS_EQUAL] = OP_LESS_EQUAL,
        [OPERATOR_GREATER] = OP_LESS, [OPERATOR_GREATER_EQUAL] = OP_LESS_EQUAL,
        [OPERATOR_PLUS] = OP_ADD,     [OPERATOR_MINUS] = OP_SUB,
        [OPERATOR_TIMES] = OP_MUL,    [OPERATOR_FLOOR_DIVIDE] = OP_FLOOR_DIV,
        [OPERATOR_DIVIDE] = OP_DIV,   [OPERATOR_MODULO] = OP_MOD,
        [OPERATOR_POWER] = OP_POW,
    };
    if (!e->scope.frame->is_library) check_operator_habits(e, op, a, b);
    if (op == OPERATOR_MATMUL) return map_fields(e, multiply_matrices, NULL, (Value[]){a, b}, 2);
    if (op == OPERATOR_GREATER || op == OPERATOR_GREATER_EQUAL) return apply_pair(e, ops[op], b, a);
    Node *equal =
        op == OPERATOR_EQUAL || op == OPERATOR_NOT_EQUAL ? equal_as_wholes(e, a, b) : NULL;
    if (equal)
        return strong_value(op == OPERATOR_EQUAL ? equal : build_unary(&e->b, OP_NOT, equal));
    return apply_pair(e, ops[op], a, b);
}

static Value cast_tensor(Elab *e, const Value *leaves, const void *state) {
    return strong_value(node_as(e, tensor_of(e, leaves[0]), *(const DType *)state));
}

Value apply_cast(Elab *e, Value value, DType dtype) {
    dtype = chosen_dtype(e, dtype);
    return map_fields(e, cast_tensor, &dtype, &value, 1);
}
