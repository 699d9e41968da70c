#include "graph/masks.h"

/* How a node comes by masked zeros: it makes them, or passes on those of some operands. */
typedef struct {
    bool makes_them;
    int first, count; /* the operands */
    bool needs_all;   /* what one term of a sum does not read, the other may */
} Inheritance;

static bool holds_a_zero(const Node *constant) {
    for (int64_t i = constant->constant.is_uniform ? 1 : element_count(constant->type); i-- > 0;)
        if (constant->constant.elements[i].real == 0) return true;
    return false;
}

static Inheritance inheritance_of(const Node *node) {
    if (!is_float(node->type.dtype)) return (Inheritance){0};
    switch (node->op) {
    case OP_CONSTANT: return (Inheritance){.makes_them = holds_a_zero(node)};
    case OP_MUL_OR_ZERO: return (Inheritance){.makes_them = true};
    case OP_CONVERT: return (Inheritance){node->operands[0]->type.dtype == BOOL, .count = 1};
    case OP_ADD:
    case OP_SUB: return (Inheritance){.count = 2, .needs_all = true};
    case OP_NEG:
    case OP_MUL_MASKED:
    case OP_DIV:
    case OP_RESHAPE:
    case OP_TAKE:
    case OP_PUT_ADD:
    case OP_SUM:
    case OP_BARRIER:
    case OP_BIND:
    case OP_STOP_GRADIENT:
    case OP_WITH_GRADIENT: return (Inheritance){.count = 1};
    case OP_MUL:
    case OP_MUL_BOTH_MASKED:
    case OP_PUT:
    case OP_CONTRACT:
    case OP_CARRY: return (Inheritance){.count = 2};
    case OP_CONCAT: return (Inheritance){.count = node->operand_count};
    case OP_WHERE:
    case OP_SOLVE:
    case OP_SOLVE_TRIANGULAR:
    case OP_FINAL:
    case OP_STACK:
    case OP_MERGE:
    case OP_LEAVE: return (Inheritance){.first = 1, .count = node->operand_count - 1};
    default: return (Inheritance){0};
    }
}

static const bool answers[] = {false, true};

static bool is_masked(const Masks *masks, const Node *node) {
    return map_get(&masks->answers, node) == &answers[true];
}

static bool is_settled(const Masks *masks, const Node *node) {
    return map_get(&masks->answers, node);
}

/* From what is known of its operands so far. Returns whether the answer changed. */
static bool settle(Context *cx, const Node *node, Masks *masks) {
    if (is_masked(masks, node) || (node->op == OP_CONSTANT && is_settled(masks, node)))
        return false;
    Inheritance from = inheritance_of(node);
    bool counts_constants = !masks->only_selections || node->op == OP_WHERE || node->op == OP_MERGE;
    if (masks->only_selections && node->op == OP_CONVERT) from.makes_them = false;
    int masked = 0;
    for (int i = from.first; i < from.first + from.count; i++) {
        const Node *operand = node->operands[i];
        if (operand->op == OP_CONSTANT && !counts_constants) continue;
        if (operand->op == OP_CONSTANT) settle(cx, operand, masks);
        masked += is_masked(masks, operand);
    }
    bool answer = from.makes_them || (from.needs_all ? masked == from.count : masked > 0);
    map_put(cx, &masks->answers, node, &answers[answer]);
    return answer;
}

static bool settle_carries(Context *cx, const Region *region, Masks *masks) {
    bool changed = false;
    FOR_EACH(carry, region->carries) changed |= settle(cx, carry, masks);
    return changed;
}

static void settle_region(Context *cx, const Region *region, Masks *masks) {
    settle_carries(cx, region, masks);
    do {
        FOR_EACH(node, region->nodes) {
            for (int i = 0; i < region_count(node); i++) settle_region(cx, node->regions[i], masks);
            settle(cx, node, masks);
        }
    } while (settle_carries(cx, region, masks));
}

void find_masks(Context *cx, const Graph *graph, Masks *masks) {
    masks->answers = map_for(cx, (size_t)graph->node_count);
    settle_region(cx, graph->root, masks);
}

static bool masks_by_second(const Masks *masks, const Node *product) {
    return product->op == OP_MUL_BOTH_MASKED && is_masked(masks, product->operands[1]);
}

Op cheapest_product(const Masks *masks, const Node *product) {
    static const Op by_count[] = {OP_MUL, OP_MUL_MASKED, OP_MUL_BOTH_MASKED};
    return by_count[is_masked(masks, product->operands[0]) + masks_by_second(masks, product)];
}

Node *copy_cheapest_product(Copier *copier, const Masks *masks, const Node *product) {
    bool swaps = masks_by_second(masks, product);
    Node *first = copy_of(copier, product->operands[swaps]);
    Node *second = copy_of(copier, product->operands[!swaps]);
    return build_binary(copier->b, cheapest_product(masks, product), first, second);
}

static Node *drop_if_needless(Copier *copier, Node *node) {
    return has_trait(node->op, TRAIT_MASKED) ? copy_cheapest_product(copier, copier->state, node)
                                             : copy_node(copier, node);
}

Graph *drop_needless_masks(Context *cx, const Graph *graph) {
    if (!holds_trait(graph->root, TRAIT_MASKED)) return (Graph *)graph;
    Masks masks = {0};
    Context *scratch = open_scratch(cx);
    find_masks(scratch, graph, &masks);
    Graph *copy = copy_graph(cx, graph, drop_if_needless, &masks);
    close_scratch(scratch);
    return copy;
}

/* A carry's next value may not exist yet, so every carry counts as masked. */
bool may_hold_masked_zeros(Context *cx, Node *node, Masks *masks) {
    Nodes pending = {0};
    PUSH(cx, pending, node);
    while (pending.count) {
        Node *top = LAST(pending);
        if (top->op == OP_CARRY) map_put(cx, &masks->answers, top, &answers[true]);
        Inheritance from = is_settled(masks, top) ? (Inheritance){0} : inheritance_of(top);
        int before = pending.count;
        for (int i = from.first; i < from.first + from.count; i++)
            if (!is_settled(masks, top->operands[i])) PUSH(cx, pending, top->operands[i]);
        if (pending.count == before) settle(cx, POP(pending), masks);
    }
    return is_masked(masks, node);
}
