/* Builders for elementwise ops: broadcasting, and algebraic simplification as each node is made. */
#include "graph/intern.h"
#include "graph/ops.h"

#include <math.h>

static Type broadcast_type(Builder *b, Type x, Type y) {
    if (same_shape(x, y)) return x;
    int rank = x.rank > y.rank ? x.rank : y.rank;
    int64_t dims[MAX_RANK];
    for (int back = 1; back <= rank; back++) {
        int64_t p = back <= x.rank ? x.dims[x.rank - back] : 1;
        int64_t q = back <= y.rank ? y.dims[y.rank - back] : 1;
        if (p != q && p != 1 && q != 1)
            fail_at(b->cx, b->at, "the shapes of %s and %s do not broadcast together",
                    type_text(b->cx, x), type_text(b->cx, y));
        dims[rank - back] = p == 1 ? q : p;
    }
    return checked_type(b, x.dtype, rank, dims);
}

static bool accepts(Accepts accepted, DType dtype) {
    if (is_float(dtype)) return accepted & ACCEPTS_FLOATS;
    return accepted & (dtype == BOOL ? ACCEPTS_BOOL : dtype >= I32 ? ACCEPTS_INTEGERS : 0);
}

static bool is_uniform_real(const Node *node) {
    return node->op == OP_CONSTANT && node->constant.is_uniform && is_float(node->type.dtype);
}

static bool is_ordinary_factor(const Node *node) {
    if (!is_uniform_real(node)) return false;
    double value = node->constant.elements[0].real;
    return isfinite(value) && value != 0;
}

/* Looks only at constants, and at choices between them. */
static bool is_known_finite(const Node *node, int depth) {
    if (node->op == OP_WHERE)
        return depth > 0 && is_known_finite(node->operands[1], depth - 1) &&
               is_known_finite(node->operands[2], depth - 1);
    if (node->op == OP_TAKE) return is_known_finite(node->operands[0], depth);
    if (node->op == OP_CONVERT) return !is_float(node->operands[0]->type.dtype);
    if (node->op != OP_CONSTANT) return false;
    for (int64_t i = node->constant.is_uniform ? 1 : element_count(node->type); i-- > 0;)
        if (!isfinite(node->constant.elements[i].real)) return false;
    return true;
}

/* The cheaper product that does the work of a guarded one, or else `op`. */
static Op product_for(Op op, const Node *x, const Node *y) {
    enum { DEEPEST_CHOICE = 2 };
    if (op == OP_MUL_MASKED && (is_ordinary_factor(x) || is_known_finite(y, DEEPEST_CHOICE)))
        return OP_MUL;
    return (op == OP_MUL_OR_ZERO || op == OP_MUL_BOTH_MASKED) && is_ordinary_factor(y) ? OP_MUL
                                                                                       : op;
}

/* Then dividing by it is exactly multiplying by its reciprocal. */
static bool is_power_of_two(const Node *node) {
    int exponent = 0;
    return is_uniform_real(node) &&
           fabs(frexp(node->constant.elements[0].real, &exponent)) == 0.5 && exponent > -100 &&
           exponent < 100;
}

/* Negations move outwards, where a sum absorbs them and products that differ in sign are shared. */
static Node *simplify_product(Builder *b, Op op, Node *x, Node *y) {
    if (op != OP_DIV && is_uniformly(y, 0)) return y;
    if (is_uniformly(y, 1)) return x;
    if (is_uniformly(y, -1)) return build_unary(b, OP_NEG, x);
    if (op == OP_MUL_MASKED && is_uniformly(x, 0)) return x;
    if (product_for(op, x, y) != op) return build_binary(b, OP_MUL, x, y);
    if (op == OP_DIV && is_power_of_two(y))
        return build_with_number(b, OP_MUL, x, 1 / y->constant.elements[0].real);
    if (x->op == OP_NEG) return build_unary(b, OP_NEG, build_binary(b, op, x->operands[0], y));
    if (y->op == OP_NEG) return build_unary(b, OP_NEG, build_binary(b, op, x, y->operands[0]));
    return NULL;
}

static Node *simplify_sum(Builder *b, Op op, Node *x, Node *y) {
    if (is_uniformly(y, 0)) return x;
    if (is_uniformly(x, 0)) return b->drops_zero_signs ? build_unary(b, OP_NEG, y) : NULL;
    if (y->op == OP_NEG) return build_binary(b, op == OP_ADD ? OP_SUB : OP_ADD, x, y->operands[0]);
    if (x->op == OP_NEG && op == OP_ADD) return build_binary(b, OP_SUB, y, x->operands[0]);
    return NULL;
}

static Node *simplify_where(Builder *b, Node *condition, Node *x, Node *y) {
    if (x == y || is_uniformly(condition, 1)) return x;
    if (is_uniformly(condition, 0)) return y;
    return condition->op == OP_NOT ? build_where(b, condition->operands[0], y, x) : NULL;
}

static bool keeps_every_value(DType from, DType to) {
    return from < I32 ? to >= I32 : (from == I32 && to == I64) || (from != I64 && to == F64);
}

static Node *simplify_convert(Builder *b, Node *x, DType to) {
    if (x->op != OP_CONVERT) return NULL;
    DType from = x->operands[0]->type.dtype;
    bool can_skip = keeps_every_value(from, x->type.dtype) && (from == to || is_float(to));
    return can_skip ? build_convert(b, x->operands[0], to) : NULL;
}

/* (-1)^n needs no `pow`, and no place in a tape. Or NULL. */
static Node *alternating_sign(Builder *b, Node *x, const Node *exponent) {
    if (!is_uniform_real(x) || !is_uniformly(x, -1) || exponent->op != OP_CONVERT) return NULL;
    Node *n = exponent->operands[0];
    if (n->type.dtype != I32 && n->type.dtype != I64) return NULL;
    Node *is_even = build_with_number(b, OP_EQUAL, build_with_number(b, OP_MOD, n, 2), 0);
    return build_where(b, is_even, build_full(b, x->type, 1), x);
}

/* A constant is the second operand of an op that commutes. */
static Node *simplify(Builder *b, const Node *draft) {
    Node *x = draft->operands[0];
    Node *y = draft->operands[draft->operand_count - 1];
    switch (draft->op) {
    case OP_CONVERT: return simplify_convert(b, x, draft->type.dtype);
    case OP_NEG:
    case OP_NOT: return x->op == draft->op ? x->operands[0] : NULL;
    case OP_ADD:
    case OP_SUB: return simplify_sum(b, draft->op, x, y);
    case OP_MUL:
    case OP_MUL_OR_ZERO:
    case OP_MUL_MASKED:
    case OP_MUL_BOTH_MASKED:
    case OP_DIV: return simplify_product(b, draft->op, x, y);
    case OP_POW:
        if (is_uniformly(y, 0)) return build_full(b, draft->type, 1);
        return is_uniformly(y, 1) ? x : alternating_sign(b, x, y);
    case OP_AND:
    case OP_OR:
        if (x == y || is_uniformly(y, draft->op == OP_AND)) return x;
        return is_uniformly(y, draft->op == OP_OR) ? y : NULL;
    case OP_EQUAL:
    case OP_NOT_EQUAL:
    case OP_LESS:
    case OP_LESS_EQUAL:
        if (x != y || is_float(x->type.dtype)) return NULL;
        return build_full(b, draft->type, draft->op == OP_EQUAL || draft->op == OP_LESS_EQUAL);
    case OP_WHERE: return simplify_where(b, x, draft->operands[1], y);
    default: return NULL;
    }
}

static bool comes_after(const Node *x, const Node *y) {
    bool x_is_constant = x->op == OP_CONSTANT;
    return x_is_constant != (y->op == OP_CONSTANT) ? x_is_constant : x->id > y->id;
}

static Node *finish(Builder *b, Op op, Type type, Node **operands) {
    if (element_count(type) == 0) return build_full(b, type, 0);
    const OpInfo *row = &op_table[op];
    REQUIRE(b->cx, operands[0] && (operands[1] || !row->commutes));
    if (row->commutes && comes_after(operands[0], operands[1])) {
        Node *first = operands[1];
        operands[1] = operands[0];
        operands[0] = first;
    }
    Node draft = {.op = op, .type = type, .operands = operands, .operand_count = row->arity};
    Node *simpler = fold_node(b, &draft);
    if (!simpler) simpler = simplify(b, &draft);
    if (simpler) return simpler;

    /* What all operands repeat along an axis is computed once. */
    unsigned repeated = ~0U;
    for (int i = 0; i < row->arity; i++) repeated &= repeated_axes(operands[i]);
    if (!repeated) return intern_node(b, &draft);
    for (int i = 0; i < row->arity; i++) operands[i] = drop_axes(b, operands[i], repeated);
    Node *once = finish(b, op, with_dtype(operands[0]->type, type.dtype), operands);
    return build_spread(b, once, type, repeated);
}

Node *build_elementwise(Builder *b, Op op, Node *const *operands) {
    const OpInfo *row = &op_table[op];
    const int arity = row->arity;
    REQUIRE(b->cx, arity >= 1 && arity <= 3);
    DType dtype = operands[arity - 1]->type.dtype;
    if (op != OP_WHERE && !accepts(row->accepts, dtype))
        fail_at(b->cx, b->at, "'%s' does not apply to %s", row->name, dtypes[dtype].name);
    Type type = operands[0]->type;
    for (int i = 0; i < arity; i++) {
        REQUIRE(b->cx, operands[i]->type.dtype == (op == OP_WHERE && i == 0 ? BOOL : dtype));
        type = broadcast_type(b, type, operands[i]->type);
    }
    Node *widened[3] = {0};
    for (int i = 0; i < arity; i++)
        widened[i] = build_broadcast(b, operands[i], type.rank, type.dims);
    return finish(b, op, with_dtype(type, has_trait(op, TRAIT_COMPARES) ? BOOL : dtype), widened);
}

Node *build_unary(Builder *b, Op op, Node *x) {
    return build_binary(b, op, x, x);
}

Node *build_binary(Builder *b, Op op, Node *x, Node *y) {
    return build_elementwise(b, op, (Node *[3]){x, y, y});
}

Node *build_where(Builder *b, Node *condition, Node *if_true, Node *if_false) {
    return build_elementwise(b, OP_WHERE, (Node *[]){condition, if_true, if_false});
}

Node *build_convert(Builder *b, Node *x, DType dtype) {
    if (x->type.dtype == dtype) return x;
    return finish(b, OP_CONVERT, with_dtype(x->type, dtype), (Node *[3]){x});
}

Node *build_with_number(Builder *b, Op op, Node *x, double value) {
    return build_binary(b, op, x, build_full(b, x->type, value));
}
