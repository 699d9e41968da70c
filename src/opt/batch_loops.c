/* Batches a loop whose trips are independent, as vmap does, all at once or a strip at a time.
 * Scalar code then runs in vectors, with a trip in each lane, and a product with an invariant
 * matrix becomes one contraction. batch_plan.c chooses the loops, and batch_regions.c and
 * batch_ops.c make their bodies. */
#include "opt/batch_ops.h"

/* Runs the trips from `first` on, and returns the carries' values after them. */
static Nodes batch_trips(Batcher *batcher, Node *first, Nodes before) {
    Builder *b = batcher->copier->b;
    const Region *body = batcher->plan.body;
    Nodes carries = live_carries(batcher, body);
    batcher->first = first;
    set_copy(batcher->copier, body->counter,
             build_binary(b, OP_ADD, first, build_iota(b, I32, batcher->plan.width)));
    FOR_EACH_INDEXED(i, carry, carries) begin_accumulating(batcher, carry, ITEM(b->cx, before, i));
    batch_region(batcher, body);
    b->at = body->owner->at;
    Nodes after = {0};
    FOR_EACH_INDEXED(i, carry, carries)
        PUSH(b->cx, after, end_accumulating(batcher, carry, ITEM(b->cx, before, i)));
    return after;
}

static void set_carries(Batcher *batcher, Nodes values) {
    Nodes carries = live_carries(batcher, batcher->plan.body);
    FOR_EACH_INDEXED(i, carry, carries)
        set_copy(batcher->copier, carry, ITEM(batcher->copier->b->cx, values, i));
}

static Nodes begin_carries(Batcher *batcher, Region *body, Nodes initials) {
    Builder *b = batcher->copier->b;
    Nodes carries = {0};
    FOR_EACH(initial, initials) PUSH(b->cx, carries, build_carry(b, body, initial));
    set_carries(batcher, carries);
    return carries;
}

/* Ends the loop, and replaces each carry by its last value. */
static Node *end_carries(Batcher *batcher, Nodes carries, Nodes nexts) {
    Builder *b = batcher->copier->b;
    FOR_EACH_INDEXED(i, carry, carries) set_next(b, carry, ITEM(b->cx, nexts, i));
    b->at = batcher->plan.body->owner->at;
    Node *loop = end_loop(b);
    FOR_EACH_INDEXED(i, carry, carries) carries.items[i] = build_final(b, carry);
    return loop;
}

static Nodes stacked_items(Batcher *batcher) {
    Nodes items = {0};
    FOR_EACH(exit, exits_of(&batcher->planner->exits, batcher->plan.body->owner))
        PUSH(batcher->copier->b->cx, items,
             exit->op == OP_STACK ? batched(batcher, exit->operands[1]) : NULL);
    return items;
}

/* Where a part of the loop begins, and what it leaves. */
typedef struct {
    Node *first; /* counter */
    Nodes carries;
    Nodes stacks; /* NULL for each exit that is none; empty until some part has made them */
} BatchProgress;

/* Carries, by which the strips add their rows to those that an earlier part stacked. */
static Nodes continue_stacks(Batcher *batcher, Nodes stacks) {
    Builder *b = batcher->copier->b;
    Nodes items = stacked_items(batcher);
    FOR_EACH_INDEXED(i, item, items) {
        if (!item) continue;
        Node *carry = items.items[i] = build_carry(b, b->region, stacks.items[i]);
        View rows = whole_view(item->type);
        rows.axes[0].index = batcher->first;
        set_next(b, carry, build_put(b, OP_PUT, carry, item, &rows));
    }
    return items;
}

static void batch_in_strips(Batcher *batcher, LoopSpec spec, BatchProgress *progress) {
    Builder *b = batcher->copier->b;
    double width = (double)batcher->plan.width;
    Nodes old_carries = live_carries(batcher, batcher->plan.body);
    Nodes starts = {0};
    FOR_EACH_INDEXED(i, carry, old_carries)
        PUSH(b->cx, starts, before_strips(batcher, carry, ITEM(b->cx, progress->carries, i)));
    Region *body = begin_loop(b, spec);
    body->counter->name = "strip";
    Nodes carries = begin_carries(batcher, body, starts);
    Node *first = build_binary(b, OP_ADD, build_with_number(b, OP_MUL, body->counter, width),
                               progress->first);
    if (spec.rows % batcher->plan.width) {
        Node *due = first;
        first = build_with_number(b, OP_MINIMUM, due, (double)spec.rows - width);
        batcher->fresh = build_binary(b, OP_LESS_EQUAL, build_binary(b, OP_SUB, due, first),
                                      build_iota(b, I32, batcher->plan.width));
    }
    Nodes nexts = batch_trips(batcher, first, carries);
    bool continues = progress->stacks.count;
    Nodes items = continues ? continue_stacks(batcher, progress->stacks) : stacked_items(batcher);
    Node *loop = end_carries(batcher, carries, nexts);
    FOR_EACH_INDEXED(i, item, items)
        if (item) items.items[i] = continues ? build_final(b, item) : build_stack(b, loop, item);
    progress->stacks = items;
    FOR_EACH_INDEXED(i, carry, old_carries)
        ITEM(b->cx, progress->carries, i) =
            after_strips(batcher, carry, ITEM(b->cx, progress->carries, i), carries.items[i]);
}

static void run_one_by_one(Batcher *batcher, LoopSpec spec, BatchProgress *progress) {
    Copier *copier = batcher->copier;
    Builder *b = copier->b;
    const Region *old = batcher->plan.body;
    Region *body = begin_loop(b, spec);
    progress->carries = begin_carries(batcher, body, progress->carries);
    set_copy(copier, old->counter, build_binary(b, OP_ADD, body->counter, progress->first));
    Rewrite *rewrite = copier->rewrite;
    copier->rewrite = NULL;
    copy_region(copier, old);
    copier->rewrite = rewrite;
    Nodes nexts = {0};
    FOR_EACH(carry, live_carries(batcher, old))
        PUSH(b->cx, nexts, copy_of(copier, carry->operands[1]));
    Node *loop = end_carries(batcher, progress->carries, nexts);
    progress->stacks = (Nodes){0};
    FOR_EACH(exit, exits_of(&batcher->planner->exits, old->owner))
        PUSH(b->cx, progress->stacks,
             exit->op == OP_STACK ? build_stack(b, loop, copy_of(copier, exit->operands[1]))
                                  : NULL);
}

/* Whole strips, and a loop over the trips that are left. That comes last, so that strips stay
 * aligned; but first if it has stacks to begin, whose other rows it leaves unspecified. */
static void batch_dynamic_loop(Batcher *batcher, BatchProgress *progress) {
    Builder *b = batcher->copier->b;
    const Region *old = batcher->plan.body;
    int64_t width = batcher->plan.width;
    Node *count = copy_of(batcher->copier, old->loop.count);
    LoopSpec strips = {old->loop.trips / width, .is_dynamic = true,
                       .count = build_with_number(b, OP_FLOOR_DIV, count, (double)width)};
    Node *in_strips = build_with_number(b, OP_MUL, strips.count, (double)width);
    LoopSpec rest = {width - 1, .is_dynamic = true,
                     .count = build_binary(b, OP_SUB, count, in_strips)};
    if (batcher->plan.has_stacks) {
        rest.trips = old->loop.trips;
        run_one_by_one(batcher, rest, progress);
        progress->first = rest.count;
        batch_in_strips(batcher, strips, progress);
    } else {
        batch_in_strips(batcher, strips, progress);
        progress->first = in_strips;
        run_one_by_one(batcher, rest, progress);
    }
}

/* A copy of the body for each strip, in which what is zero in all its directions folds. */
static void unroll_strips(Batcher *batcher, BatchProgress *progress) {
    Builder *b = batcher->copier->b;
    int64_t trips = batcher->plan.body->loop.trips;
    int strips = (int)strip_count(&batcher->plan);
    Nodes items[MOST_UNROLLED_STRIPS] = {{0}};
    bool dropped_zero_signs = b->drops_zero_signs;
    b->drops_zero_signs = true;
    for (int strip = 0; strip < strips; strip++) {
        int64_t first = trips * strip / strips;
        batcher->plan.width = trips * (strip + 1) / strips - first;
        progress->carries = batch_trips(batcher, build_index(b, first), progress->carries);
        items[strip] = stacked_items(batcher);
    }
    b->drops_zero_signs = dropped_zero_signs;
    progress->stacks = items[0];
    FOR_EACH_INDEXED(i, item, items[0]) {
        Node *parts[MOST_UNROLLED_STRIPS];
        for (int strip = 0; strip < strips; strip++) parts[strip] = ITEM(b->cx, items[strip], i);
        if (item) progress->stacks.items[i] = build_concat(b, parts, strips, 0);
    }
}

static void batch_loop(Batcher *batcher, const Node *loop) {
    Copier *copier = batcher->copier;
    LoopSpec spec = batcher->plan.body->loop;
    BatchProgress progress = {.first = build_index(copier->b, 0)};
    FOR_EACH(carry, live_carries(batcher, batcher->plan.body))
        PUSH(copier->b->cx, progress.carries, copy_of(copier, carry->operands[0]));
    if (spec.is_dynamic) {
        batch_dynamic_loop(batcher, &progress);
    } else if (batcher->plan.unrolls_strips) {
        unroll_strips(batcher, &progress);
    } else if (batcher->plan.width < spec.trips) {
        LoopSpec strips = {strip_count(&batcher->plan), .rows = spec.trips};
        batch_in_strips(batcher, strips, &progress);
    } else {
        progress.carries = batch_trips(batcher, progress.first, progress.carries);
        progress.stacks = stacked_items(batcher);
    }
    set_carries(batcher, progress.carries);
    Nodes exits = exits_of(&batcher->planner->exits, loop);
    FOR_EACH_INDEXED(i, exit, exits)
        set_copy(copier, exit,
                 exit->op == OP_STACK ? ITEM(copier->b->cx, progress.stacks, i)
                                      : copy_of(copier, exit->operands[1]));
}

static Node *rewrite_node(Copier *copier, Node *node) {
    if (is_exit(node->op) && !map_get(&copier->copies, node->operands[0]))
        return copy_of(copier, node); /* made with its loop */
    if (node->op != OP_LOOP) return copy_node(copier, node);
    Context *scratch = open_scratch(copier->b->cx);
    Batcher batcher = {copier, copier->state, .plan = plan_batch(scratch, copier->state, node)};
    if (batcher.plan.width) batch_loop(&batcher, node);
    close_scratch(scratch);
    return batcher.plan.width ? NULL : copy_node(copier, node);
}

Graph *batch_loops(Context *cx, const Graph *graph, const Target *target) {
    BatchPlanner planner = new_batch_planner(cx, graph, target);
    return copy_graph(cx, graph, rewrite_node, &planner);
}
