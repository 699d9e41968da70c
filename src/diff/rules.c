#include "diff/rules.h"

#include "base/text.h"
#include "graph/ops.h"

#include <math.h>

Node *name_after(const DiffState *d, const Node *node, Node *derivative) {
    if (node->name && !derivative->name && derivative->id >= d->first_id &&
        derivative->op != OP_CONSTANT)
        derivative->name = format(d->cx, "d_%s", node->name);
    return derivative;
}

Node *add_terms(Builder *b, Node *sum, Node *term) {
    return sum && term ? build_binary(b, OP_ADD, sum, term) : sum ? sum : term;
}

/* A partial derivative is first built on placeholders for the node and its operands. Substituting
 * for those asks the tape for only the values that it reads. */
typedef struct {
    TapeFrame *frame;
    Node *node;
    const Node *stand_in;
} SlopeFormula;

static Node *stand_in_for(Builder *formulas, const Node *node) {
    Nodes *inputs = &formulas->graph->inputs;
    for (int i = inputs->count; i < 4; i++)
        build_input(formulas, scalar_type(i < 2 ? F32 : F64), NULL);
    return build_elementwise(formulas, node->op, inputs->items + (node->type.dtype == F32 ? 0 : 2));
}

static Node *operand_for(const SlopeFormula *formula, const Node *input) {
    return formula->node->operands[input != formula->stand_in->operands[0]];
}

static Node *fill_in(const SlopeFormula *formula, const Node *term) {
    TapeFrame *frame = formula->frame;
    Builder *b = frame->d->b;
    if (term == formula->stand_in) return primal(frame, formula->node);
    if (term->op == OP_INPUT) return primal(frame, operand_for(formula, term));
    if (term->op == OP_CONSTANT) return build_uniform(b, term->type, constant_element(term, 0));
    if (term->operand_count == 1 && term->op != OP_CONVERT && term->operands[0]->op == OP_INPUT)
        return primal_function(frame, term->op, operand_for(formula, term->operands[0]));
    Node *operands[3] = {0};
    for (int i = 0; i < term->operand_count; i++) operands[i] = fill_in(formula, term->operands[i]);
    return build_like(b, term, operands);
}

/* Two such numbers multiply without overflow or underflow. */
static bool is_safe_factor(const Node *node) {
    if (node->op != OP_CONSTANT || !node->constant.is_uniform) return false;
    double size = fabs(constant_element(node, 0).real);
    return size > 1e-12 && size < 1e12;
}

/* (x * 2) * 0.5 becomes x * 1. Only for a product that differentiation made. */
static void merge_constant_factors(Builder *b, Node **product, Node **number) {
    if ((*product)->op != OP_MUL || !is_safe_factor((*product)->operands[1]) ||
        !is_safe_factor(*number))
        return;
    *number = build_binary(b, OP_MUL, *number, (*product)->operands[1]);
    *product = (*product)->operands[0];
}

/* The slope of a masked product by its second factor is the first, with its masked zeros. */
static Op chain_product(Op op, int operand) {
    if (op == OP_MUL_OR_ZERO) return op;
    bool slope_is_masked = op == OP_MUL_BOTH_MASKED || (op == OP_MUL_MASKED && operand == 1);
    return slope_is_masked ? OP_MUL_BOTH_MASKED : OP_MUL_MASKED;
}

Node *times_slope(TapeFrame *frame, Node *node, int operand, Node *factor) {
    Builder *b = frame->d->b;
    Builder *formulas = &frame->d->formulas;
    Node *stand_in = stand_in_for(formulas, node);
    SlopeFormula filling = {frame, node, stand_in};
    const Node *formula = op_table[node->op].slopes[operand](formulas, stand_in);
    Node *is_unselected = NULL;
    if (formula->op == OP_WHERE && is_uniformly(formula->operands[1], 0)) {
        is_unselected = fill_in(&filling, formula->operands[0]);
        formula = formula->operands[2];
    }
    Node *slope = fill_in(&filling, formula);
    if (formula->op != OP_INPUT && formula != stand_in) merge_constant_factors(b, &slope, &factor);
    if (factor->id >= frame->d->first_id && !factor->name)
        merge_constant_factors(b, &factor, &slope);
    Node *product = build_binary(b, chain_product(node->op, operand), factor, slope);
    if (!is_unselected) return product;
    return build_where(b, is_unselected, build_zeros(b, product->type), product);
}

/* The op itself, on the tangents of its floats and the values of its indices. */
static Node *linear_rule(TapeFrame *frame, const Node *node, Node *const *tangents) {
    Builder *b = frame->d->b;
    Node **operands = NEW_ARRAY(b->cx, Node *, node->operand_count);
    for (int i = 0; i < node->operand_count; i++) {
        Node *operand = node->operands[i];
        if (!is_float(operand->type.dtype))
            operands[i] = primal(frame, operand);
        else
            operands[i] = tangents[i] ? tangents[i] : build_zeros(b, operand->type);
    }
    return build_like(b, node, operands);
}

static Node *bilinear_rule(TapeFrame *frame, const Node *node, Node *const *tangents) {
    Node *sum = NULL;
    for (int i = 0; i < 2; i++) {
        if (!tangents[i]) continue;
        Node *operands[2];
        operands[i] = tangents[i];
        operands[1 - i] = primal(frame, node->operands[1 - i]);
        sum = add_terms(frame->d->b, sum, build_like(frame->d->b, node, operands));
    }
    return sum;
}

/* The mean tangent of the elements that tie for the extreme. A NaN wins, so there is always one.
 * The extreme comes from this very `x`, which may be a recomputed one that has rounded otherwise.
 */
static Node *extreme_rule(TapeFrame *frame, Node *node, Node *tangent) {
    Builder *b = frame->d->b;
    Node *x = primal(frame, node->operands[0]);
    Node *extreme = build_like(b, node, &x);
    /* No NaN loses to an infinity and all finite numbers do, so one comparison finds both kinds. */
    bool is_max = node->op == OP_MAX;
    extreme = build_where(b, build_binary(b, OP_EQUAL, extreme, extreme), extreme,
                          build_full(b, extreme->type, is_max ? INFINITY : -INFINITY));
    extreme = build_spread(b, extreme, x->type, node->axes);
    Node *wins = build_unary(b, OP_NOT,
                             build_binary(b, OP_LESS, is_max ? x : extreme, is_max ? extreme : x));
    Node *winning = build_where(b, wins, tangent, build_zeros(b, x->type));
    Node *count = build_reduce(b, OP_SUM, build_convert(b, wins, x->type.dtype), node->axes);
    return build_binary(b, OP_DIV, build_reduce(b, OP_SUM, winning, node->axes), count);
}

Node *tangent_rule(TapeFrame *frame, Node *node, Node *const *tangents) {
    switch (node->op) {
    case OP_BIND:
    case OP_BARRIER: return tangents[0];
    case OP_WITH_GRADIENT: return tangents[1];
    case OP_CONTRACT: return bilinear_rule(frame, node, tangents);
    case OP_MAX:
    case OP_MIN: return extreme_rule(frame, node, tangents[0]);
    case OP_SOLVE:
    case OP_SOLVE_TRIANGULAR:
    case OP_CHOLESKY:
    case OP_SLOGDET:
    case OP_DET: return matrix_tangent_rule(frame, node, tangents);
    default: return linear_rule(frame, node, tangents);
    }
}
