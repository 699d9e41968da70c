#include "graph/evaluate.h"

#define EVALUATED_ELEMENTS ((int64_t)1 << 22)

static Node *known_value(const Map *known, Node *node) {
    return node->op == OP_CONSTANT ? node : map_get(known, node);
}

static bool passes_value_on(Op op) {
    return has_trait(op, TRAIT_MARKER);
}

static Node *evaluate_ready(Builder *b, Node *node, const Map *known) {
    if (passes_value_on(node->op)) return known_value(known, node->operands[0]);
    if (element_count(node->type) > b->fold_limit) return NULL;
    if (node->op == OP_IOTA) return build_iota(b, node->type.dtype, node->type.dims[0]);
    Node **operands = NEW_ARRAY(b->cx, Node *, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
        operands[i] = known_value(known, node->operands[i]);
    Node *value = build_like(b, node, operands);
    return value->op == OP_CONSTANT ? value : NULL;
}

Node *evaluate(Builder *b, Node *node, Map *known) {
    if (known_value(known, node)) return known_value(known, node);
    Builder eager = *b;
    eager.fold_limit = EVALUATED_ELEMENTS;
    Nodes pending = {0};
    PUSH(b->cx, pending, node);
    while (pending.count) {
        Node *top = LAST(pending);
        if (known_value(known, top)) {
            pending.count--;
            continue;
        }
        if (!has_trait(top->op, TRAIT_FOLDS | TRAIT_MARKER)) return NULL;
        int before = pending.count;
        for (int i = 0; i < (passes_value_on(top->op) ? 1 : top->operand_count); i++)
            if (!known_value(known, top->operands[i])) PUSH(b->cx, pending, top->operands[i]);
        if (pending.count > before) continue;
        Node *value = evaluate_ready(&eager, top, known);
        if (!value) return NULL;
        map_put(b->cx, known, top, value);
    }
    return known_value(known, node);
}
