/* Powers whose exponents are known to be small and whole become products, with no call of pow. */
#include "opt/passes.h"

#include <math.h>

/* Each multiplication rounds, so a high power is more accurate from pow. That is worth less where
 * a whole table of powers would pay for it. */
enum { HIGHEST_FIXED_POWER = 16, HIGHEST_VARYING_POWER = 64, DEEPEST_EXPONENT = 5 };

enum { MOST_POWERS_IN_A_TABLE = 1 << 20 };

static Node *whole_power(Builder *b, Node *x, int exponent) {
    if (exponent == 1) return x;
    Node *half = whole_power(b, x, exponent / 2);
    Node *square = build_binary(b, OP_MUL, half, half);
    return exponent % 2 ? build_binary(b, OP_MUL, square, x) : square;
}

static double real_element(const Node *constant, int64_t i) {
    return convert_scalar(constant_element(constant, i), constant->type.dtype, F64).real;
}

static Node *expand_fixed_power(Builder *b, Node *x, double n) {
    bool is_whole = n == floor(n) && n != 0 && fabs(n) <= HIGHEST_FIXED_POWER;
    if ((!is_whole && fabs(n) != 0.5) || (n < 0 && !is_float(x->type.dtype))) return NULL;
    Node *power = is_whole ? whole_power(b, x, (int)fabs(n)) : build_unary(b, OP_SQRT, x);
    return n < 0 ? build_binary(b, OP_DIV, build_full(b, x->type, 1), power) : power;
}

typedef struct {
    double least, most;
} ExponentRange;

static const ExponentRange any_exponent = {-INFINITY, INFINITY};

static ExponentRange range_of_table(const Node *table) {
    ExponentRange range = {INFINITY, -INFINITY};
    for (int64_t i = table->constant.is_uniform ? 1 : element_count(table->type); i-- > 0;) {
        double n = real_element(table, i);
        if (!isfinite(n) || n != floor(n)) return any_exponent;
        range = (ExponentRange){fmin(range.least, n), fmax(range.most, n)};
    }
    return range;
}

/* Infinite unless every element is whole and small. */
static ExponentRange range_of(const Node *n, int depth) {
    ExponentRange range = any_exponent;
    if (n->op == OP_CONSTANT) range = range_of_table(n);
    if (n->op == OP_COUNTER) range = (ExponentRange){0, (double)n->region->loop.trips - 1};
    bool keeps_values = n->op == OP_TAKE || (n->op == OP_CONVERT && n->type.dtype >= I32);
    if (depth && keeps_values) range = range_of(n->operands[0], depth - 1);
    if (depth && (n->op == OP_ADD || n->op == OP_SUB)) {
        ExponentRange x = range_of(n->operands[0], depth - 1);
        ExponentRange y = range_of(n->operands[1], depth - 1);
        range = n->op == OP_ADD ? (ExponentRange){x.least + y.least, x.most + y.most}
                                : (ExponentRange){x.least - y.most, x.most - y.least};
    }
    return fmax(-range.least, range.most) <= HIGHEST_VARYING_POWER ? range : any_exponent;
}

/* By squaring, from the exponent's highest bit down. */
static Node *power_by_bits(Builder *b, Node *x, Node *n, int highest) {
    Node *power = build_full(b, x->type, 1);
    int bit = 1;
    while (2 * bit <= highest) bit *= 2;
    for (; bit; bit /= 2) {
        Node *lacks_bit = build_with_number(b, OP_LESS, n, bit);
        n = build_where(b, lacks_bit, n, build_with_number(b, OP_SUB, n, bit));
        power = build_binary(b, OP_MUL, power, power);
        power = build_where(b, lacks_bit, power, build_binary(b, OP_MUL, power, x));
    }
    return power;
}

/* Makes each power of each base once, from the one below. `x` repeats along those axes. */
static Node *power_from_table(Builder *b, Node *x, unsigned repeated, Node *n, int highest) {
    View bases = {0};
    View powers = {.rank = x->type.rank};
    for (int axis = 0; axis < x->type.rank; axis++) {
        powers.dims[axis] = x->type.dims[axis];
        if (has_axis(repeated, axis)) continue;
        bases.dims[bases.rank] = x->type.dims[axis];
        bases.axes[axis].steps[bases.rank++] = 1;
        powers.axes[bases.rank].steps[axis] = 1;
    }
    powers.axes[0].index = build_convert(b, n, I32);
    Node *base = build_take(b, x, &bases);
    Node *rows[HIGHEST_VARYING_POWER + 1];
    Node *power = build_full(b, base->type, 1);
    int64_t dims[MAX_RANK] = {1};
    for (int axis = 0; axis < bases.rank; axis++) dims[axis + 1] = bases.dims[axis];
    for (int k = 0; k <= highest; k++) {
        if (k) power = build_binary(b, OP_MUL, power, base);
        if (k > 1 && !power->name) power->name = "power";
        rows[k] = build_reshape(b, power, bases.rank + 1, dims);
    }
    return build_take(b, build_concat(b, rows, highest + 1, 0), &powers);
}

Node *expand_power(Builder *b, Node *x, Node *exponent, const Target *target) {
    if (exponent->op == OP_CONSTANT && exponent->constant.is_uniform)
        return expand_fixed_power(b, x, real_element(exponent, 0));
    ExponentRange range = range_of(exponent, DEEPEST_EXPONENT);
    if (!is_float(x->type.dtype) || isinf(range.most)) return NULL;
    int highest = (int)fmax(-range.least, range.most);
    Node *size = range.least < 0 ? build_unary(b, OP_ABS, exponent) : exponent;
    unsigned repeated = repeated_axes(x);
    int64_t uses_of_a_base = 1;
    for (int axis = 0; axis < x->type.rank; axis++)
        if (has_axis(repeated, axis)) uses_of_a_base *= x->type.dims[axis];
    bool has_room = !target->saves_memory && element_count(x->type) <= MOST_POWERS_IN_A_TABLE;
    Node *power = has_room && repeated && 2 * uses_of_a_base > highest
                      ? power_from_table(b, x, repeated, size, highest)
                      : power_by_bits(b, x, size, highest);
    if (range.least >= 0) return power;
    return build_where(b, build_with_number(b, OP_LESS, exponent, 0),
                       build_binary(b, OP_DIV, build_full(b, x->type, 1), power), power);
}
