#include "diff/stable_forms.h"

#include <math.h>

/* How far to look into a product for its factors. */
enum { DEEPEST_FACTOR = 4 };

typedef struct {
    Builder *b;
    const Map *declared; /* a better formula, by the node that it equals */
} Forms;

/* A better formula for some function of `x`, or NULL if none is known. */
typedef Node *StableForm(const Forms *forms, Node *x);

static Node *declared_form(const Forms *forms, const Node *plain) {
    Node *form = map_get(forms->declared, plain);
    return form && region_contains(form->region, forms->b->region) ? form : NULL;
}

static bool is_view(const Node *node) {
    return node->op == OP_TAKE || node->op == OP_RESHAPE;
}

/* An elementwise function of a view is that view of the function. */
static Node *through_view(const Forms *forms, StableForm *form, const Node *view) {
    Node *operands[MAX_RANK + 1] = {form(forms, view->operands[0])};
    for (int i = 1; i < view->operand_count; i++) operands[i] = view->operands[i];
    return operands[0] ? build_like(forms->b, view, operands) : NULL;
}

/* The z for which x is exp(z). */
static Node *exponent_of(const Forms *forms, Node *x) {
    if (is_view(x)) return through_view(forms, exponent_of, x);
    return x->op == OP_EXP ? x->operands[0] : NULL;
}

static Node *log1p_form(const Forms *forms, Node *x) {
    Node *exponent = exponent_of(forms, x);
    return exponent ? build_unary(forms->b, OP_SOFTPLUS, exponent) : NULL;
}

/* Whether the model has taken off the greatest exponent itself. */
static bool is_shifted(const Node *exponent) {
    if (exponent->op != OP_SUB) return false;
    const Node *shift = exponent->operands[1];
    while (is_view(shift) || shift->op == OP_STOP_GRADIENT) shift = shift->operands[0];
    return shift->op == OP_MAX;
}

static Node *log_sum_exp(const Forms *forms, const Node *sum) {
    Builder *b = forms->b;
    Node *exponent = exponent_of(forms, sum->operands[0]);
    if (!exponent || is_shifted(exponent)) return NULL;
    Node *top = build_reduce(b, OP_MAX, build_stop_gradient(b, exponent), sum->axes);
    Node *is_finite = build_with_number(b, OP_LESS, build_unary(b, OP_ABS, top), INFINITY);
    Node *shift = build_where(b, is_finite, top, build_full(b, top->type, 0));
    Node *lowered =
        build_binary(b, OP_SUB, exponent, build_spread(b, shift, exponent->type, sum->axes));
    Node *total = build_reduce(b, OP_SUM, build_unary(b, OP_EXP, lowered), sum->axes);
    return build_binary(b, OP_ADD, build_unary(b, OP_LOG, total), shift);
}

static Node *log_of_magnitude(const Forms *forms, Node *x) {
    Builder *b = forms->b;
    if (is_view(x)) return through_view(forms, log_of_magnitude, x);
    if (x->op == OP_DET) return build_element(b, build_slogdet(b, x->operands[0]), 1);
    return declared_form(forms, build_unary(b, OP_LOG, build_unary(b, OP_ABS, x)));
}

static bool is_positive_number(const Node *node) {
    return node->op == OP_CONSTANT && node->constant.is_uniform &&
           constant_element(node, 0).real > 0;
}

static Node *negated_softplus(Builder *b, Node *x) {
    return build_unary(b, OP_NEG, build_unary(b, OP_SOFTPLUS, x));
}

static Node *log_form(const Forms *forms, Node *x) {
    Builder *b = forms->b;
    if (is_view(x)) return through_view(forms, log_form, x);
    Node *declared = declared_form(forms, build_unary(b, OP_LOG, x));
    if (declared || !x->operand_count) return declared;
    Node *first = x->operands[0];
    Node *last = x->operands[x->operand_count - 1];
    switch (x->op) {
    case OP_ABS: return log_of_magnitude(forms, first);
    case OP_SUM: return log_sum_exp(forms, x);
    case OP_SIGMOID: return negated_softplus(b, build_unary(b, OP_NEG, first));
    case OP_ADD: return is_uniformly(last, 1) ? log1p_form(forms, first) : NULL;
    case OP_SUB:
        if (!is_uniformly(first, 1) || last->op != OP_SIGMOID) return NULL;
        return negated_softplus(b, last->operands[0]);
    case OP_MUL:
    case OP_DIV: {
        Node *log = is_positive_number(last) ? log_form(forms, first) : NULL;
        Op op = x->op == OP_MUL ? OP_ADD : OP_SUB;
        return log ? build_binary(b, op, log, build_unary(b, OP_LOG, last)) : NULL;
    }
    default: return NULL;
    }
}

static Node *square(Builder *b, Node *x) {
    return build_with_number(b, OP_POW, x, 2);
}

static Node *smooth_square(const Forms *forms, Node *x);

static Node *best_square(const Forms *forms, Node *x) {
    Node *smooth = smooth_square(forms, x);
    return smooth ? smooth : square(forms->b, x);
}

/* A variable v that is bound to a length n is differentiated by too: v^2 = n^2 + (v - n)(v + n). */
static Node *square_of_variable(const Forms *forms, Node *variable) {
    Builder *b = forms->b;
    Node *length = variable->operands[0];
    Node *smooth = length->op == OP_BIND ? NULL : smooth_square(forms, length);
    if (!smooth) return NULL;
    Node *rest = build_binary(b, OP_MUL, build_binary(b, OP_SUB, variable, length),
                              build_binary(b, OP_ADD, variable, length));
    return build_with_gradient(b, smooth, build_binary(b, OP_ADD, smooth, rest));
}

/* The square of a length, as a polynomial. */
static Node *smooth_square(const Forms *forms, Node *x) {
    Builder *b = forms->b;
    if (is_view(x)) return through_view(forms, smooth_square, x);
    if (x->op == OP_BIND) return square_of_variable(forms, x);
    if (x->op == OP_ABS) return square(b, x->operands[0]);
    if (x->op == OP_HYPOT)
        return build_binary(b, OP_ADD, best_square(forms, x->operands[0]),
                            best_square(forms, x->operands[1]));
    /* The library gives a length its derivatives by hand. */
    return x->op == OP_WITH_GRADIENT ? declared_form(forms, square(b, x)) : NULL;
}

static bool is_scaling(const Node *node) {
    return node->op == OP_MUL || node->op == OP_DIV || node->op == OP_NEG;
}

/* The factors of `x` that have a smooth square. */
static void find_lengths(const Forms *forms, Node *x, int depth, Nodes *lengths) {
    if (!is_scaling(x)) {
        if (smooth_square(forms, x)) PUSH(forms->b->cx, *lengths, x);
        return;
    }
    for (int i = 0; depth > 0 && i < (x->op == OP_MUL ? 2 : 1); i++)
        find_lengths(forms, x->operands[i], depth - 1, lengths);
}

/* What `factor` is multiplied by in `x`, or NULL if it is not a factor. */
static Node *cofactor(Builder *b, Node *x, const Node *factor, int depth) {
    if (x == factor) return build_full(b, x->type, 1);
    for (int i = 0; is_scaling(x) && depth > 0 && i < (x->op == OP_MUL ? 2 : 1); i++) {
        Node *operands[2] = {x->operands[0], x->operands[x->operand_count - 1]};
        operands[i] = cofactor(b, operands[i], factor, depth - 1);
        if (operands[i]) return build_like(b, x, operands);
    }
    return NULL;
}

/* x * y, if both have one length as a factor. The scales could keep `plain` in range where the
 * polynomial is not, so its value stands. */
static Node *product_form(const Forms *forms, Node *x, Node *y, Node *plain) {
    Builder *b = forms->b;
    Nodes lengths = {0};
    find_lengths(forms, x, DEEPEST_FACTOR, &lengths);
    FOR_EACH(length, lengths) {
        Node *other_scale = cofactor(b, y, length, DEEPEST_FACTOR);
        if (!other_scale) continue;
        Node *polynomial = smooth_square(forms, length);
        if (x == length && y == length) return polynomial;
        polynomial = build_binary(b, OP_MUL, polynomial, cofactor(b, x, length, DEEPEST_FACTOR));
        return build_with_gradient(b, plain, build_binary(b, OP_MUL, polynomial, other_scale));
    }
    return NULL;
}

static Node *power_form(const Forms *forms, Node *x, const Node *exponent) {
    Builder *b = forms->b;
    if (!is_positive_number(exponent)) return NULL;
    double half = constant_element(exponent, 0).real / 2;
    Node *squared = half == floor(half) ? product_form(forms, x, x, square(b, x)) : NULL;
    return squared ? build_with_number(b, OP_POW, squared, half) : NULL;
}

static Node *stable_form(const Forms *forms, Node *plain) {
    if (!plain->operand_count || !is_float(plain->type.dtype)) return NULL;
    Node *x = plain->operands[0];
    Node *y = plain->operands[plain->operand_count - 1];
    switch (plain->op) {
    case OP_LOG: return log_form(forms, x);
    case OP_LOG1P: return log1p_form(forms, x);
    case OP_POW: return power_form(forms, x, y);
    case OP_MUL: return product_form(forms, x, y, plain);
    case OP_SIGN:
        if (x->op != OP_DET) return NULL;
        return build_element(forms->b, build_slogdet(forms->b, x->operands[0]), 0);
    default: return NULL;
    }
}

Node *copy_in_stable_form(Copier *copier, Node *node, Map *declared) {
    if (node->op == OP_WITH_STABLE_FORM) {
        map_put(copier->b->cx, declared, copy_of(copier, node->operands[1]),
                copy_of(copier, node->operands[2]));
        return copy_of(copier, node->operands[0]);
    }
    Node *plain = copy_node(copier, node);
    /* An op of another kind means that the builders found something simpler. */
    if (!plain || plain->op != node->op) return plain;
    Node *stable = stable_form(&(Forms){copier->b, declared}, plain);
    return stable ? stable : plain;
}
