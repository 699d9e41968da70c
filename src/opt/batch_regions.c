/* The batched form of branches and inner loops. Both arms of a branch run, each under a mask of its
 * trips, and an inner loop runs until the last trip has left it. */
#include "opt/batch_ops.h"

Nodes live_carries(const Batcher *batcher, const Region *body) {
    Nodes carries = {0};
    FOR_EACH(carry, body->carries)
        if (batcher->copier->live[carry->id]) PUSH(batcher->copier->b->cx, carries, carry);
    return carries;
}

static Node *accumulator_in(const Batcher *batcher, const Node *old) {
    return map_get(&batcher->plan.accumulators, old);
}

static Node *total_in(const Batcher *batcher, const Node *old) {
    return map_get(&batcher->totals, accumulator_in(batcher, old));
}

static void set_total(Batcher *batcher, const Node *old, Node *total) {
    map_put(batcher->copier->b->cx, &batcher->totals, accumulator_in(batcher, old), total);
}

static Node *any_trip(Builder *b, Node *mask) {
    Node *any = build_reduce(b, OP_MAX, mask, 1);
    if (!any->name) any->name = "any_trip";
    return any;
}

/* What the arm gives to each merge. A guarded one runs only if some trip takes it. */
static Nodes batch_arm(Batcher *batcher, const Node *branch, int arm, Node *takes) {
    Builder *b = batcher->copier->b;
    Nodes merges = exits_of(&batcher->planner->exits, branch);
    Node *outer_mask = batcher->mask;
    batcher->mask = both_masks(b, outer_mask, takes);
    Node *guard = NULL;
    if (map_get(&batcher->plan.guarded, branch->regions[arm])) guard = any_trip(b, batcher->mask);
    Nodes before = {0};
    FOR_EACH(merge, merges)
        PUSH(b->cx, before, accumulator_in(batcher, merge) ? total_in(batcher, merge) : NULL);
    Region *taken = guard ? begin_arm(b) : NULL;
    batch_region(batcher, branch->regions[arm]);
    batcher->mask = outer_mask;
    Nodes values = {0};
    FOR_EACH(merge, merges)
        PUSH(b->cx, values,
             accumulator_in(batcher, merge) ? total_in(batcher, merge)
                                            : batched(batcher, merge->operands[1 + arm]));
    if (!guard) return values;
    end_arm(b);
    Region *skipped = begin_arm(b);
    end_arm(b);
    b->at = branch->at;
    Node *guarding = build_branch(b, guard, taken, skipped);
    FOR_EACH_INDEXED(i, value, values) {
        if (value->region != taken) continue;
        Node *otherwise = before.items[i] ? before.items[i] : build_full(b, value->type, 0);
        values.items[i] = build_merge(b, guarding, value, otherwise);
        if (before.items[i]) set_total(batcher, merges.items[i], values.items[i]);
    }
    return values;
}

static void batch_branch(Batcher *batcher, const Node *branch) {
    Builder *b = batcher->copier->b;
    Node *condition = batched(batcher, branch->operands[0]);
    Nodes if_true = batch_arm(batcher, branch, 0, condition);
    Nodes if_false = batch_arm(batcher, branch, 1, build_unary(b, OP_NOT, condition));
    Nodes merges = exits_of(&batcher->planner->exits, branch);
    FOR_EACH_INDEXED(i, merge, merges) {
        b->at = merge->at;
        if (!accumulator_in(batcher, merge))
            set_copy(batcher->copier, merge,
                     select_trips(b, condition, ITEM(b->cx, if_true, i), ITEM(b->cx, if_false, i)));
    }
}

/* An inner loop that some trips leave before others. It runs while any of them is left. */
typedef struct {
    Node *counts;  /* or NULL */
    Node *running; /* a carry of the mask, if there is a condition */
    Node *any, *trips;
} Divergence;

/* Those among `mask` that run the inner trip `next`, where the condition is `holds`. */
static Node *still_running(Batcher *batcher, Node *counts, Node *mask, Node *holds, Node *next) {
    Builder *b = batcher->copier->b;
    if (counts) mask = both_masks(b, mask, build_binary(b, OP_LESS, next, counts));
    return both_masks(b, mask, batched(batcher, holds));
}

static Node *condition_at(const Region *inner, int operand) {
    return inner->condition->region == inner ? inner->condition->operands[operand]
                                             : inner->condition;
}

static Region *begin_inner_loop(Batcher *batcher, const Region *old, Divergence *divergence) {
    Builder *b = batcher->copier->b;
    if (!diverges(&batcher->plan, old)) return begin_loop_like(batcher->copier, old);
    LoopSpec spec = old->loop;
    Node *zero = build_index(b, 0);
    if (spec.count) {
        divergence->counts = select_trips(b, batcher->mask, batched(batcher, spec.count), zero);
        spec.count = build_reduce(b, OP_MAX, divergence->counts, 1);
    }
    Node *starts = NULL;
    if (old->condition)
        starts =
            still_running(batcher, divergence->counts, batcher->mask, condition_at(old, 0), zero);
    Node *any = starts ? any_trip(b, starts) : NULL;
    Region *body = begin_loop(b, spec);
    set_copy(batcher->copier, old->counter, body->counter);
    if (starts) {
        batcher->mask = divergence->running = build_carry(b, body, starts);
        divergence->running->name = "running";
        divergence->any = build_carry(b, body, any);
        divergence->trips = build_carry(b, body, build_full(b, with_dtype(starts->type, I32), 0));
    } else {
        batcher->mask = build_binary(b, OP_LESS, body->counter, divergence->counts);
    }
    return body;
}

static void end_divergence(Batcher *batcher, const Region *old, Divergence divergence) {
    Builder *b = batcher->copier->b;
    Node *next = build_with_number(b, OP_ADD, b->region->counter, 1);
    Node *running =
        still_running(batcher, divergence.counts, divergence.running, condition_at(old, 1), next);
    set_next(b, divergence.running, running);
    set_next(b, divergence.any, any_trip(b, running));
    set_next(b, divergence.trips,
             build_binary(b, OP_ADD, divergence.trips, build_convert(b, divergence.running, I32)));
    set_condition(b, b->region, divergence.any);
}

static Node *swap_first_axes(Builder *b, Node *x) {
    int order[MAX_RANK] = {1, 0};
    for (int axis = 2; axis < x->type.rank; axis++) order[axis] = axis;
    return build_transpose(b, x, order);
}

static void batch_inner_loop(Batcher *batcher, const Node *old_loop) {
    Copier *copier = batcher->copier;
    Builder *b = copier->b;
    const Region *old = old_loop->regions[0];
    Nodes carries = live_carries(batcher, old);
    Node *outer_mask = batcher->mask;
    Nodes initials = {0};
    FOR_EACH(carry, carries)
        PUSH(b->cx, initials,
             accumulator_in(batcher, carry) ? total_in(batcher, carry)
                                            : batched(batcher, carry->operands[0]));
    Divergence divergence = {0};
    Region *body = begin_inner_loop(batcher, old, &divergence);
    FOR_EACH_INDEXED(i, carry, carries) {
        set_copy(copier, carry, build_carry(b, body, initials.items[i]));
        if (accumulator_in(batcher, carry)) set_total(batcher, carry, copy_of(copier, carry));
    }
    batch_region(batcher, old);
    Node *moving = diverges(&batcher->plan, old) ? batcher->mask : NULL;
    FOR_EACH(carry, carries) {
        Node *copy = copy_of(copier, carry);
        set_next(b, copy,
                 accumulator_in(batcher, carry)
                     ? total_in(batcher, carry)
                     : select_trips(b, moving, batched(batcher, carry->operands[1]), copy));
    }
    if (divergence.running) end_divergence(batcher, old, divergence);
    Nodes exits = exits_of(&batcher->planner->exits, old_loop);
    Nodes items = {0};
    FOR_EACH(exit, exits)
        PUSH(b->cx, items, exit->op == OP_STACK ? batched(batcher, exit->operands[1]) : NULL);
    b->at = old_loop->at;
    Node *loop = end_loop(b);
    batcher->mask = outer_mask;
    FOR_EACH_INDEXED(i, exit, exits) {
        Node *value = exit->op == OP_STACK   ? build_stack(b, loop, items.items[i])
                      : exit->op == OP_FINAL ? build_final(b, copy_of(copier, exit->operands[1]))
                                             : build_final(b, divergence.trips);
        if (!value->name) value->name = exit->name;
        if (accumulator_in(batcher, exit))
            set_total(batcher, exit, value);
        else
            set_copy(copier, exit, exit->op == OP_STACK ? swap_first_axes(b, value) : value);
    }
}

void batch_region(Batcher *batcher, const Region *region) {
    Copier *copier = batcher->copier;
    FOR_EACH(node, region->nodes) {
        if (!copier->live[node->id] || is_exit(node->op)) continue; /* made with its owner */
        copier->b->at = node->at;
        if (node->op == OP_LOOP)
            batch_inner_loop(batcher, node);
        else if (node->op == OP_BRANCH)
            batch_branch(batcher, node);
        else if (accumulator_in(batcher, node))
            accumulate(batcher, node);
        else
            set_copy(copier, node, batch_node(batcher, node));
    }
}
