/* Batches a loop whose trips are independent but for sums, as vmap does: each value of the body
 * gains a leading axis over the trips. Scalar code then runs in vectors, and a product with an
 * invariant matrix becomes one contraction. */
#include "opt/passes.h"

#include <stdlib.h>

enum { FEWEST_TRIPS = 4, MOST_ELEMENTS_IN_A_BATCH = 1 << 20, MOST_NODES = 1500 };

/* A strip is short, so that it stays in the nearest cache and leaves few trips over. */
enum { STRIP_TRIPS = 64, MOST_ELEMENTS_IN_A_STRIP = 1 << 16, DEEPEST_STEPPED_INDEX = 4 };

typedef struct {
    Copier *copier;
    Map exits;
    int *uses;
    const Region *body;
    int64_t trips; /* that run at once */
    Node *first;   /* of a strip: its first counter */
    Map sums;      /* the carries, and the nodes that add to them on the way to their next values */
} Batcher;

/* The operand of `node` that holds the running sum, if it only adds something to that. */
static int running_operand(const Batcher *batcher, const Node *node) {
    int found = -1;
    for (int i = 0; i < node->operand_count; i++) {
        if (!map_get(&batcher->sums, node->operands[i])) continue;
        bool adds =
            node->op == OP_ADD || (i == 0 && (node->op == OP_SUB || node->op == OP_PUT_ADD));
        if (!adds || found >= 0) return node->operand_count;
        found = i;
    }
    return found;
}

static bool fits_in_a_batch(const Batcher *batcher, Type type) {
    int64_t most =
        batcher->body->loop.is_dynamic ? MOST_ELEMENTS_IN_A_STRIP : MOST_ELEMENTS_IN_A_BATCH;
    return type.rank < MAX_RANK / 2 && element_count(type) <= most / batcher->trips;
}

static bool can_batch(Batcher *batcher, const Node *loop) {
    Context *cx = batcher->copier->b->cx;
    const bool *live = batcher->copier->live;
    const Region *body = batcher->body = loop->regions[0];
    batcher->sums = (Map){0};
    batcher->first = NULL;
    batcher->trips = body->loop.is_dynamic ? STRIP_TRIPS : body->loop.trips;
    if (body->loop.is_dynamic &&
        (!body->loop.count || body->condition || body->loop.trips < 2 * STRIP_TRIPS))
        return false;
    if (body->loop.keeps_order || body->loop.trips < FEWEST_TRIPS || body->nodes.count > MOST_NODES)
        return false;
    FOR_EACH(carry, body->carries) map_put(cx, &batcher->sums, carry, carry);
    FOR_EACH(node, body->nodes) {
        if (!live[node->id]) continue;
        int running = running_operand(batcher, node);
        if (!has_trait(node->op, TRAIT_BATCHES)) return false;
        if (running == node->operand_count) return false;
        bool adds_parts = running >= 0 && node->op == OP_PUT_ADD;
        if (!fits_in_a_batch(batcher, adds_parts ? view_type(node) : node->type)) return false;
        if (running < 0) continue;
        if (batcher->uses[node->id] != 1) return false;
        map_put(cx, &batcher->sums, node, map_get(&batcher->sums, node->operands[running]));
    }
    FOR_EACH(carry, body->carries)
        if (live[carry->id] && map_get(&batcher->sums, carry->operands[1]) != carry) return false;
    FOR_EACH(exit, exits_of(&batcher->exits, loop))
        if (exit->op == OP_STACK &&
            (body->loop.is_dynamic || map_get(&batcher->sums, exit->operands[1])))
            return false;
    return true;
}

static bool varies(const Batcher *batcher, const Node *old) {
    return old->region == batcher->body;
}

static Type batched_type(const Batcher *batcher, Type type) {
    int64_t dims[MAX_RANK] = {batcher->trips};
    for (int axis = 0; axis < type.rank; axis++) dims[axis + 1] = type.dims[axis];
    return tensor_type(batcher->copier->b->cx, type.dtype, type.rank + 1, dims);
}

static Node *batched(Batcher *batcher, Node *old) {
    Node *copy = copy_of(batcher->copier, old);
    if (varies(batcher, old)) return copy;
    return build_spread(batcher->copier->b, copy, batched_type(batcher, old->type), 1);
}

/* In a strip, an index that moves by `*step` each trip: its value on the first. Otherwise NULL. */
static Node *stepped_index(Batcher *batcher, Node *old, int depth, int64_t *step) {
    *step = old == batcher->body->counter;
    if (!batcher->first || old->type.rank) return NULL;
    if (*step) return batcher->first;
    if (!varies(batcher, old)) return copy_of(batcher->copier, old);
    bool scales = old->op == OP_MUL && old->operands[1]->op == OP_CONSTANT;
    if (!depth || (old->op != OP_ADD && old->op != OP_SUB && !scales)) return NULL;
    int64_t steps[2];
    Node *operands[2];
    for (int i = 0; i < 2; i++)
        if (!(operands[i] = stepped_index(batcher, old->operands[i], depth - 1, &steps[i])))
            return NULL;
    *step = scales              ? steps[0] * constant_element(operands[1], 0).whole
            : old->op == OP_ADD ? steps[0] + steps[1]
                                : steps[0] - steps[1];
    return llabs(*step) > INT16_MAX ? NULL : build_like(batcher->copier->b, old, operands);
}

/* The view of every trip, into a tensor that has an axis over the trips if `per_trip`. */
static View batched_view(Batcher *batcher, const Node *old, bool per_trip) {
    Type space = batched_type(batcher, view_type(old));
    View view = {.rank = space.rank};
    for (int j = 0; j < space.rank; j++) view.dims[j] = space.dims[j];
    view.axes[0].steps[0] = per_trip;
    for (int axis = 0; axis < old->operands[0]->type.rank; axis++) {
        const AxisMap *map = &old->map[axis];
        view.axes[axis + per_trip].offset = map->offset;
        for (int j = 1; j < space.rank; j++)
            view.axes[axis + per_trip].steps[j] = map->steps[j - 1];
        if (!map->index_operand) continue;
        int64_t step = 0;
        Node *index =
            stepped_index(batcher, old->operands[map->index_operand], DEEPEST_STEPPED_INDEX, &step);
        if (index)
            view.axes[axis + per_trip].steps[0] = step;
        else
            index = batched(batcher, old->operands[map->index_operand]);
        if (index->type.rank == 1) index = build_spread(batcher->copier->b, index, space, ~1U);
        view.axes[axis + per_trip].index = index;
    }
    return view;
}

static Node *batch_contraction(Batcher *batcher, const Node *old) {
    uint8_t labels[3][MAX_RANK + 1] = {{0}};
    Node *factors[2];
    for (int k = 0; k < 2; k++) {
        factors[k] = batched(batcher, old->operands[k]);
        for (int axis = 0; axis < old->operands[k]->type.rank; axis++)
            labels[k][axis + 1] = old->labels->of[k][axis] + 1;
    }
    for (int j = 0; j <= old->type.rank; j++) labels[2][j] = (uint8_t)j;
    return build_contract(batcher->copier->b, factors[0], labels[0], factors[1], labels[1],
                          old->type.rank + 1, labels[2]);
}

static Node *batch_node(Batcher *batcher, Node *old) {
    Builder *b = batcher->copier->b;
    if (old->op == OP_CONTRACT) return batch_contraction(batcher, old);
    if (old->op == OP_TAKE) {
        View view = batched_view(batcher, old, varies(batcher, old->operands[0]));
        return build_take(b, copy_of(batcher->copier, old->operands[0]), &view);
    }
    Node **operands = NEW_ARRAY(b->cx, Node *, old->operand_count);
    for (int i = 0; i < old->operand_count; i++) operands[i] = batched(batcher, old->operands[i]);
    if (has_map(old->op)) {
        View view = batched_view(batcher, old, true);
        return build_put(b, old->op, operands[0], operands[1], &view);
    }
    Node like = *old;
    like.type = batched_type(batcher, old->type);
    if (is_reduction(old->op)) like.axes <<= 1;
    if (old->op == OP_CONCAT) like.axis++;
    return build_like(b, &like, operands);
}

/* The running sum after what all the trips add at this node. */
static Node *add_all_trips(Batcher *batcher, const Node *old) {
    Builder *b = batcher->copier->b;
    int running = running_operand(batcher, old);
    Node *sum = copy_of(batcher->copier, old->operands[running]);
    Node *terms = batched(batcher, old->operands[1 - running]);
    bool moves = false;
    for (int i = 2; i < old->operand_count; i++) moves |= varies(batcher, old->operands[i]);
    if (moves) {
        View view = batched_view(batcher, old, false);
        return build_put(b, OP_PUT_ADD, sum, terms, &view);
    }
    Node *operands[MAX_RANK + 2] = {sum, build_reduce(b, OP_SUM, terms, 1)};
    for (int i = 2; i < old->operand_count; i++)
        operands[i] = copy_of(batcher->copier, old->operands[i]);
    return build_like(b, old, operands);
}

static void batch_body(Batcher *batcher) {
    Copier *copier = batcher->copier;
    FOR_EACH(node, batcher->body->nodes) {
        if (!copier->live[node->id]) continue;
        copier->b->at = node->at;
        set_copy(copier, node,
                 map_get(&batcher->sums, node) ? add_all_trips(batcher, node)
                                               : batch_node(batcher, node));
    }
}

static void batch_loop(Batcher *batcher, const Node *loop) {
    Copier *copier = batcher->copier;
    const Region *body = batcher->body;
    set_copy(copier, body->counter, build_iota(copier->b, I32, body->loop.trips));
    FOR_EACH(carry, body->carries)
        if (copier->live[carry->id]) set_copy(copier, carry, copy_of(copier, carry->operands[0]));
    batch_body(batcher);
    FOR_EACH(exit, exits_of(&batcher->exits, loop)) {
        Node *inner = exit->operands[1];
        set_copy(copier, exit,
                 exit->op == OP_STACK ? batched(batcher, inner)
                                      : copy_of(copier, inner->operands[1]));
    }
}

/* Begins a loop whose carries go on from the copies that the old ones have now. */
static Node *begin_part(Batcher *batcher, int64_t most_trips, Node *count) {
    Copier *copier = batcher->copier;
    Region *part =
        begin_loop(copier->b, (LoopSpec){most_trips, .is_dynamic = true, .count = count});
    FOR_EACH(carry, batcher->body->carries)
        if (copier->live[carry->id])
            set_copy(copier, carry, build_carry(copier->b, part, copy_of(copier, carry)));
    return part->counter;
}

static void end_part(Batcher *batcher) {
    Copier *copier = batcher->copier;
    const Region *body = batcher->body;
    FOR_EACH(carry, body->carries)
        if (copier->live[carry->id])
            set_next(copier->b, copy_of(copier, carry), copy_of(copier, carry->operands[1]));
    copier->b->at = body->owner->at;
    end_loop(copier->b);
    FOR_EACH(carry, body->carries)
        if (copier->live[carry->id])
            set_copy(copier, carry, build_final(copier->b, copy_of(copier, carry)));
}

static void batch_in_strips(Batcher *batcher, const Node *loop) {
    Copier *copier = batcher->copier;
    Builder *b = copier->b;
    const Region *body = batcher->body;
    Node *count = copy_of(copier, body->loop.count);
    Node *strips = build_with_number(b, OP_FLOOR_DIV, count, STRIP_TRIPS);
    Node *done = build_with_number(b, OP_MUL, strips, STRIP_TRIPS);
    FOR_EACH(carry, body->carries)
        if (copier->live[carry->id]) set_copy(copier, carry, copy_of(copier, carry->operands[0]));

    Node *strip = begin_part(batcher, body->loop.trips / STRIP_TRIPS, strips);
    strip->name = "strip";
    batcher->first = build_with_number(b, OP_MUL, strip, STRIP_TRIPS);
    set_copy(copier, body->counter,
             build_binary(b, OP_ADD, batcher->first, build_iota(b, I32, STRIP_TRIPS)));
    batch_body(batcher);
    end_part(batcher);

    Node *rest = begin_part(batcher, STRIP_TRIPS - 1, build_binary(b, OP_SUB, count, done));
    set_copy(copier, body->counter, build_binary(b, OP_ADD, rest, done));
    copy_region(copier, body);
    end_part(batcher);
    FOR_EACH(exit, exits_of(&batcher->exits, loop))
        set_copy(copier, exit, copy_of(copier, exit->operands[1]));
}

static Node *rewrite_node(Copier *copier, Node *node) {
    Batcher *batcher = copier->state;
    batcher->copier = copier;
    if (is_exit(node->op) && map_get(&copier->copies, node)) return copy_of(copier, node);
    if (node->op != OP_LOOP || !can_batch(batcher, node)) return copy_node(copier, node);
    (batcher->body->loop.is_dynamic ? batch_in_strips : batch_loop)(batcher, node);
    return NULL;
}

Graph *batch_loops(Context *cx, const Graph *graph) {
    Batcher batcher = {.exits = find_exits(cx, graph), .uses = tally_uses(cx, graph)};
    return copy_graph(cx, graph, rewrite_node, &batcher);
}
