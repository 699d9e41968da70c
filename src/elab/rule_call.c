#include "elab/rule_call.h"

#include "elab/closures.h"
#include "elab/type_promotion.h"

#include <string.h>

static void put_together(Elab *e, RuleCall *call) {
    call->arguments = with_leaves(&e->b, call->arguments, call->leaves.items);
    call->result = with_leaves(&e->b, call->result, call->leaves.items + call->argument_leaf_count);
}

static void check_leaf(Elab *e, const Symbol *function, Value leaf, bool is_result) {
    if (leaf.kind == VALUE_TENSOR || leaf.kind == VALUE_NONE || leaf.kind == VALUE_STRING) return;
    if (leaf.kind == VALUE_FUNCTION && !is_result) return;
    FAIL(e, "'%s' has a derivative rule, so it cannot %s %s\nhelp: let it %s only tensors%s",
         function->decl->name, is_result ? "return" : "be given or capture", describe(e->cx, leaf),
         is_result ? "return" : "take", is_result ? "" : " of fixed sizes, and functions of those");
}

RuleCall take_call_apart(Elab *e, Symbol *function, const Value *arguments, Value result) {
    RuleCall call = {function, tree_value(&e->b, NULL, arguments, function->decl->parameters.count),
                     .result = result};
    call.leaves = leaves_of(e->cx, call.arguments);
    call.argument_leaf_count = call.leaves.count;
    Values results = leaves_of(e->cx, result);
    FOR_EACH(leaf, results) PUSH(e->cx, call.leaves, leaf);
    count_steps(e, call.leaves.count);

    bool *is_operand = NEW_ARRAY(e->cx, bool, call.leaves.count);
    bool *is_captured = NEW_ARRAY(e->cx, bool, call.leaves.count);
    int last_captured = -1;
    FOR_EACH_INDEXED(i, leaf, call.leaves) {
        check_leaf(e, function, leaf, i >= call.argument_leaf_count);
        is_captured[i] = i <= last_captured;
        if (leaf.kind == VALUE_FUNCTION && !is_captured[i]) {
            check_captures_separable(e, leaf);
            last_captured = i + leaves_of(e->cx, leaf).count - 1;
        }
        if (leaf.kind != VALUE_TENSOR) continue;
        is_operand[i] = leaf.node->op != OP_CONSTANT || (is_float_tensor(leaf) && !is_captured[i]);
        if (is_operand[i]) call.leaves.items[i] = make_strong(e, leaf);
    }
    call.is_operand = is_operand;
    call.is_captured = is_captured;
    put_together(e, &call);
    return call;
}

RuleCall call_on_inputs(Elab *e, const RuleCall *call) {
    RuleCall inner = *call;
    inner.leaves = (Values){0};
    FOR_EACH_INDEXED(i, leaf, call->leaves) {
        if (call->is_operand[i])
            leaf.node = build_input(&e->b, leaf.node->type, leaf.node->name);
        else if (leaf.kind == VALUE_TENSOR)
            leaf.node = constant_in_current_graph(e, leaf.node);
        PUSH(e->cx, inner.leaves, leaf);
    }
    put_together(e, &inner);
    return inner;
}

static bool same_constant(const Node *a, const Node *b) {
    if (a->constant.is_uniform != b->constant.is_uniform) return false;
    size_t count = a->constant.is_uniform ? 1 : (size_t)element_count(a->type);
    return a->constant.elements == b->constant.elements ||
           memcmp(a->constant.elements, b->constant.elements, count * sizeof(Scalar)) == 0;
}

/* Of the first `count` leaves: their types, and the values of those that are no operands. */
static bool same_fixed_parts(const RuleCall *a, const RuleCall *b, int count) {
    if (a->function != b->function || !same_structure(a->arguments, b->arguments)) return false;
    for (int i = 0; i < count; i++) {
        Value x = a->leaves.items[i], y = b->leaves.items[i];
        bool is_same = x.kind != VALUE_TENSOR
                           ? same_leaf(x, y)
                           : a->is_operand[i] == b->is_operand[i] && x.is_weak == y.is_weak &&
                                 same_type(x.node->type, y.node->type) &&
                                 (a->is_operand[i] || same_constant(x.node, y.node));
        if (!is_same) return false;
    }
    return true;
}

bool same_signature(const RuleCall *a, const RuleCall *b) {
    return same_structure(a->result, b->result) && same_fixed_parts(a, b, a->leaves.count);
}

bool has_own_arguments(const RuleCall *call, const RuleCall *own) {
    if (!same_fixed_parts(call, own, call->argument_leaf_count)) return false;
    for (int i = 0; i < call->argument_leaf_count; i++) {
        if (!call->is_operand[i]) continue;
        const Node *node = call->leaves.items[i].node;
        while (node->op == OP_BIND) node = node->operands[0];
        if (node != own->leaves.items[i].node) return false;
    }
    return true;
}
