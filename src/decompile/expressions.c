/* The formula for one node, from those of its operands. */
#include "decompile/printer.h"
#include "graph/ops.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    const char *symbol;
    const char *mirrored; /* with the operands swapped, if that has a symbol */
} InfixOperator;

static const InfixOperator operators[OP_COUNT] = {
    [OP_ADD] = {"+", "+"},          [OP_SUB] = {"-", NULL},        [OP_MUL] = {"*", "*"},
    [OP_DIV] = {"/", NULL},         [OP_FLOOR_DIV] = {"//", NULL}, [OP_MOD] = {"%", NULL},
    [OP_EQUAL] = {"==", "=="},      [OP_NOT_EQUAL] = {"!=", "!="}, [OP_LESS] = {"<", ">"},
    [OP_LESS_EQUAL] = {"<=", ">="}, [OP_AND] = {"and", "and"},     [OP_OR] = {"or", "or"},
};

Formula loose_formula(Printer *p, Node *node) {
    if (node->op == OP_CONSTANT) return constant_formula(p, node, node->type);
    return facts_of(p, node)->formula;
}

Formula cast_formula(Printer *p, Formula formula, DType dtype) {
    return library_call(p, with_dtype(formula.type, dtype), dtypes[dtype].name, "%s", formula.text);
}

Formula typed_formula(Printer *p, Formula formula) {
    DType dtype = formula.type.dtype;
    bool is_default = dtype == p->working_type || dtype == I32 || dtype == BOOL;
    return formula.is_weak && !is_default ? cast_formula(p, formula, dtype) : formula;
}

static Formula with_shape(Printer *p, const char *function, Formula formula, Type type) {
    if (same_shape(formula.type, type)) return formula;
    const char *shape = numbers_text(p->cx, type.dims, type.rank);
    Formula call = library_call(p, type, function, "%s, %s", formula.text, shape);
    call.is_weak = formula.is_weak;
    return call;
}

Formula broadcast_formula(Printer *p, Formula formula, Type type) {
    return with_shape(p, "broadcast_to", formula, type);
}

Formula reshaped_formula(Printer *p, Formula formula, Type type) {
    return with_shape(p, "reshape", formula, type);
}

/* The argument that the type's first size stands for, or NULL. */
static const char *length_of_axis(const Printer *p, Type type) {
    if (!p->export || !type.rank || !type.dims[0]) return NULL;
    FOR_EACH(port, p->export->arguments)
        if (length_capacity(p->export, port.name) == type.dims[0]) return port.name;
    return NULL;
}

Formula zeros_formula(Printer *p, Type type) {
    const char *length = length_of_axis(p, type);
    if (length)
        return library_call(
            p, type, "new_rows", "%s, %s", length,
            zeros_formula(p, (Type){type.dtype, type.rank - 1, type.dims + 1}).text);
    Formula zeros =
        type.rank ? library_call(p, type, "zeros", "%s", numbers_text(p->cx, type.dims, type.rank))
                  : atom("0.0", type);
    return type.dtype == p->working_type ? zeros : cast_formula(p, zeros, type.dtype);
}

Formula exact_formula(Printer *p, Node *node) {
    Type type = node->type;
    if (type.rank > 0 && is_uniformly(node, 0) &&
        (type.dtype == p->working_type || length_of_axis(p, type)))
        return zeros_formula(p, type);
    return broadcast_formula(p, typed_formula(p, loose_formula(p, node)), type);
}

/* The shape to which the formulas broadcast, which is no larger than the node's. */
static Type joint_type(Context *cx, const Node *node, const Formula *operands) {
    int rank = 0;
    for (int i = 0; i < node->operand_count; i++)
        if (operands[i].type.rank > rank) rank = operands[i].type.rank;
    int64_t dims[MAX_RANK];
    for (int j = 0; j < rank; j++) dims[j] = 1;
    for (int i = 0; i < node->operand_count; i++) {
        Type type = operands[i].type;
        for (int j = 0; j < type.rank; j++)
            if (type.dims[j] != 1) dims[rank - type.rank + j] = type.dims[j];
    }
    return tensor_type(cx, node->type.dtype, rank, dims);
}

static bool is_number(const Node *node) {
    return node->op == OP_CONSTANT && node->constant.is_uniform && element_count(node->type) > 0;
}

/* Beside a float, "2" does as well as "2.0". */
static Formula without_point(Context *cx, const Node *node, Formula formula) {
    if (!is_number(node) || !is_float(node->type.dtype) || !formula.is_weak) return formula;
    double value = constant_element(node, 0).real;
    if (value == trunc(value) && fabs(value) < 1e6 && !(value == 0 && signbit(value)))
        formula.text = format(cx, "%d", (int)value);
    return formula;
}

static Formula squared(Context *cx, Formula base) {
    return infix(cx, base, "^", (Formula){"2", LEVEL_ATOM, base.type, .is_weak = true});
}

/* "-a * b" is the same number as "-(a * b)", unless the product rounds down. */
static Formula negated(Context *cx, Formula x) {
    bool is_odd = x.level == LEVEL_PRODUCT && !strchr(x.text, '%') && !strstr(x.text, "//");
    if (!is_odd) return prefixed(cx, "-", x);
    x.text = *x.text == '-' ? x.text + 1 : format(cx, "-%s", x.text);
    return x;
}

/* People write "2 * x", "x + 1" and "x > 0", and a swap may save a pair of brackets. */
static bool reads_better_swapped(const Node *node, Formula x, Formula y) {
    FormulaLevel level = operator_level(operators[node->op].symbol);
    if (y.level == level && x.level > level) return true;
    if (x.level == level) return false;
    return is_number(node->operands[node->op == OP_MUL ? 1 : 0]);
}

static Formula binary_formula(Context *cx, const Node *node, Formula x, Formula y) {
    const InfixOperator *written = &operators[node->op];
    const char *symbol = written->symbol;
    if (written->mirrored && reads_better_swapped(node, x, y)) {
        Formula first = y;
        y = x;
        x = first;
        symbol = written->mirrored;
    }
    if (node->op == OP_ADD && y.level == LEVEL_SIGN) {
        y.text++;
        symbol = "-";
    }
    return infix(cx, x, symbol, y);
}

static Formula call_formula(Printer *p, const Node *node, const Formula *operands) {
    Strings arguments = {0};
    for (int i = 0; i < node->operand_count; i++) {
        /* Only the functions on bits take integers, and they need to know the width. */
        bool is_bits = has_trait(node->op, TRAIT_BITWISE) && operands[i].is_weak;
        Formula operand = is_bits ? cast_formula(p, operands[i], node->type.dtype) : operands[i];
        PUSH(p->cx, arguments, operand.text);
    }
    return library_call(p, node->type, op_name(node->op), "%s", join(p->cx, arguments, ", "));
}

static Formula operation_formula(Printer *p, const Node *node, Formula *operands) {
    Context *cx = p->cx;
    Node *const *nodes = node->operands;
    if (node->op == OP_NEG) return negated(cx, operands[0]);
    if (node->op == OP_NOT) return prefixed(cx, "not", operands[0]);
    if (node->op == OP_MUL && nodes[0] == nodes[1]) return squared(cx, operands[0]);
    if (node->op != OP_POW && !operators[node->op].symbol) return call_formula(p, node, operands);

    int number = is_number(nodes[0]) ? 0 : 1;
    operands[number] = without_point(cx, nodes[number], operands[number]);
    if (node->op == OP_POW) return infix(cx, operands[0], "^", operands[1]);
    return binary_formula(cx, node, operands[0], operands[1]);
}

static Formula elementwise_formula(Printer *p, Node *node) {
    Formula operands[3] = {0};
    for (int i = 0; i < node->operand_count; i++) operands[i] = loose_formula(p, node->operands[i]);

    /* One operand that has its type gives it to the others. */
    int first = node->op == OP_WHERE ? 1 : 0, last = node->operand_count - 1;
    if (operands[last].is_weak) operands[first] = typed_formula(p, operands[first]);
    if (node->op == OP_CONVERT) return cast_formula(p, operands[0], node->type.dtype);

    Formula formula = operation_formula(p, node, operands);
    formula.type = joint_type(p->cx, node, operands);
    formula.is_weak = operands[first].is_weak && operands[last].is_weak;
    return formula;
}

/* Whether each part is one item along the first axis, and can be written without that axis. */
static bool is_list(const Printer *p, const Node *concat) {
    for (int i = 0; i < concat->operand_count; i++) {
        const Node *part = concat->operands[i];
        bool is_open = is_plain_view(part) && !facts_of(p, part)->is_variable;
        if (part->type.dims[0] != 1 || !(is_open || part->op == OP_CONSTANT)) return false;
    }
    return concat->axis == 0;
}

static Formula concat_formula(Printer *p, const Node *node) {
    bool as_list = is_list(p, node);
    int item_axes[MAX_RANK];
    for (int j = 1; j < node->type.rank; j++) item_axes[j - 1] = j;
    Type item_type = {node->type.dtype, node->type.rank - 1, node->type.dims + 1};

    Strings parts = {0};
    for (int i = 0; i < node->operand_count; i++) {
        Node *part = node->operands[i];
        Formula item =
            as_list ? axes_formula(p, part, item_axes, item_type.rank) : exact_formula(p, part);
        if (as_list) item = broadcast_formula(p, typed_formula(p, item), item_type);
        PUSH(p->cx, parts, item.text);
    }
    const char *list = list_text(p->cx, "[", parts, "]");
    if (as_list) return atom(list, node->type);
    if (node->axis == 0) return library_call(p, node->type, "concat", "%s", list);
    return library_call(p, node->type, "concat", "%s, axis = %d", list, node->axis);
}

static Formula reduction_formula(Printer *p, const Node *node) {
    Node *x = node->operands[0];
    const char *name = node->op == OP_SUM ? "sum" : node->op == OP_MAX ? "max" : "min";
    if (x->type.dtype == BOOL) name = node->op == OP_MIN ? "all" : "any";
    const char *operand = exact_formula(p, x).text;
    if (node->type.rank == 0) return library_call(p, node->type, name, "%s", operand);

    int64_t axes[MAX_RANK] = {0};
    int count = 0;
    for (int axis = 0; axis < x->type.rank; axis++)
        if (node->axes >> axis & 1) axes[count++] = axis;
    const char *which =
        count == 1 ? format(p->cx, "%" PRId64, axes[0]) : numbers_text(p->cx, axes, count);
    return library_call(p, node->type, name, "%s, axis = %s", operand, which);
}

static Formula matrix_formula(Printer *p, const Node *node) {
    Strings arguments = {0};
    for (int i = 0; i < node->operand_count; i++)
        PUSH(p->cx, arguments, exact_formula(p, node->operands[i]).text);
    if (node->op == OP_SOLVE_TRIANGULAR && !node->lower) PUSH(p->cx, arguments, "lower = false");
    return library_call(p, node->type, op_name(node->op), "%s", join(p->cx, arguments, ", "));
}

Formula checked_formula(Printer *p, Formula index, int64_t limit) {
    Formula range = arange_formula(p, 0, 1, limit);
    range.text = format(p->cx, "%s[%s]", range.text, index.text);
    range.type = index.type;
    return range;
}

static Formula checked_index_formula(Printer *p, const Node *node) {
    Formula index = broadcast_formula(p, loose_formula(p, node->operands[0]), node->type);
    return facts_of(p, node)->is_implied_check ? index
                                               : checked_formula(p, index, node->check->limit);
}

static Formula iota_formula(Printer *p, Type type) {
    Formula range = arange_formula(p, 0, 1, type.dims[0]);
    return type.dtype == I32 ? range : cast_formula(p, range, type.dtype);
}

Formula node_formula(Printer *p, Node *node) {
    if (is_elementwise(node->op)) return elementwise_formula(p, node);
    switch (node->op) {
    case OP_IOTA: return iota_formula(p, node->type);
    case OP_RESHAPE: return reshaped_formula(p, exact_formula(p, node->operands[0]), node->type);
    case OP_TAKE: return view_formula(p, node);
    case OP_CONCAT: return concat_formula(p, node);
    case OP_SUM:
    case OP_MAX:
    case OP_MIN: return reduction_formula(p, node);
    case OP_CONTRACT: return contraction_formula(p, node);
    case OP_RESULT: return result_formula(p, node);
    case OP_CHECKED_INDEX: return checked_index_formula(p, node);
    default: REQUIRE(p->cx, has_trait(node->op, TRAIT_MATRIX)); return matrix_formula(p, node);
    }
}
