#include "opt/batch_axes.h"

/* The view's axis that is just the viewed tensor's `axis`, or NOT_SPLIT. */
static int view_axis_for(const Node *node, int axis) {
    Type view = view_type(node), viewed = node->operands[0]->type;
    const AxisMap *map = &node->map[axis];
    int found = NOT_SPLIT;
    for (int j = 0; j < view.rank; j++) {
        if (!map->steps[j]) continue;
        if (found != NOT_SPLIT || map->steps[j] != 1) return NOT_SPLIT;
        found = j;
    }
    if (found == NOT_SPLIT || map->offset || map->index_operand ||
        view.dims[found] != viewed.dims[axis])
        return NOT_SPLIT;
    for (int other = 0; other < viewed.rank; other++)
        if (other != axis && node->map[other].steps[found]) return NOT_SPLIT;
    return found;
}

static bool follow_view(const Node *node, int operand, int axis, BatchRole *role) {
    int along = operand ? axis : view_axis_for(node, axis);
    if (along == NOT_SPLIT) return false;
    int viewed = NOT_SPLIT;
    for (int other = 0; other < node->operands[0]->type.rank; other++) {
        if (!node->map[other].steps[along]) continue;
        if (view_axis_for(node, other) != along) return false;
        viewed = other;
    }
    role->operand_axes[0] = viewed;
    for (int i = 1; i < node->operand_count; i++)
        role->operand_axes[i] = node->operands[i]->type.rank ? along : NOT_SPLIT;
    role->axis = node->op == OP_TAKE ? along : viewed;
    role->sums = node->op == OP_PUT_ADD && viewed == NOT_SPLIT;
    return role->axis != NOT_SPLIT || role->sums;
}

/* An axis that starts at the same place in the order of the elements. */
static bool follow_reshape(const Node *node, int axis, int64_t parts, BatchRole *role) {
    Type from = node->operands[0]->type;
    int64_t outer = element_count((Type){from.dtype, axis, from.dims}), before = 1;
    for (int j = 0; j < node->type.rank; before *= node->type.dims[j++])
        if (before == outer && node->type.dims[j] % parts == 0) role->axis = j;
    return role->axis != NOT_SPLIT;
}

static void follow_contraction(const Node *node, int operand, int axis, BatchRole *role) {
    int label = node->labels->of[operand][axis];
    for (int j = 0; j < node->operands[1 - operand]->type.rank; j++)
        if (node->labels->of[1 - operand][j] == label) role->operand_axes[1 - operand] = j;
    role->sums = label >= node->type.rank;
    if (!role->sums) role->axis = label;
}

static bool follow_reduction(const Node *node, int axis, BatchRole *role) {
    role->sums = has_axis(node->axes, axis);
    if (!role->sums) role->axis = axis - __builtin_popcount(node->axes & ((1U << axis) - 1));
    return !role->sums || node->op == OP_SUM;
}

/* False if the node needs the whole of that operand. */
static bool follow(const Node *node, int operand, int axis, int64_t parts, BatchRole *role) {
    *role = (BatchRole){NOT_SPLIT, .operand_axes = role->operand_axes};
    for (int i = 0; i < node->operand_count; i++)
        role->operand_axes[i] = i == operand ? axis : NOT_SPLIT;
    if (has_map(node->op)) return follow_view(node, operand, axis, role);
    if (node->op == OP_RESHAPE) return follow_reshape(node, axis, parts, role);
    if (node->op == OP_CONTRACT) {
        follow_contraction(node, operand, axis, role);
        return true;
    }
    if (is_reduction(node->op)) return follow_reduction(node, axis, role);
    role->axis = axis;
    if (node->op == OP_BARRIER || node->op == OP_CHECKED_INDEX) return operand == 0;
    for (int i = 0; i < node->operand_count; i++) role->operand_axes[i] = axis;
    return is_elementwise(node->op) || (node->op == OP_CONCAT && node->axis != axis);
}

static bool only_views_inputs(const BatchRole *roles, const Node *node) {
    if (node->op != OP_TAKE && node->op != OP_CHECKED_INDEX) return false;
    for (int i = 0; i < node->operand_count; i++) {
        BatchRole operand = roles[node->operands[i]->id];
        if (operand.axis != NOT_SPLIT && !operand.is_at_hand) return false;
    }
    return true;
}

static BatchRole role_of(Context *cx, const BatchRole *roles, const Node *node, int64_t parts) {
    for (int i = 0; i < node->operand_count; i++) {
        int axis = roles[node->operands[i]->id].axis;
        if (axis == NOT_SPLIT) continue;
        BatchRole role = {.operand_axes = NEW_ARRAY(cx, int, node->operand_count)};
        if (!follow(node, i, axis, parts, &role)) continue;
        role.is_at_hand = only_views_inputs(roles, node);
        /* Every check runs once, in its own place. */
        if (role.is_at_hand || !is_check(node->op)) return role;
    }
    return (BatchRole){.axis = NOT_SPLIT};
}

BatchRole *follow_batch(Context *cx, const Graph *graph, const bool *live, const Node *input,
                        int64_t parts) {
    BatchRole *roles = NEW_ARRAY(cx, BatchRole, graph->node_count);
    for (int id = 0; id < graph->node_count; id++) roles[id].axis = NOT_SPLIT;
    roles[input->id] = (BatchRole){0, .is_at_hand = true};
    FOR_EACH(node, graph->root->nodes)
        if (live[node->id]) roles[node->id] = role_of(cx, roles, node, parts);
    return roles;
}
