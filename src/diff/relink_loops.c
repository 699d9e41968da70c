#include "diff/relink_loops.h"

#include "graph/copy.h"

typedef struct {
    const Map *lingering;
    bool is_relinking; /* a loop inside that one waits for the next pass */
    Map flags; /* by lingering carry, and by what may stand for one: whether it holds the first
                  binding */
} LoopRelinker;

static Node *is_first(Copier *copier, const Node *node) {
    const LoopRelinker *linker = copier->state;
    Node *flag = map_get(&linker->flags, node);
    return flag ? flag : build_full(copier->b, scalar_type(BOOL), 0);
}

static void merge_flags(Copier *copier, const Node *merge) {
    LoopRelinker *linker = copier->state;
    if (!map_get(&linker->flags, merge->operands[1]) &&
        !map_get(&linker->flags, merge->operands[2]))
        return;
    Node *branch = copy_of(copier, merge->operands[0]);
    Node *sides[] = {is_first(copier, merge->operands[1]), is_first(copier, merge->operands[2])};
    map_put(copier->b->cx, &linker->flags, merge,
            branch->op == OP_CONSTANT ? sides[is_uniformly(branch, 0)]
                                      : build_merge(copier->b, branch, sides[0], sides[1]));
}

static void finish_flag(Copier *copier, const Node *final) {
    LoopRelinker *linker = copier->state;
    const Node *carry = final->operands[1];
    Node *flag = map_get(&linker->flags, carry);
    if (flag && carry->operands[1] != carry) flag = build_final(copier->b, flag);
    map_put(copier->b->cx, &linker->flags, final, flag);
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

static void start_lingering(Copier *copier, Node *carry, Node *restart, Displaced *displaced) {
    Builder *b = copier->b;
    LoopRelinker *linker = copier->state;
    set_copy(copier, carry, build_carry(b, b->region, restart));
    Node *flag = build_carry(b, b->region, build_full(b, scalar_type(BOOL), 1));
    map_put(b->cx, &linker->flags, carry, flag);
    displace(copier, displaced, carry->operands[0],
             build_where(b, flag, copy_of(copier, carry), restart->operands[0]));
}

static Node *copy_lingering_loop(Copier *copier, const Node *loop, const Lingering *lingering) {
    Builder *b = copier->b;
    LoopRelinker *linker = copier->state;
    const Region *old = loop->regions[0];
    Map restarts = {0};
    FOR_EACH(carry, lingering->carries)
        map_put(b->cx, &restarts, carry,
                build_bind(b, copy_of(copier, carry->operands[0]), carry->name));

    Region *body = begin_loop_like(copier, old);
    Displaced displaced = {0};
    FOR_EACH(carry, old->carries) {
        if (!copier->live[carry->id] || map_get(&restarts, carry)) continue;
        Node *initial = copy_of(copier, carry->operands[0]);
        bool changes = carry->operands[1] != carry;
        set_copy(copier, carry, changes ? build_carry(b, body, initial) : initial);
        Node *flag = map_get(&linker->flags, carry->operands[0]);
        if (flag)
            map_put(b->cx, &linker->flags, carry, changes ? build_carry(b, body, flag) : flag);
    }
    FOR_EACH(carry, old->carries)
        if (map_get(&restarts, carry))
            start_lingering(copier, carry, map_get(&restarts, carry), &displaced);
    Nodes links = lingering->links;
    sort_oldest_first(links);
    FOR_EACH(link, links) {
        b->at = link->at;
        displace(copier, &displaced, link, copy_node(copier, link));
    }

    copy_region(copier, old);
    b->at = loop->at;
    FOR_EACH(carry, old->carries) {
        Node *next = carry->operands[1];
        if (!copier->live[carry->id] || next == carry) continue;
        set_next(b, copy_of(copier, carry), copy_of(copier, next));
        if (map_get(&linker->flags, carry))
            set_next(b, is_first(copier, carry), is_first(copier, next));
    }
    while (displaced.nodes.count) set_copy(copier, POP(displaced.nodes), POP(displaced.copies));
    return end_loop_like(copier, old);
}

static Node *relink(Copier *copier, Node *node) {
    LoopRelinker *linker = copier->state;
    if (linker->is_relinking) {
        if (node->op == OP_LOOP) return copy_lingering_loop(copier, node, &(Lingering){0});
        if (node->op == OP_MERGE) merge_flags(copier, node);
        if (node->op == OP_FINAL) finish_flag(copier, node);
        return copy_node(copier, node);
    }
    const Lingering *lingering = map_get(linker->lingering, node);
    if (!lingering) return copy_node(copier, node);
    linker->is_relinking = true;
    Node *loop = copy_lingering_loop(copier, node, lingering);
    *linker = (LoopRelinker){.lingering = linker->lingering};
    return loop;
}

Graph *relink_loops(Context *cx, const Graph *graph, const Map *lingering) {
    return copy_graph(cx, graph, relink, &(LoopRelinker){.lingering = lingering});
}
