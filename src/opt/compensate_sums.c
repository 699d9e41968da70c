/* An f32 sum over strips or a run-time count of trips cannot be made pairwise, so it carries its
 * rounding error along, as Kahan's does, and is as accurate at any length. */
#include "opt/passes.h"

#include <math.h>

enum { FEWEST_TRIPS = 1024, MOST_ELEMENTS = 4096 };

typedef struct {
    const int *uses;
    Map exits;
} Compensator;

static bool is_read_only_at_the_end(const Compensator *compensator, const Node *carry) {
    FOR_EACH(exit, exits_of(&compensator->exits, carry->region->owner))
        if (exit->op == OP_FINAL && exit->operands[1] == carry)
            return compensator->uses[carry->id] == 2 &&
                   compensator->uses[carry->operands[1]->id] == 1;
    return false;
}

static bool is_long_sum(const Compensator *compensator, const Node *carry, const Node *sum) {
    if (carry->op != OP_CARRY || carry->operands[1] != sum || carry->region != sum->region)
        return false;
    const LoopSpec *loop = &carry->region->loop;
    return (loop->count || loop->rows) && !carry->region->condition &&
           loop->trips >= FEWEST_TRIPS && sum->type.dtype == F32 &&
           element_count(sum->type) <= MOST_ELEMENTS && is_read_only_at_the_end(compensator, carry);
}

static Node *compensate(Copier *copier, Node *node) {
    Builder *b = copier->b;
    int side = node->op == OP_ADD && is_long_sum(copier->state, node->operands[1], node);
    bool adds = node->op == OP_ADD || node->op == OP_SUB;
    if (!adds || !is_long_sum(copier->state, node->operands[side], node))
        return copy_node(copier, node);
    Node *total = copy_of(copier, node->operands[side]);
    Node *term = copy_of(copier, node->operands[1 - side]);
    if (node->op == OP_SUB) term = build_unary(b, OP_NEG, term);
    Node *zeros = build_full(b, node->type, 0);
    Node *excess = build_carry(b, total->region, zeros);
    excess->name = "excess";
    term = build_binary(b, OP_SUB, term, excess);
    Node *sum = build_binary(b, OP_ADD, total, term);
    Node *error = build_binary(b, OP_SUB, build_binary(b, OP_SUB, sum, total), term);
    Node *is_finite = build_with_number(b, OP_LESS, build_unary(b, OP_ABS, error), INFINITY);
    set_next(b, excess, build_where(b, is_finite, error, zeros));
    return sum;
}

Graph *compensate_sums(Context *cx, const Graph *graph) {
    return copy_graph(cx, graph, compensate,
                      &(Compensator){tally_uses(cx, graph), find_exits(cx, graph)});
}
