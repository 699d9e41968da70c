/* Forward mode runs a loop again beside its tangents, so a model that wants both a value and a
 * `jvp` has two loops from one starting state. This makes one loop of them, in which the carries
 * that stay equal on every trip are one carry, and value numbering shares the rest. */
#include "opt/passes.h"

enum { FURTHEST_TWIN = 4096 }; /* in nodes, which keeps the search linear */

/* One pair is in hand at a time, and the loops inside it are left as they are. */
typedef struct {
    Node *first, *second;
    Nodes waiting; /* the nodes between the two that need the first */
    Map is_waiting;
} LoopMerger;

static bool uses_any(const Node *node, const Map *nodes) {
    for (int i = 0; i < node->operand_count; i++)
        if (map_get(nodes, node->operands[i])) return true;
    for (int i = 0; i < region_count(node); i++) {
        FOR_EACH(carry, node->regions[i]->carries)
            if (uses_any(carry, nodes)) return true;
        FOR_EACH(inner, node->regions[i]->nodes)
            if (uses_any(inner, nodes)) return true;
    }
    return false;
}

static bool changes(const Copier *copier, const Node *carry) {
    return copier->live[carry->id] && carry->operands[1] != carry;
}

static bool start_alike(const Copier *copier, const Region *a, const Region *b) {
    if (a->loop.trips != b->loop.trips || a->loop.reversed != b->loop.reversed ||
        a->loop.count != b->loop.count || a->loop.is_basis || !b->loop.is_replay || a->condition ||
        b->condition)
        return false;
    FOR_EACH(p, a->carries)
        FOR_EACH(q, b->carries)
            if (changes(copier, p) && changes(copier, q) && p->operands[0] == q->operands[0])
                return true;
    return false;
}

static int place_after(const Node *node) {
    Nodes nodes = node->region->nodes;
    int place = 0;
    for (int high = nodes.count; place < high;) {
        int middle = place + (high - place) / 2;
        if (nodes.items[middle]->id <= node->id)
            place = middle + 1;
        else
            high = middle;
    }
    return place;
}

/* The first later loop that starts as `first` does; or NULL. */
static Node *find_twin(const Copier *copier, const Node *first) {
    Nodes nodes = first->region->nodes;
    for (int place = place_after(first), end = place + FURTHEST_TWIN;
         place < nodes.count && place < end; place++) {
        Node *node = nodes.items[place];
        if (node->op == OP_LOOP && copier->live[node->id] &&
            start_alike(copier, first->regions[0], node->regions[0]))
            return node;
    }
    return NULL;
}

static bool plan_merger(Copier *copier, Node *first) {
    Context *cx = copier->b->cx;
    LoopMerger merger = {first, find_twin(copier, first), .waiting = {0}};
    if (!merger.second) return false;
    map_put(cx, &merger.is_waiting, first, first);
    Node *const *between = first->region->nodes.items + place_after(first);
    for (; *between != merger.second; between++) {
        Node *node = *between;
        if (!copier->live[node->id] || !uses_any(node, &merger.is_waiting)) continue;
        if (is_exit(node->op) && !map_get(&merger.is_waiting, node->operands[0])) return false;
        map_put(cx, &merger.is_waiting, node, node);
        PUSH(cx, merger.waiting, node);
    }
    if (uses_any(merger.second, &merger.is_waiting)) return false;
    *(LoopMerger *)copier->state = merger;
    return true;
}

/* For each carry of `second`, the carry of `first` that starts from the same value; or NULL. */
static Node **pair_carries(const Copier *copier, const Region *first, const Region *second) {
    Context *cx = copier->b->cx;
    Node **partners = NEW_ARRAY(cx, Node *, second->carries.count);
    Map is_taken = {0};
    FOR_EACH_INDEXED(i, carry, second->carries) {
        FOR_EACH(other, first->carries) {
            if (partners[i] || !changes(copier, carry) || !changes(copier, other) ||
                other->operands[0] != carry->operands[0] || map_get(&is_taken, other))
                continue;
            map_put(cx, &is_taken, partners[i] = other, other);
        }
    }
    return partners;
}

/* Assumes that partners stay equal, and parts those that do not. True if none had to part. */
static bool try_merging(Copier *copier, const Region *first, const Region *second,
                        Node **partners) {
    Builder *b = copier->b;
    Region *body = begin_loop_like(copier, first);
    copy_loop_body(copier, first);
    set_copy(copier, second->counter, body->counter);
    FOR_EACH_INDEXED(i, carry, second->carries) {
        if (!copier->live[carry->id]) continue;
        Node *initial = copy_of(copier, carry->operands[0]);
        set_copy(copier, carry,
                 partners[i]              ? copy_of(copier, partners[i])
                 : changes(copier, carry) ? build_carry(b, body, initial)
                                          : initial);
    }
    copy_region(copier, second);
    bool holds = true;
    FOR_EACH_INDEXED(i, carry, second->carries) {
        if (!changes(copier, carry)) continue;
        Node *next = copy_of(copier, carry->operands[1]);
        if (!partners[i]) {
            set_next(b, copy_of(copier, carry), next);
        } else if (next != copy_of(copier, partners[i]->operands[1])) {
            partners[i] = NULL;
            holds = false;
        }
    }
    if (!holds) abandon_regions(b, body->parent);
    return holds;
}

static Node *merge_pair(Copier *copier, LoopMerger *merger) {
    const Region *first = merger->first->regions[0];
    const Region *second = merger->second->regions[0];
    Node **partners = pair_carries(copier, first, second);
    while (!try_merging(copier, first, second, partners)) continue;
    Node *loop = end_loop_like(copier, first);
    set_copy(copier, merger->first, loop);
    FOR_EACH(node, merger->waiting) {
        copier->b->at = node->at;
        set_copy(copier, node, copy_node(copier, node));
    }
    *merger = (LoopMerger){0};
    return loop;
}

static Node *merge_node(Copier *copier, Node *node) {
    LoopMerger *merger = copier->state;
    if (node == merger->second) return merge_pair(copier, merger);
    if (map_get(&merger->is_waiting, node)) return NULL;
    bool may_merge = node->op == OP_LOOP && !merger->first && node->regions[0]->carries.count;
    return may_merge && plan_merger(copier, node) ? NULL : copy_node(copier, node);
}

static bool holds_replay(const Region *region) {
    FOR_EACH(node, region->nodes)
        for (int i = 0; i < region_count(node); i++)
            if (holds_replay(node->regions[i])) return true;
    return region->loop.is_replay;
}

Graph *merge_loops(Context *cx, Graph *graph) {
    if (!holds_replay(graph->root)) return graph;
    return copy_graph(cx, graph, merge_node, &(LoopMerger){0});
}
