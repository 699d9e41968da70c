#include "diff/linearity.h"

#include "diff/activity.h"
#include "graph/callee.h"

typedef struct {
    Context *cx;
    const Callee *callee;
    const Activity *activity;
    bool *is_touched; /* by id: depends on a seed in any way, smooth or not */
} LinearityCheck;

static bool touch(bool *is_touched, const Node *node) {
    bool was_touched = is_touched[node->id];
    for (int i = 0; i < node->operand_count; i++)
        is_touched[node->id] |= is_touched[node->operands[i]->id];
    return is_touched[node->id] && !was_touched;
}

static void touch_region(bool *is_touched, const Region *region) {
    for (bool grew = true; grew;) {
        FOR_EACH(node, region->nodes) {
            for (int i = 0; i < region_count(node); i++) touch_region(is_touched, node->regions[i]);
            touch(is_touched, node);
        }
        grew = false;
        FOR_EACH(carry, region->carries) grew |= touch(is_touched, carry);
    }
}

static _Noreturn void fail_linearity(const LinearityCheck *check, const Node *node,
                                     const char *why) {
    fail_at(check->cx, node->at.source ? node->at : check->callee->at,
            "'%s.jvp' must be linear in its tangents, but %s\n"
            "help: each term must be one tangent times something made from the arguments alone",
            check->callee->name, why);
}

static bool is_product(Op op) {
    return op == OP_MUL || op == OP_MUL_OR_ZERO || op == OP_CONTRACT || has_trait(op, TRAIT_MASKED);
}

/* Whether it only moves its float operands about, or adds them. */
static bool is_linear_in_all(Op op) {
    return op == OP_ADD || op == OP_SUB || op == OP_NEG || op == OP_CONVERT || op == OP_WHERE ||
           op == OP_RESHAPE || op == OP_CONCAT || op == OP_SUM || op == OP_CARRY ||
           has_trait(op, TRAIT_MAPS | TRAIT_EXIT);
}

static bool is_linear_in(const Node *node, int operand, int active_count) {
    if (is_product(node->op)) return active_count == 1;
    if (node->op == OP_DIV) return operand == 0;
    if (node->op == OP_SOLVE || node->op == OP_SOLVE_TRIANGULAR) return operand == 1;
    return is_linear_in_all(node->op);
}

static void check_node(const LinearityCheck *check, const Node *node) {
    if (!is_active(check->activity, node) || node->op == OP_CALL || node->op == OP_RESULT ||
        has_trait(node->op, TRAIT_MARKER))
        return;
    int active_count = 0;
    for (int i = 0; i < node->operand_count; i++)
        active_count += is_active(check->activity, node->operands[i]);
    for (int i = 0; i < node->operand_count; i++) {
        const Node *operand = node->operands[i];
        if (is_active(check->activity, operand)) {
            if (!is_linear_in(node, i, active_count)) fail_linearity(check, node, "this is not");
        } else if (check->is_touched[operand->id]) {
            fail_linearity(check, node, "this depends on a test or a rounding of one");
        } else if (is_linear_in_all(node->op) && !is_owner(operand->op) &&
                   is_float(operand->type.dtype) && !is_uniformly(operand, 0)) {
            fail_linearity(check, node, "this has a term with no tangent in it");
        }
    }
}

static void check_region(const LinearityCheck *check, const Region *region) {
    FOR_EACH(carry, region->carries) check_node(check, carry);
    FOR_EACH(node, region->nodes) {
        for (int i = 0; i < region_count(node); i++) check_region(check, node->regions[i]);
        check_node(check, node);
    }
}

void check_linear(DiffState *d, const Callee *callee, const Graph *rule, Nodes seeds) {
    LinearityCheck check = {d->cx, callee, find_activity(d, rule->outputs, seeds, rule->root),
                            NEW_ARRAY(d->cx, bool, rule->node_count)};
    FOR_EACH(seed, seeds) check.is_touched[seed->id] = true;
    touch_region(check.is_touched, rule->root);
    check_region(&check, rule->root);
    FOR_EACH(output, rule->outputs)
        if (!is_active(check.activity, output) && !is_uniformly(output, 0))
            fail_linearity(&check, output, "this result is not made from them");
}

static Node *mask_product(Copier *copier, Node *node) {
    if (node->op != OP_MUL && node->op != OP_DIV) return copy_node(copier, node);
    Builder *b = copier->b;
    bool is_first = is_active(copier->state, node->operands[0]);
    if (is_first == is_active(copier->state, node->operands[1]) ||
        (node->op == OP_DIV && !is_first))
        return copy_node(copier, node);
    Node *slope = copy_of(copier, node->operands[is_first]);
    if (node->op == OP_DIV) slope = build_binary(b, OP_DIV, build_full(b, slope->type, 1), slope);
    return build_binary(b, OP_MUL_MASKED, copy_of(copier, node->operands[!is_first]), slope);
}

Graph *mask_products_of(DiffState *d, const Graph *rule, Nodes seeds) {
    return copy_graph(d->cx, rule, mask_product,
                      find_activity(d, rule->outputs, seeds, rule->root));
}
