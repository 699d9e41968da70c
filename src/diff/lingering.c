#include "diff/lingering.h"

#include <stdlib.h>

/* Whether `next` is the carry's first binding, given whether the carry is. */
static Node *is_still_first(Copier *copier, const Node *carry, Node *is_first, const Node *next,
                            Map *answers) {
    Builder *b = copier->b;
    if (next == carry) return is_first;
    if (next->op != OP_MERGE || !region_contains(carry->region, next->region))
        return build_full(b, is_first->type, 0);
    Node *answer = map_get(answers, next);
    if (answer) return answer;
    Node *branch = copy_of(copier, next->operands[0]);
    Node *sides[2] = {0};
    for (int i = 0; i < 2; i++)
        if (branch->op != OP_CONSTANT || is_uniformly(branch, !i))
            answer = sides[i] =
                is_still_first(copier, carry, is_first, next->operands[1 + i], answers);
    if (branch->op != OP_CONSTANT) answer = build_merge(b, branch, sides[0], sides[1]);
    map_put(b->cx, answers, next, answer);
    return answer;
}

static int compare_ages(const void *a, const void *b) {
    return (*(Node *const *)a)->id - (*(Node *const *)b)->id;
}

/* The copies that nodes from before the loop have outside it. */
typedef struct {
    Nodes nodes, copies;
} Displaced;

static void displace(Copier *copier, Displaced *displaced, Node *node, Node *copy) {
    PUSH(copier->b->cx, displaced->nodes, node);
    PUSH(copier->b->cx, displaced->copies, copy_of(copier, node));
    set_copy(copier, node, copy);
}

Node *copy_lingering_loop(Copier *copier, const Node *loop, const Lingering *lingering) {
    Builder *b = copier->b;
    const Region *old = loop->regions[0];
    Map flags = {0}; /* by carry: whether it holds its first binding */
    FOR_EACH(carry, lingering->carries) map_put(b->cx, &flags, carry, carry);
    Nodes carries = {0};
    Nodes initials = {0};
    FOR_EACH(carry, old->carries) {
        if (!copier->live[carry->id]) continue;
        Node *initial = copy_of(copier, carry->operands[0]);
        PUSH(b->cx, carries, carry);
        PUSH(b->cx, initials,
             map_get(&flags, carry) ? build_bind(b, initial, carry->name) : initial);
    }

    Region *body = begin_loop(b, old->trips, old->reversed);
    set_copy(copier, old->counter, body->counter);
    Displaced displaced = {0};
    FOR_EACH(carry, carries) {
        Node *initial = initials.items[carry_at];
        bool changes = carry->operands[1] != carry;
        set_copy(copier, carry,
                 changes || map_get(&flags, carry) ? build_carry(b, body, initial) : initial);
        if (!map_get(&flags, carry)) continue;
        Node *is_first = build_carry(b, body, build_full(b, scalar_type(BOOL), 1));
        map_put(b->cx, &flags, carry, is_first);
        displace(copier, &displaced, carry->operands[0],
                 build_where(b, is_first, copy_of(copier, carry), initial->operands[0]));
    }
    Nodes links = lingering->links;
    if (links.count) qsort(links.items, (size_t)links.count, sizeof(Node *), compare_ages);
    FOR_EACH(link, links) {
        b->at = link->at;
        displace(copier, &displaced, link, copy_node(copier, link));
    }

    copy_region(copier, old);
    b->at = loop->at;
    FOR_EACH(carry, carries) {
        Node *next = carry->operands[1];
        Node *is_first = map_get(&flags, carry);
        if (next != carry) set_next(b, copy_of(copier, carry), copy_of(copier, next));
        if (is_first)
            set_next(b, is_first, is_still_first(copier, carry, is_first, next, &(Map){0}));
    }
    while (displaced.nodes.count) set_copy(copier, POP(displaced.nodes), POP(displaced.copies));
    return end_loop(b);
}
