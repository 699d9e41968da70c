/* Forward mode runs a loop again beside its tangents, so a model that wants both a value and a
 * `jvp` has two loops from one starting state. This makes one loop of them, in which the carries
 * that stay equal on every trip are one carry, and value numbering shares the rest.
 * Likewise a loop over a batch takes in the loop that sums its gradients: each item is then
 * computed once, and nothing is stacked for it. */
#include "opt/passes.h"

enum { FURTHEST_TWIN = 4096 }; /* in nodes, which keeps the search linear */

/* One pair is in hand at a time, and the loops inside it are left as they are. */
typedef struct {
    Node *first, *second;
    Nodes waiting; /* the nodes between the two that need the first */
    Map is_waiting;
    Map checked_indices; /* the first's, in the new graph, by the index */
} LoopMerger;

/* Whether a node of the second loop reads only what the same trip of the first stacked. */
static bool reads_own_row(const LoopMerger *merger, const Node *node) {
    if (node->op != OP_TAKE || node->operands[0]->op != OP_STACK ||
        node->operands[0]->operands[0] != merger->first)
        return false;
    const AxisMap *rows = &node->map[0];
    for (int j = 0; j < node->type.rank; j++)
        if (rows->steps[j]) return false;
    return !rows->offset && rows->index_operand &&
           node->operands[rows->index_operand] == merger->second->regions[0]->counter;
}

static bool must_wait(const LoopMerger *merger, const Node *node) {
    for (int i = reads_own_row(merger, node); i < node->operand_count; i++)
        if (map_get(&merger->is_waiting, node->operands[i])) return true;
    for (int i = 0; i < region_count(node); i++) {
        FOR_EACH(carry, node->regions[i]->carries)
            if (must_wait(merger, carry)) return true;
        FOR_EACH(inner, node->regions[i]->nodes)
            if (must_wait(merger, inner)) return true;
    }
    return false;
}

static bool changes(const Copier *copier, const Node *carry) {
    return copier->live[carry->id] && carry->operands[1] != carry;
}

static bool start_alike(const Copier *copier, const Region *a, const Region *b) {
    if (a->loop.trips != b->loop.trips || a->loop.count != b->loop.count || a->loop.is_basis ||
        a->condition || b->condition)
        return false;
    bool is_of_one_place =
        a->owner->at.source == b->owner->at.source && a->owner->at.begin == b->owner->at.begin;
    if (b->loop.sums_gradients && is_of_one_place) return true;
    if (a->loop.reversed != b->loop.reversed || !b->loop.is_replay) return false;
    if (!b->carries.count) return is_of_one_place;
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
        if (!copier->live[node->id] || !must_wait(&merger, node)) continue;
        if (is_exit(node->op) && !map_get(&merger.is_waiting, node->operands[0])) return false;
        map_put(cx, &merger.is_waiting, node, node);
        PUSH(cx, merger.waiting, node);
    }
    if (must_wait(&merger, merger.second)) return false;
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
    body->loop.sums_gradients &= second->loop.sums_gradients;
    body->loop.is_adjoint &= second->loop.is_adjoint;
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

static Node *copy_own_row(Copier *copier, const Node *take) {
    View view = view_of(take), row = view;
    const Node *stack = take->operands[0];
    for (int axis = 1; axis < stack->type.rank; axis++) {
        row.axes[axis - 1] = view.axes[axis];
        if (view.axes[axis].index)
            row.axes[axis - 1].index = copy_of(copier, view.axes[axis].index);
    }
    return build_take(copier->b, copy_of(copier, stack->operands[1]), &row);
}

/* The second loop clamps an index that the first checks. They must become one, or else nothing
 * that is computed from them would. */
static Node *check_in_place_of(Copier *copier, const LoopMerger *merger, const Node *clamped) {
    if (clamped->op != OP_MAXIMUM || !is_uniformly(clamped->operands[1], 0)) return NULL;
    const Node *capped = clamped->operands[0];
    if (capped->op != OP_MINIMUM) return NULL;
    Node *check = map_get(&merger->checked_indices, copy_of(copier, capped->operands[0]));
    bool is_same = check && region_contains(check->region, copier->b->region) &&
                   is_uniformly(capped->operands[1], (double)(check->check->limit - 1));
    return is_same ? check : NULL;
}

static Node *copy_within_pair(Copier *copier, LoopMerger *merger, Node *node) {
    if (reads_own_row(merger, node)) return copy_own_row(copier, node);
    Node *copy = check_in_place_of(copier, merger, node);
    if (!copy) copy = copy_node(copier, node);
    if (copy && copy->op == OP_CHECKED_INDEX)
        map_put(copier->b->cx, &merger->checked_indices, copy->operands[0], copy);
    return copy;
}

static Node *merge_node(Copier *copier, Node *node) {
    LoopMerger *merger = copier->state;
    if (node == merger->second) return merge_pair(copier, merger);
    if (map_get(&merger->is_waiting, node)) return NULL;
    if (merger->first) return copy_within_pair(copier, merger, node);
    return node->op == OP_LOOP && plan_merger(copier, node) ? NULL : copy_node(copier, node);
}

static bool repeats_a_loop(const Node *node) {
    return node->op == OP_LOOP &&
           (node->regions[0]->loop.is_replay || node->regions[0]->loop.sums_gradients);
}

Graph *merge_loops(Context *cx, Graph *graph) {
    if (!holds_node(graph->root, repeats_a_loop)) return graph;
    return copy_graph(cx, graph, merge_node, &(LoopMerger){0});
}
