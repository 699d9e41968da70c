/* The body of a Jacobian's loop is linear in its direction, with invariant coefficients. Products
 * of coefficients can be worked out once for all directions: c (a p + b q) is (c a) p + (c b) q.
 * A recurrence that will be preaccumulated is alike, with a direction for each element of its
 * state. Only derivative code is regrouped in this way, never the model's own arithmetic. */
#include "opt/linear_recurrence.h"

#include <math.h>

enum { MOST_TERMS = 12, DIRECTIONS_TO_REPAY_A_PRODUCT = 2 };

typedef struct {
    Node *value;       /* varies with the direction, unless it is added to a recurrence */
    Node *coefficient; /* never does */
} TangentTerm;

/* What an old node equals, in new nodes. */
typedef struct {
    TangentTerm terms[2 * MOST_TERMS];
    int count;
} TangentSum;

typedef struct {
    const int *uses;
    Map sums;
    const Map *recurrences; /* by body; NULL to regroup Jacobians instead */
} Regrouper;

static const LinearRecurrence *recurrence_around(const Copier *copier, const Node *node) {
    const Regrouper *regrouper = copier->state;
    return regrouper->recurrences ? map_get(regrouper->recurrences, node->region) : NULL;
}

static bool varies(const Copier *copier, const Node *operand, const Node *user) {
    const LinearRecurrence *recurrence = recurrence_around(copier, user);
    return recurrence ? depends_on_state(recurrence, operand) : operand->region == user->region;
}

static int64_t direction_count(const Copier *copier, const Node *node) {
    const LinearRecurrence *recurrence = recurrence_around(copier, node);
    return recurrence ? recurrence->state.count + 2 : node->region->loop.trips;
}

static bool is_plain(TangentTerm term) {
    return is_uniformly(term.coefficient, 1) || is_uniformly(term.coefficient, -1);
}

static Node *add_up(Builder *b, const TangentSum *sum, Op product) {
    Node *total = build_full(b, sum->terms[0].value->type, 0);
    /* Plain terms first, so that each of the others is one multiply-add. */
    for (int pass = 0; pass < 2; pass++) {
        for (const TangentTerm *term = sum->terms; term < sum->terms + sum->count; term++) {
            if (is_plain(*term) == (pass == 0))
                total = build_binary(b, OP_ADD, total,
                                     build_binary(b, product, term->value, term->coefficient));
        }
    }
    return total;
}

static TangentSum single_term(Copier *copier, Node *old) {
    return (TangentSum){{{copy_of(copier, old), build_full(copier->b, old->type, 1)}}, 1};
}

/* A sum that several nodes use is computed once, and is then a single term to them. */
static TangentSum sum_of(Copier *copier, Node *old) {
    const Regrouper *regrouper = copier->state;
    const TangentSum *sum = map_get(&regrouper->sums, old);
    bool is_open =
        sum && sum->count <= MOST_TERMS && (sum->count == 1 || regrouper->uses[old->id] == 1);
    return is_open ? *sum : single_term(copier, old);
}

/* In a recurrence, `1 + dt * slope` would round the same way on every trip. */
static void add_term(Copier *copier, TangentSum *sum, TangentTerm added, bool subtracts) {
    Builder *b = copier->b;
    bool keeps_ones = ((const Regrouper *)copier->state)->recurrences;
    if (subtracts) added.coefficient = build_unary(b, OP_NEG, added.coefficient);
    for (TangentTerm *term = sum->terms; term < sum->terms + sum->count; term++) {
        if (term->value != added.value || (keeps_ones && is_plain(*term) != is_plain(added)))
            continue;
        term->coefficient = build_binary(b, OP_ADD, term->coefficient, added.coefficient);
        return;
    }
    sum->terms[sum->count++] = added;
}

/* Takes a number such as the 2 of a square's slope out of a product, and multiplies it into
 * `scale`. An extreme one stays, since it may be what keeps the product in range. */
static Node *without_number(Node *node, double *scale) {
    const double most_scale = 1024;
    Node *number = node->op == OP_MUL ? node->operands[1] : node;
    if (number->op != OP_CONSTANT) return node;
    double value = constant_element(number, 0).real;
    if (!(fabs(value) <= most_scale && fabs(value) >= 1 / most_scale)) return node;
    *scale *= value;
    return number == node ? NULL : node->operands[0];
}

/* Of two coefficients. If each has a number in it, those become one. */
static Node *product_of(Builder *b, Node *x, Node *y) {
    double scale = 1;
    Node *bare_x = without_number(x, &scale), *bare_y = without_number(y, &scale);
    if (bare_x == x || bare_y == y || (!bare_x && !bare_y) || is_uniformly(x, 1))
        return build_binary(b, OP_MUL, x, y);
    Node *bare = bare_x && bare_y ? build_binary(b, OP_MUL, bare_x, bare_y)
                 : bare_x         ? bare_x
                                  : bare_y;
    return build_with_number(b, OP_MUL, bare, scale);
}

static TangentSum scaled_sum(Copier *copier, Node *old, Node *factor) {
    TangentSum sum = sum_of(copier, old);
    int products = 0;
    for (int i = 0; i < sum.count; i++) {
        const Node *coefficient = sum.terms[i].coefficient;
        products += !is_uniformly(coefficient, 1) &&
                    (coefficient->op != OP_CONSTANT || factor->op != OP_CONSTANT);
    }
    if (products * DIRECTIONS_TO_REPAY_A_PRODUCT >= direction_count(copier, old))
        sum = single_term(copier, old);
    for (int i = 0; i < sum.count; i++)
        sum.terms[i].coefficient = product_of(copier->b, sum.terms[i].coefficient, factor);
    return sum;
}

/* An empty sum unless the node is linear in what varies. */
static TangentSum linear_form(Copier *copier, Node *old) {
    TangentSum sum = {.count = 0};
    bool is_product =
        old->op == OP_MUL || (old->op == OP_MUL_MASKED && varies(copier, old->operands[0], old));
    if (!is_product && old->op != OP_ADD && old->op != OP_SUB && old->op != OP_NEG) return sum;
    Node *x = old->operands[0];
    Node *y = old->operands[old->operand_count - 1];
    if (is_product) {
        if (varies(copier, x, old) == varies(copier, y, old)) return sum;
        return varies(copier, x, old) ? scaled_sum(copier, x, copy_of(copier, y))
                                      : scaled_sum(copier, y, copy_of(copier, x));
    }
    /* What a trip adds to a recurrence is a term like the others. */
    if (!recurrence_around(copier, old) && (!varies(copier, x, old) || !varies(copier, y, old)))
        return sum;
    if (old->op != OP_NEG) sum = sum_of(copier, x);
    TangentSum other = sum_of(copier, y);
    for (int i = 0; i < other.count; i++) add_term(copier, &sum, other.terms[i], old->op != OP_ADD);
    return sum;
}

static Node *regroup_node(Copier *copier, Node *old) {
    Regrouper *regrouper = copier->state;
    const LinearRecurrence *recurrence = recurrence_around(copier, old);
    bool is_linear = recurrence ? depends_on_state(recurrence, old)
                                : !regrouper->recurrences && old->region->loop.is_basis;
    if (!is_linear || old->type.rank || !is_float(old->type.dtype)) return copy_node(copier, old);
    TangentSum sum = linear_form(copier, old);
    if (!sum.count) return copy_node(copier, old);
    map_put(copier->b->cx, &regrouper->sums, old, duplicate(copier->b->cx, &sum, 1, sizeof sum));
    return add_up(copier->b, &sum, recurrence ? OP_MUL : OP_MUL_MASKED);
}

Graph *regroup_tangents(Context *cx, const Graph *graph) {
    return copy_graph(cx, graph, regroup_node, &(Regrouper){.uses = tally_uses(cx, graph)});
}

Graph *regroup_recurrences(Context *cx, const Graph *graph, const Map *recurrences) {
    Regrouper regrouper = {tally_uses(cx, graph), .recurrences = recurrences};
    return copy_graph(cx, graph, regroup_node, &regrouper);
}
