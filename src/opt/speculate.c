/* In scalar code a masked product costs several plain ones, and a loop that starts from a unit
 * vector or from a zero cotangent holds little else. Such a loop first runs with plain products.
 * Those differ only by giving NaN, so the masked loop need run only if a NaN comes out. */
#include "graph/masks.h"
#include "opt/batch_plan.h"

/* Fewer do not repay a second copy of the loop. */
enum { FEWEST_MASKED_PRODUCTS = 8 };

typedef struct {
    BatchPlanner planner;
    Masks selections; /* are expected to hide a NaN, so their masks stay */
    enum { OUTSIDE, IN_PLAIN_LOOP, IN_MASKED_LOOP } place;
} Speculator;

/* Where the NaN of a plain product can get to in one loop. */
typedef struct {
    Map is_reached;
    int64_t products, multiplications; /* that would run as scalar code */
    bool can_vanish;                   /* in a comparison, say, and so change a result unseen */
} Spread;

static bool swallows_nan(const Node *node) {
    return !is_float(node->type.dtype) || node->op == OP_POW || node->op == OP_HYPOT;
}

static bool reach(Copier *copier, const Node *node, Spread *spread) {
    if (!copier->live[node->id] || map_get(&spread->is_reached, node)) return false;
    const Speculator *speculator = copier->state;
    bool is_reached = has_trait(node->op, TRAIT_MASKED) &&
                      cheapest_product(&speculator->selections, node) != node->op;
    if (is_reached && (node->type.rank == 0 || !speculator->planner.target->vector_bytes)) {
        spread->products++;
        spread->multiplications += element_count(node->type);
    }
    for (int i = 0; i < node->operand_count; i++)
        is_reached = is_reached || map_get(&spread->is_reached, node->operands[i]);
    if (!is_reached) return false;
    spread->can_vanish |= swallows_nan(node);
    map_put(copier->b->cx, &spread->is_reached, node, node);
    return true;
}

static void spread_through(Copier *copier, const Region *region, Spread *spread) {
    for (bool grew = true; grew;) {
        FOR_EACH(node, region->nodes) {
            for (int i = 0; i < region_count(node); i++)
                spread_through(copier, node->regions[i], spread);
            reach(copier, node, spread);
        }
        grew = false;
        FOR_EACH(carry, region->carries) grew |= reach(copier, carry, spread);
    }
}

static int64_t count_own_products(const Region *region) {
    int64_t count = 0;
    FOR_EACH(node, region->nodes) {
        count += has_trait(node->op, TRAIT_MASKED);
        for (int i = 0; node->op == OP_BRANCH && i < 2; i++)
            count += count_own_products(node->regions[i]);
    }
    return count;
}

/* The exits to search for a NaN; none if the loop is better left as it is. */
static Nodes find_suspects(Copier *copier, const Node *loop, bool is_batched) {
    const Speculator *speculator = copier->state;
    const Region *body = loop->regions[0];
    Nodes suspects = {0};
    if (body->condition) return suspects;
    if (!is_batched && !body->loop.is_basis && count_own_products(body) < FEWEST_MASKED_PRODUCTS)
        return suspects;
    Spread spread = {0};
    spread_through(copier, body, &spread);
    if (spread.can_vanish || spread.products < FEWEST_MASKED_PRODUCTS) return suspects;
    int64_t searched = 0;
    Nodes exits = exits_of(&speculator->planner.exits, loop);
    FOR_EACH(exit, exits) {
        if (!map_get(&spread.is_reached, exit->operands[1])) continue;
        if (exit->op == OP_STACK && body->loop.is_dynamic) return (Nodes){0};
        PUSH(copier->b->cx, suspects, exit);
        searched += element_count(exit->type);
    }
    return searched / body->loop.trips <= spread.multiplications ? suspects : (Nodes){0};
}

static Nodes copy_with_exits(Copier *copier, Node *loop, Nodes exits) {
    set_copy(copier, loop, copy_node(copier, loop));
    Nodes copies = {0};
    FOR_EACH(exit, exits) PUSH(copier->b->cx, copies, copy_node(copier, exit));
    return copies;
}

static Node *holds_nan(Builder *b, Nodes values) {
    Node *total = build_full(b, scalar_type(F32), 0);
    FOR_EACH(value, values) {
        if (value->type.dtype == F64) total = build_convert(b, total, F64);
        Node *sum = build_convert(b, build_reduce(b, OP_SUM, value, ~0U), total->type.dtype);
        total = build_binary(b, OP_ADD, total, sum);
    }
    Node *found = build_binary(b, OP_NOT_EQUAL, total, total);
    found->name = "met_nan";
    return found;
}

static void speculate(Copier *copier, Node *loop, Nodes suspects) {
    Speculator *speculator = copier->state;
    Builder *b = copier->b;
    Nodes exits = exits_of(&speculator->planner.exits, loop);
    speculator->place = IN_PLAIN_LOOP;
    Nodes copies = copy_with_exits(copier, loop, exits);
    FOR_EACH_INDEXED(exit_index, exit, exits) set_copy(copier, exit, copies.items[exit_index]);
    Nodes plain = {0};
    FOR_EACH(exit, suspects) PUSH(b->cx, plain, copy_of(copier, exit));
    Node *met_nan = holds_nan(b, plain);

    speculator->place = IN_MASKED_LOOP;
    Region *again = begin_arm(b);
    Nodes masked = copy_with_exits(copier, loop, suspects);
    /* It seldom runs, so it is not worth batching. */
    copy_of(copier, loop)->regions[0]->loop.keeps_order = true;
    end_arm(b);
    Region *otherwise = begin_arm(b);
    end_arm(b);
    Node *branch = build_branch(b, met_nan, again, otherwise);
    FOR_EACH_INDEXED(exit_index, exit, suspects)
        set_copy(copier, exit,
                 build_merge(b, branch, masked.items[exit_index], plain.items[exit_index]));
    speculator->place = OUTSIDE;
}

/* A loop that will be batched is run again whole or not at all: its trips cannot branch apart. */
static Node *rewrite_loop(Copier *copier, Node *loop) {
    Speculator *speculator = copier->state;
    Context *scratch = open_scratch(copier->b->cx);
    bool is_batched = plan_batch(scratch, &speculator->planner, loop).width;
    close_scratch(scratch);
    Nodes suspects = find_suspects(copier, loop, is_batched);
    if (suspects.count) {
        speculate(copier, loop, suspects);
        return NULL;
    }
    speculator->place = is_batched ? IN_MASKED_LOOP : OUTSIDE;
    Node *copy = copy_node(copier, loop);
    speculator->place = OUTSIDE;
    return copy;
}

static Node *rewrite_node(Copier *copier, Node *node) {
    const Speculator *speculator = copier->state;
    if (speculator->place == IN_PLAIN_LOOP && has_trait(node->op, TRAIT_MASKED))
        return copy_cheapest_product(copier, &speculator->selections, node);
    if (speculator->place != OUTSIDE) return copy_node(copier, node);
    if (is_exit(node->op) && !map_get(&copier->copies, node->operands[0]))
        return copy_of(copier, node);
    return node->op == OP_LOOP ? rewrite_loop(copier, node) : copy_node(copier, node);
}

Graph *speculate_on_masks(Context *cx, Graph *graph, const Target *target) {
    if (!holds_trait(graph->root, TRAIT_MASKED)) return graph;
    Speculator speculator = {
        new_batch_planner(cx, graph, target), {.only_selections = true}, OUTSIDE};
    find_masks(cx, graph, &speculator.selections);
    return copy_graph(cx, graph, rewrite_node, &speculator);
}
