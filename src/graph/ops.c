#include "graph/ops.h"

#include "graph/build.h"

#include <math.h>

/* Folding. Each rule takes two arguments, so that one signature serves every row. */

#define REAL_RULE(name, expression)                                                                \
    static double real_##name(double x, double y) {                                                \
        (void)y;                                                                                   \
        return expression;                                                                         \
    }

#define WHOLE_RULE(name, expression)                                                               \
    static int64_t whole_##name(int64_t x, int64_t y) {                                            \
        (void)y;                                                                                   \
        return (int64_t)(expression);                                                              \
    }

/* The remainder has the divisor's sign. */
static double real_mod(double x, double y) {
    double rest = fmod(x, y);
    if (rest == 0) return copysign(0, y);
    return (rest < 0) != (y < 0) ? rest + y : rest;
}

/* From the remainder, since x / y can round up to a whole number. */
static double real_floor_div(double x, double y) {
    if (y == 0) return x / y;
    double rest = fmod(x, y);
    return nearbyint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
}

static int64_t whole_mod(int64_t x, int64_t y) {
    if (y == 0 || y == -1) return 0;
    return x % y != 0 && (x < 0) != (y < 0) ? x % y + y : x % y;
}

static int64_t whole_floor_div(int64_t x, int64_t y) {
    if (y == 0 || y == -1) return (int64_t)((uint64_t)x * (uint64_t)y);
    return x / y - (x % y != 0 && (x < 0) != (y < 0));
}

static int64_t whole_pow(int64_t x, int64_t y) {
    if (y < 0 && x != 1 && x != -1) return 0;
    uint64_t result = 1;
    uint64_t square = (uint64_t)x;
    for (uint64_t bits = (uint64_t)y; bits; bits >>= 1, square *= square)
        if (bits & 1) result *= square;
    return (int64_t)result;
}

// clang-format off
REAL_RULE(first, x)
REAL_RULE(neg, -x)
REAL_RULE(abs, fabs(x))
REAL_RULE(sign, isnan(x) ? x : (x > 0) - (x < 0))
REAL_RULE(floor, floor(x))
REAL_RULE(ceil, ceil(x))
REAL_RULE(round, nearbyint(x))
REAL_RULE(sqrt, sqrt(x))
REAL_RULE(cbrt, cbrt(x))
REAL_RULE(exp, exp(x))
REAL_RULE(exp2, exp2(x))
REAL_RULE(expm1, expm1(x))
REAL_RULE(log, log(x))
REAL_RULE(log2, log2(x))
REAL_RULE(log10, log10(x))
REAL_RULE(log1p, log1p(x))
REAL_RULE(sin, sin(x))
REAL_RULE(cos, cos(x))
REAL_RULE(tan, tan(x))
REAL_RULE(asin, asin(x))
REAL_RULE(acos, acos(x))
REAL_RULE(atan, atan(x))
REAL_RULE(sinh, sinh(x))
REAL_RULE(cosh, cosh(x))
REAL_RULE(tanh, tanh(x))
REAL_RULE(asinh, asinh(x))
REAL_RULE(acosh, acosh(x))
REAL_RULE(atanh, atanh(x))
REAL_RULE(sigmoid, x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x)))
REAL_RULE(softplus, (x > 0 ? x : 0) + log1p(exp(-fabs(x))))
REAL_RULE(erf, erf(x))
REAL_RULE(erfc, erfc(x))
REAL_RULE(lgamma, lgamma_r(x, &(int){0}))
REAL_RULE(add, x + y)
REAL_RULE(sub, x - y)
REAL_RULE(mul, (x * y))
REAL_RULE(mul_or_zero, x == 0 || y == 0 ? 0 : x * y)
REAL_RULE(mul_masked, x == 0 ? 0 : x * y)
REAL_RULE(div, x / y)
REAL_RULE(maximum, x > y || isnan(x) ? x : y)
REAL_RULE(minimum, x < y || isnan(x) ? x : y)
REAL_RULE(equal, x == y)
REAL_RULE(not_equal, x != y)
REAL_RULE(less, x < y)
REAL_RULE(less_equal, x <= y)
WHOLE_RULE(neg, 0 - (uint64_t)x)
WHOLE_RULE(abs, x < 0 ? 0 - (uint64_t)x : (uint64_t)x)
WHOLE_RULE(sign, x < 0 ? -1 : x > 0)
WHOLE_RULE(not, !x)
WHOLE_RULE(add, (uint64_t)x + (uint64_t)y)
WHOLE_RULE(sub, (uint64_t)x - (uint64_t)y)
WHOLE_RULE(mul, (uint64_t)x * (uint64_t)y)
WHOLE_RULE(maximum, x > y ? x : y)
WHOLE_RULE(minimum, x < y ? x : y)
WHOLE_RULE(equal, x == y)
WHOLE_RULE(not_equal, x != y)
WHOLE_RULE(less, x < y)
WHOLE_RULE(less_equal, x <= y)
WHOLE_RULE(and, (x & y))
WHOLE_RULE(or, x | y)
WHOLE_RULE(xor, x ^ y)
WHOLE_RULE(shift_right, (uint32_t)x >> (y & 31))
WHOLE_RULE(mul_high, (uint64_t)(uint32_t)x * (uint32_t)y >> 32)
// clang-format on

/* Slopes. They reuse the result y where they can, so that its operand need not be stored. */

static Node *first(Builder *b, Node *y) {
    (void)b;
    return y->operands[0];
}

static Node *second(Builder *b, Node *y) {
    (void)b;
    return y->operands[1];
}

static Node *itself(Builder *b, Node *y) {
    (void)b;
    return y;
}

static Node *one(Builder *b, Node *y) {
    return build_full(b, y->type, 1);
}

static Node *minus_one(Builder *b, Node *y) {
    return build_full(b, y->type, -1);
}

static Node *times(Builder *b, Node *x, Node *y) {
    return build_binary(b, OP_MUL, x, y);
}

static Node *square(Builder *b, Node *x) {
    return build_with_number(b, OP_POW, x, 2);
}

static Node *reciprocal(Builder *b, Node *x) {
    return build_binary(b, OP_DIV, one(b, x), x);
}

static Node *one_plus(Builder *b, Node *x) {
    return build_with_number(b, OP_ADD, x, 1);
}

static Node *one_minus(Builder *b, Node *x) {
    return build_binary(b, OP_SUB, one(b, x), x);
}

static Node *zero_where(Builder *b, Node *condition, Node *x) {
    return build_where(b, condition, build_full(b, x->type, 0), x);
}

static Node *abs_slope(Builder *b, Node *y) {
    return build_unary(b, OP_SIGN, y->operands[0]);
}

static Node *sqrt_slope(Builder *b, Node *y) {
    return build_with_number(b, OP_MUL, reciprocal(b, y), 0.5);
}

static Node *cbrt_slope(Builder *b, Node *y) {
    return reciprocal(b, build_with_number(b, OP_MUL, square(b, y), 3));
}

static Node *exp2_slope(Builder *b, Node *y) {
    return build_with_number(b, OP_MUL, y, M_LN2);
}

static Node *expm1_slope(Builder *b, Node *y) {
    return build_unary(b, OP_EXP, y->operands[0]); /* y + 1 loses all its digits far below 0 */
}

static Node *log_slope(Builder *b, Node *y) {
    return reciprocal(b, y->operands[0]);
}

static Node *log2_slope(Builder *b, Node *y) {
    return build_binary(b, OP_DIV, build_full(b, y->type, M_LOG2E), y->operands[0]);
}

static Node *log10_slope(Builder *b, Node *y) {
    return build_binary(b, OP_DIV, build_full(b, y->type, M_LOG10E), y->operands[0]);
}

static Node *log1p_slope(Builder *b, Node *y) {
    return reciprocal(b, one_plus(b, y->operands[0]));
}

static Node *sin_slope(Builder *b, Node *y) {
    return build_unary(b, OP_COS, y->operands[0]);
}

static Node *cos_slope(Builder *b, Node *y) {
    return build_unary(b, OP_NEG, build_unary(b, OP_SIN, y->operands[0]));
}

static Node *tan_slope(Builder *b, Node *y) {
    return one_plus(b, square(b, y));
}

/* 1 - x^2 as a product, which stays accurate near the ends. */
static Node *asin_slope(Builder *b, Node *y) {
    Node *x = y->operands[0];
    return reciprocal(b, build_unary(b, OP_SQRT, times(b, one_minus(b, x), one_plus(b, x))));
}

static Node *acos_slope(Builder *b, Node *y) {
    return build_unary(b, OP_NEG, asin_slope(b, y));
}

static Node *atan_slope(Builder *b, Node *y) {
    return reciprocal(b, one_plus(b, square(b, y->operands[0])));
}

static Node *sinh_slope(Builder *b, Node *y) {
    return build_unary(b, OP_COSH, y->operands[0]);
}

static Node *cosh_slope(Builder *b, Node *y) {
    return build_unary(b, OP_SINH, y->operands[0]);
}

static Node *tanh_slope(Builder *b, Node *y) {
    return one_minus(b, square(b, y));
}

static Node *asinh_slope(Builder *b, Node *y) {
    return reciprocal(b, build_binary(b, OP_HYPOT, y->operands[0], one(b, y)));
}

/* Two roots, since x^2 - 1 cancels near 1 and overflows far from it. */
static Node *acosh_slope(Builder *b, Node *y) {
    Node *x = y->operands[0];
    return reciprocal(b, times(b, build_unary(b, OP_SQRT, build_with_number(b, OP_SUB, x, 1)),
                               build_unary(b, OP_SQRT, one_plus(b, x))));
}

/* 1 - x^2 as a product near the ends, and as it stands near 0, where a product's slope cancels. */
static Node *atanh_slope(Builder *b, Node *y) {
    Node *x = y->operands[0];
    Node *product = times(b, one_minus(b, x), one_plus(b, x));
    Node *is_small = build_with_number(b, OP_LESS, square(b, x), 0.25);
    return reciprocal(b, build_where(b, is_small, one_minus(b, square(b, x)), product));
}

static Node *sigmoid_slope(Builder *b, Node *y) {
    return times(b, y, one_minus(b, y));
}

static Node *softplus_slope(Builder *b, Node *y) {
    return build_unary(b, OP_SIGMOID, y->operands[0]);
}

static Node *erf_slope(Builder *b, Node *y) {
    Node *bell = build_unary(b, OP_EXP, build_unary(b, OP_NEG, square(b, y->operands[0])));
    return build_with_number(b, OP_MUL, bell, M_2_SQRTPI);
}

static Node *erfc_slope(Builder *b, Node *y) {
    return build_unary(b, OP_NEG, erf_slope(b, y));
}

static Node *lgamma_slope(Builder *b, Node *y) {
    return build_binary(b, OP_POLYGAMMA, build_full(b, y->type, 0), y->operands[0]);
}

static Node *polygamma_slope(Builder *b, Node *y) {
    return build_binary(b, OP_POLYGAMMA, one_plus(b, y->operands[0]), y->operands[1]);
}

static Node *dividend_slope(Builder *b, Node *y) {
    return reciprocal(b, y->operands[1]);
}

static Node *divisor_slope(Builder *b, Node *y) {
    return build_unary(b, OP_NEG, times(b, y, reciprocal(b, y->operands[1])));
}

static Node *modulus_slope(Builder *b, Node *y) {
    return build_unary(b, OP_NEG, build_elementwise(b, OP_FLOOR_DIV, y->operands));
}

/* n x^(n - 1), which is 0 for n = 0 even at x = 0. */
static Node *base_slope(Builder *b, Node *y) {
    Node *n = y->operands[1];
    Node *lower = build_binary(b, OP_POW, y->operands[0], build_with_number(b, OP_SUB, n, 1));
    return build_binary(b, OP_MUL_OR_ZERO, lower, n);
}

/* y log x, whose limit at x = 0 is 0 unless the exponent is negative. */
static Node *exponent_slope(Builder *b, Node *y) {
    Node *x = y->operands[0];
    Node *zero = build_full(b, y->type, 0);
    Node *flat = build_binary(b, OP_AND, build_binary(b, OP_EQUAL, x, zero),
                              build_binary(b, OP_LESS_EQUAL, zero, y->operands[1]));
    return times(b, y, build_unary(b, OP_LOG, build_where(b, flat, one(b, y), x)));
}

/* The operands of atan2 or hypot, divided by the larger, so that no square overflows or vanishes.
 */
typedef struct {
    Node *sides[2], *scale, *radius_squared;
} ScaledPoint;

static ScaledPoint scale_point(Builder *b, Node *y) {
    Node *larger = build_binary(b, OP_MAXIMUM, build_unary(b, OP_ABS, y->operands[0]),
                                build_unary(b, OP_ABS, y->operands[1]));
    ScaledPoint point = {.scale = build_stop_gradient(b, larger)};
    for (int i = 0; i < 2; i++)
        point.sides[i] = build_binary(b, OP_DIV, y->operands[i], point.scale);
    point.radius_squared =
        build_binary(b, OP_ADD, square(b, point.sides[0]), square(b, point.sides[1]));
    return point;
}

static Node *zero_at_origin(Builder *b, ScaledPoint point, Node *slope) {
    return zero_where(b, build_with_number(b, OP_EQUAL, point.scale, 0), slope);
}

/* For atan2(p, q): q / (p^2 + q^2) by p, and -p / (p^2 + q^2) by q. */
static Node *atan2_slope(Builder *b, Node *y, int operand) {
    ScaledPoint point = scale_point(b, y);
    Node *across = operand ? build_unary(b, OP_NEG, point.sides[0]) : point.sides[1];
    Node *scaled = build_binary(b, OP_DIV, across, point.radius_squared);
    return zero_at_origin(b, point, build_binary(b, OP_DIV, scaled, point.scale));
}

static Node *atan2_rise_slope(Builder *b, Node *y) {
    return atan2_slope(b, y, 0);
}

static Node *atan2_run_slope(Builder *b, Node *y) {
    return atan2_slope(b, y, 1);
}

/* Not side / y, since y may have overflowed, or lost its digits as a subnormal. */
static Node *hypot_slope(Builder *b, Node *y, int operand) {
    ScaledPoint point = scale_point(b, y);
    Node *radius = build_unary(b, OP_SQRT, point.radius_squared);
    return zero_at_origin(b, point, build_binary(b, OP_DIV, point.sides[operand], radius));
}

static Node *hypot_first_slope(Builder *b, Node *y) {
    return hypot_slope(b, y, 0);
}

static Node *hypot_second_slope(Builder *b, Node *y) {
    return hypot_slope(b, y, 1);
}

/* 0 if p < q, a half at a tie, and otherwise 1. */
static Node *share_unless_less(Builder *b, Node *p, Node *q) {
    Node *tied = build_binary(b, OP_EQUAL, p, q);
    return zero_where(b, build_binary(b, OP_LESS, p, q),
                      build_where(b, tied, build_full(b, p->type, 0.5), one(b, p)));
}

static Node *first_is_greater(Builder *b, Node *y) {
    return share_unless_less(b, y->operands[0], y->operands[1]);
}

static Node *second_is_greater(Builder *b, Node *y) {
    return share_unless_less(b, y->operands[1], y->operands[0]);
}

#define ORDINARY (TRAIT_FOLDS | TRAIT_BATCHES)
#define ELEMENTWISE (TRAIT_ELEMENTWISE | ORDINARY)

// clang-format off
#define FLOAT_FUNCTION(op, cost_, slope) \
    {#op, ELEMENTWISE, NULL, 1, ACCEPTS_FLOATS, .cost = (cost_), .fold_real = real_##op, \
     .slopes = {slope}}
#define ON_NUMBERS(op, c_operator, arity) \
    #op, ELEMENTWISE, c_operator, arity, ACCEPTS_NUMBERS, .fold_real = real_##op, \
    .fold_whole = whole_##op
#define COMPARISON(op, c_operator) \
    #op, ELEMENTWISE | TRAIT_COMPARES, c_operator, 2, ACCEPTS_ALL, .cost = 1, \
    .fold_real = real_##op, .fold_whole = whole_##op
// clang-format on

const OpInfo op_table[OP_COUNT] = {
    [OP_CONVERT] = {"convert", ELEMENTWISE, NULL, 1, ACCEPTS_ALL, .cost = 1},
    [OP_NEG] = {ON_NUMBERS(neg, "-", 1), .cost = 1, .slopes = {minus_one}},
    [OP_ABS] = {ON_NUMBERS(abs, NULL, 1), .cost = 1, .slopes = {abs_slope}},
    [OP_SIGN] = {ON_NUMBERS(sign, NULL, 1), .cost = 3},
    [OP_FLOOR] = FLOAT_FUNCTION(floor, 1, NULL),
    [OP_CEIL] = FLOAT_FUNCTION(ceil, 1, NULL),
    [OP_ROUND] = FLOAT_FUNCTION(round, 1, NULL),
    [OP_SQRT] = FLOAT_FUNCTION(sqrt, 10, sqrt_slope),
    [OP_CBRT] = FLOAT_FUNCTION(cbrt, 50, cbrt_slope),
    [OP_EXP] = FLOAT_FUNCTION(exp, 20, itself),
    [OP_EXP2] = FLOAT_FUNCTION(exp2, 50, exp2_slope),
    [OP_EXPM1] = FLOAT_FUNCTION(expm1, 40, expm1_slope),
    [OP_LOG] = FLOAT_FUNCTION(log, 25, log_slope),
    [OP_LOG2] = FLOAT_FUNCTION(log2, 50, log2_slope),
    [OP_LOG10] = FLOAT_FUNCTION(log10, 50, log10_slope),
    [OP_LOG1P] = FLOAT_FUNCTION(log1p, 40, log1p_slope),
    [OP_SIN] = FLOAT_FUNCTION(sin, 25, sin_slope),
    [OP_COS] = FLOAT_FUNCTION(cos, 25, cos_slope),
    [OP_TAN] = FLOAT_FUNCTION(tan, 50, tan_slope),
    [OP_ASIN] = FLOAT_FUNCTION(asin, 50, asin_slope),
    [OP_ACOS] = FLOAT_FUNCTION(acos, 50, acos_slope),
    [OP_ATAN] = FLOAT_FUNCTION(atan, 50, atan_slope),
    [OP_SINH] = FLOAT_FUNCTION(sinh, 50, sinh_slope),
    [OP_COSH] = FLOAT_FUNCTION(cosh, 50, cosh_slope),
    [OP_TANH] = FLOAT_FUNCTION(tanh, 30, tanh_slope),
    [OP_ASINH] = FLOAT_FUNCTION(asinh, 50, asinh_slope),
    [OP_ACOSH] = FLOAT_FUNCTION(acosh, 50, acosh_slope),
    [OP_ATANH] = FLOAT_FUNCTION(atanh, 50, atanh_slope),
    [OP_SIGMOID] = FLOAT_FUNCTION(sigmoid, 30, sigmoid_slope),
    [OP_SOFTPLUS] = FLOAT_FUNCTION(softplus, 60, softplus_slope),
    [OP_ERF] = FLOAT_FUNCTION(erf, 40, erf_slope),
    [OP_ERFC] = FLOAT_FUNCTION(erfc, 50, erfc_slope),
    [OP_LGAMMA] = FLOAT_FUNCTION(lgamma, 100, lgamma_slope),
    [OP_NOT] = {"not", ELEMENTWISE, "!", 1, ACCEPTS_BOOL, .cost = 1, .fold_whole = whole_not},
    [OP_ADD] = {ON_NUMBERS(add, "+", 2), .commutes = true, .cost = 1, .slopes = {one, one}},
    [OP_SUB] = {ON_NUMBERS(sub, "-", 2), .cost = 1, .slopes = {one, minus_one}},
    [OP_MUL] = {ON_NUMBERS(mul, "*", 2), .commutes = true, .cost = 1, .slopes = {second, first}},
    [OP_MUL_OR_ZERO] = {"mul_or_zero", ELEMENTWISE, NULL, 2, ACCEPTS_FLOATS, .commutes = true,
                        .cost = 3, .fold_real = real_mul_or_zero, .slopes = {second, first}},
    [OP_MUL_MASKED] = {"mul_masked", ELEMENTWISE | TRAIT_MASKED, NULL, 2, ACCEPTS_FLOATS, .cost = 2,
                       .fold_real = real_mul_masked, .slopes = {second, first}},
    [OP_MUL_BOTH_MASKED] = {"mul_or_zero", ELEMENTWISE | TRAIT_MASKED, NULL, 2, ACCEPTS_FLOATS,
                            .commutes = true, .cost = 3, .fold_real = real_mul_or_zero,
                            .slopes = {second, first}},
    [OP_DIV] = {"div", ELEMENTWISE, "/", 2, ACCEPTS_FLOATS, .cost = 8, .fold_real = real_div,
                .slopes = {dividend_slope, divisor_slope}},
    [OP_FLOOR_DIV] = {ON_NUMBERS(floor_div, NULL, 2), .cost = 20},
    [OP_MOD] = {ON_NUMBERS(mod, NULL, 2), .cost = 20, .slopes = {one, modulus_slope}},
    [OP_POW] = {"pow", ELEMENTWISE, NULL, 2, ACCEPTS_NUMBERS, .cost = 60, .fold_real = pow,
                .fold_whole = whole_pow, .slopes = {base_slope, exponent_slope}},
    [OP_ATAN2] = {"atan2", ELEMENTWISE, NULL, 2, ACCEPTS_FLOATS, .cost = 60, .fold_real = atan2,
                  .slopes = {atan2_rise_slope, atan2_run_slope}},
    [OP_HYPOT] = {"hypot", ELEMENTWISE, NULL, 2, ACCEPTS_FLOATS, .commutes = true, .cost = 30,
                  .fold_real = hypot, .slopes = {hypot_first_slope, hypot_second_slope}},
    [OP_POLYGAMMA] = {"polygamma", ELEMENTWISE, NULL, 2, ACCEPTS_FLOATS, .cost = 200,
                      .slopes = {NULL, polygamma_slope}},
    [OP_MAXIMUM] = {ON_NUMBERS(maximum, NULL, 2), .commutes = true, .cost = 2,
                    .slopes = {first_is_greater, second_is_greater}},
    [OP_MINIMUM] = {ON_NUMBERS(minimum, NULL, 2), .commutes = true, .cost = 2,
                    .slopes = {second_is_greater, first_is_greater}},
    [OP_EQUAL] = {COMPARISON(equal, "=="), .commutes = true},
    [OP_NOT_EQUAL] = {COMPARISON(not_equal, "!="), .commutes = true},
    [OP_LESS] = {COMPARISON(less, "<")},
    [OP_LESS_EQUAL] = {COMPARISON(less_equal, "<=")},
    [OP_AND] = {"and", ELEMENTWISE, "&", 2, ACCEPTS_BOOL, .commutes = true, .cost = 1,
                .fold_whole = whole_and},
    [OP_OR] = {"or", ELEMENTWISE, "|", 2, ACCEPTS_BOOL, .commutes = true, .cost = 1,
               .fold_whole = whole_or},
    [OP_XOR] = {"xor", ELEMENTWISE | TRAIT_BITWISE, NULL, 2, ACCEPTS_INTEGERS, .commutes = true,
                .cost = 1, .fold_whole = whole_xor},
    [OP_SHIFT_RIGHT] = {"shift_right", ELEMENTWISE | TRAIT_BITWISE, NULL, 2, ACCEPTS_INTEGERS,
                        .cost = 1, .fold_whole = whole_shift_right},
    [OP_MUL_HIGH] = {"mul_high", ELEMENTWISE | TRAIT_BITWISE, NULL, 2, ACCEPTS_INTEGERS,
                     .commutes = true, .cost = 3, .fold_whole = whole_mul_high},
    [OP_WHERE] = {"where", ELEMENTWISE, NULL, 3, ACCEPTS_ALL, .cost = 1},
    [OP_WITH_STABLE_FORM] = {"_with_stable_form", ELEMENTWISE | TRAIT_MARKER, NULL, 3,
                             ACCEPTS_FLOATS, .fold_real = real_first, .slopes = {one}},

    [OP_INPUT] = {"input", .traits = 0},
    [OP_CONSTANT] = {"constant", .traits = 0},
    [OP_IOTA] = {"iota", .traits = TRAIT_FOLDS},
    [OP_RESHAPE] = {"reshape", .traits = ORDINARY},
    [OP_TAKE] = {"take", .traits = ORDINARY | TRAIT_MAPS},
    [OP_PUT] = {"put", .traits = ORDINARY | TRAIT_MAPS},
    [OP_PUT_ADD] = {"put_add", .traits = ORDINARY | TRAIT_MAPS},
    [OP_CONCAT] = {"concat", .traits = ORDINARY},
    [OP_SUM] = {"sum", .traits = ORDINARY | TRAIT_REDUCES},
    [OP_MAX] = {"max", .traits = ORDINARY | TRAIT_REDUCES},
    [OP_MIN] = {"min", .traits = ORDINARY | TRAIT_REDUCES},
    [OP_CONTRACT] = {"contract", .traits = ORDINARY | TRAIT_REDUCES},
    [OP_SOLVE] = {"solve", .traits = TRAIT_MATRIX},
    [OP_SOLVE_TRIANGULAR] = {"solve_triangular", .traits = TRAIT_MATRIX},
    [OP_CHOLESKY] = {"cholesky", .traits = TRAIT_MATRIX},
    [OP_SLOGDET] = {"slogdet", .traits = TRAIT_MATRIX},
    [OP_DET] = {"det", .traits = TRAIT_MATRIX},
    [OP_CALL] = {"call", .traits = 0},
    [OP_RESULT] = {"result", .traits = TRAIT_EXIT},
    [OP_ASSERT] = {"assert", .traits = TRAIT_CHECK | TRAIT_BATCHES},
    [OP_CHECKED_INDEX] = {"checked_index", .traits = TRAIT_CHECK | TRAIT_BATCHES},
    [OP_LOOP] = {"loop", .traits = TRAIT_OWNER},
    [OP_COUNTER] = {"counter", .traits = 0},
    [OP_CARRY] = {"carry", .traits = 0},
    [OP_FINAL] = {"final", .traits = TRAIT_EXIT},
    [OP_STACK] = {"stack", .traits = TRAIT_EXIT},
    [OP_TRIP_COUNT] = {"trip_count", .traits = TRAIT_EXIT},
    [OP_BRANCH] = {"branch", .traits = TRAIT_OWNER},
    [OP_MERGE] = {"merge", .traits = TRAIT_EXIT},
    [OP_CHECKPOINT] = {"checkpoint", .traits = TRAIT_OWNER},
    [OP_LEAVE] = {"leave", .traits = TRAIT_EXIT},
    [OP_BARRIER] = {"barrier", .traits = TRAIT_MARKER},
    [OP_BIND] = {"bind", .traits = TRAIT_MARKER},
    [OP_STOP_GRADIENT] = {"stop_gradient", .traits = TRAIT_MARKER},
    [OP_WITH_GRADIENT] = {"with_gradient", .traits = TRAIT_MARKER},
    [OP_DERIVATIVE] = {"derivative", .traits = 0},
    [OP_PART] = {"part", .traits = 0},
};

Op combining_op(Op reduction) {
    return reduction == OP_MAX ? OP_MAXIMUM : reduction == OP_MIN ? OP_MINIMUM : OP_ADD;
}

double reduction_identity(Op reduction) {
    return reduction == OP_MAX ? -INFINITY : reduction == OP_MIN ? INFINITY : 0;
}
