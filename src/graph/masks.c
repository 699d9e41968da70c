#include "graph/masks.h"

#include "graph/copy.h"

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

static bool is_masked(const Map *known, const Node *node) {
    return map_get(known, node) == &answers[true];
}

/* From what is known of its operands so far. Returns whether the answer changed. */
static bool settle(Context *cx, const Node *node, Map *known) {
    bool was_masked = is_masked(known, node);
    if (was_masked || (node->op == OP_CONSTANT && map_get(known, node))) return false;
    Inheritance from = inheritance_of(node);
    int masked = 0;
    for (int i = from.first; i < from.first + from.count; i++) {
        if (node->operands[i]->op == OP_CONSTANT) settle(cx, node->operands[i], known);
        masked += is_masked(known, node->operands[i]);
    }
    bool answer = from.makes_them || (from.needs_all ? masked == from.count : masked > 0);
    map_put(cx, known, node, &answers[answer]);
    return answer;
}

static bool settle_carries(Context *cx, const Region *region, Map *known) {
    bool changed = false;
    FOR_EACH(carry, region->carries) changed |= settle(cx, carry, known);
    return changed;
}

static void settle_region(Context *cx, const Region *region, Map *known) {
    settle_carries(cx, region, known);
    do {
        FOR_EACH(node, region->nodes) {
            for (int i = 0; i < region_count(node); i++) settle_region(cx, node->regions[i], known);
            settle(cx, node, known);
        }
    } while (settle_carries(cx, region, known));
}

static Node *drop_if_needless(Copier *copier, Node *node) {
    if (node->op != OP_MUL_MASKED && node->op != OP_MUL_BOTH_MASKED) return copy_node(copier, node);
    Map *known = copier->state;
    Node *x = node->operands[0];
    Node *y = node->operands[1];
    bool keeps_x = is_masked(known, x);
    bool keeps_y = node->op == OP_MUL_BOTH_MASKED && is_masked(known, y);
    Op op = keeps_x && keeps_y ? OP_MUL_BOTH_MASKED : keeps_x || keeps_y ? OP_MUL_MASKED : OP_MUL;
    x = copy_of(copier, x);
    y = copy_of(copier, y);
    return build_binary(copier->b, op, keeps_y ? y : x, keeps_y ? x : y);
}

Graph *drop_needless_masks(Context *cx, const Graph *graph) {
    if (!holds_op(graph->root, OP_MUL_MASKED, OP_MUL_BOTH_MASKED)) return (Graph *)graph;
    Map known = map_for(cx, (size_t)graph->node_count);
    settle_region(cx, graph->root, &known);
    return copy_graph(cx, graph, drop_if_needless, &known);
}

/* A carry's next value may not exist yet, so every carry counts as masked. */
bool may_hold_masked_zeros(Context *cx, Node *node, Map *known) {
    Nodes pending = {0};
    PUSH(cx, pending, node);
    while (pending.count) {
        Node *top = LAST(pending);
        if (top->op == OP_CARRY) map_put(cx, known, top, &answers[true]);
        Inheritance from = map_get(known, top) ? (Inheritance){0} : inheritance_of(top);
        int before = pending.count;
        for (int i = from.first; i < from.first + from.count; i++)
            if (!map_get(known, top->operands[i])) PUSH(cx, pending, top->operands[i]);
        if (pending.count == before) settle(cx, POP(pending), known);
    }
    return is_masked(known, node);
}
