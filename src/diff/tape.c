#include "diff/tape.h"

#include "base/text.h"
#include "graph/ops.h"

enum {
    CHEAP_COST = 3, /* about that of a store and a load */
    LOOK_AHEAD =
        6, /* for values that are stored anyway; a step through an index counts 1, and others 2 */
    SMALL_ELEMENTS = 64, /* a tensor up to this size is stored whole rather than slice by slice */
    DEEPEST_STORING_ARM = 32,
};

static TapeFrame *new_frame(DiffState *d, TapeFrame *parent, const Region *source) {
    TapeFrame *frame = NEW(d->cx, TapeFrame);
    *frame = (TapeFrame){.d = d, .parent = parent, .source = source, .mirror = d->b->region};
    frame->trips = 1;
    return frame;
}

TapeFrame *outermost_frame(DiffState *d) {
    return new_frame(d, NULL, NULL);
}

TapeFrame *taped_frame(TapeFrame *parent, const Region *source) {
    TapeFrame *frame = new_frame(parent->d, parent, source);
    frame->trips = parent->trips * (source->kind == REGION_LOOP ? (double)source->loop.trips : 1);
    return frame;
}

/* An index that was checked once need not fail again, but must still be safe to use. */
static Node *clamp_index(Builder *b, const Node *check, Node *index) {
    index = build_with_number(b, OP_MINIMUM, index, (double)(check->check->limit - 1));
    return build_with_number(b, OP_MAXIMUM, index, 0);
}

Node *copy_without_checks(Copier *copier, Node *node) {
    if (node->op == OP_ASSERT) return NULL;
    if (node->op != OP_CHECKED_INDEX) return copy_node(copier, node);
    return clamp_index(copier->b, node, copy_of(copier, node->operands[0]));
}

static bool is_in_loop(const TapeFrame *frame) {
    for (; frame->source; frame = frame->parent)
        if (frame->source->kind == REGION_LOOP) return true;
    return false;
}

/* The barrier keeps the copy from being shared with the original, or run as early. In the mirror of
 * a loop neither can happen. */
static void import_operands(TapeFrame *frame, const Node *user, Nodes after) {
    for (int i = 0; i < user->operand_count; i++) {
        Node *node = user->operands[i];
        if (region_contains(frame->source, node->region) || map_get(&frame->replay->copies, node))
            continue;
        Node *value = primal(frame->parent, node);
        if (!is_in_loop(frame)) value = build_barrier(frame->d->b, value, after.items, after.count);
        set_copy(frame->replay, node, value);
    }
}

static void import_region(TapeFrame *frame, const Region *region, Nodes after) {
    FOR_EACH(carry, region->carries) import_operands(frame, carry, after);
    FOR_EACH(node, region->nodes) {
        import_operands(frame, node, after);
        for (int i = 0; i < region_count(node); i++) import_region(frame, node->regions[i], after);
    }
}

TapeFrame *begin_replay(TapeFrame *parent, const Region *source, Nodes after) {
    Builder *b = parent->d->b;
    TapeFrame *frame = new_frame(parent->d, parent, source);
    frame->replay = NEW(b->cx, Copier);
    *frame->replay = (Copier){.b = b, .rewrite = copy_without_checks};
    import_region(frame, source, after);
    return frame;
}

TapeFrame *run_replay(TapeFrame *frame) {
    const Region *source = frame->source;
    frame->mirror = frame->d->b->region;
    if (source->counter) set_copy(frame->replay, source->counter, frame->mirror->counter);
    copy_loop_body(frame->replay, source);
    return frame;
}

LoopSpec mirror_of(TapeFrame *outer, const Node *loop) {
    LoopSpec mirror = loop->regions[0]->loop;
    mirror.keeps_order = false;
    mirror.is_replay = mirror.sums_gradients = false;
    if (mirror.is_dynamic)
        mirror.count = primal(outer, build_trip_count(outer->d->b, (Node *)loop));
    return mirror;
}

/* Exits that were added after the replay, to store values of inner regions, are copied now. */
static Node *replayed_value(Copier *replay, Node *node) {
    if (is_exit(node->op) && !map_get(&replay->copies, node)) {
        for (int i = 1; i < node->operand_count; i++) replayed_value(replay, node->operands[i]);
        set_copy(replay, node, copy_node(replay, node));
    }
    return copy_of(replay, node);
}

static TapeFrame *owning_frame(TapeFrame *frame, const Node *node) {
    while (frame->source && frame->source != node->region) frame = frame->parent;
    return frame;
}

static Node *known_value(TapeFrame *frame, Node *node) {
    for (;; frame = frame->parent) {
        Node *value = map_get(&frame->values, node);
        if (value) return value;
        if (!frame->source) break;
        if (frame->source != node->region) continue;
        if (frame->replay) return replayed_value(frame->replay, node);
        return node->op == OP_COUNTER ? frame->mirror->counter : NULL;
    }
    return map_get(&frame->cuts_crossed, node) ? NULL : node;
}

/* It is exact, and runs beside the floats rather than among them. */
static bool is_index_arithmetic(const Node *node) {
    return !node->type.rank && is_elementwise(node->op) && node->op != OP_POW &&
           !is_float(node->type.dtype) && !is_float(node->operands[0]->type.dtype);
}

bool is_cheap_to_recompute(const Node *node) {
    if (is_index_arithmetic(node)) return true;
    switch (node->op) {
    case OP_TAKE:
    case OP_RESHAPE:
    case OP_CONCAT:
    case OP_CHECKED_INDEX:
    case OP_BIND:
    case OP_STOP_GRADIENT:
    case OP_WITH_GRADIENT: return true;
    case OP_POW: return is_uniformly(node->operands[1], 2);
    default: return is_elementwise(node->op) && op_table[node->op].cost <= CHEAP_COST;
    }
}

static double stored_bytes(TapeFrame *frame, const Node *node) {
    return owning_frame(frame, node)->trips * (double)element_count(node->type) *
           dtypes[node->type.dtype].bytes;
}

static double bytes_to_recompute(TapeFrame *frame, const Node *node, int depth);

/* The least by which the tape grows to provide `node`. */
static double bytes_to_provide(TapeFrame *frame, Node *node, int depth) {
    const TapeFrame *home = owning_frame(frame, node);
    if (!home->source || known_value(frame, node) || map_get(&home->stored, node)) return 0;
    double stored = stored_bytes(frame, node);
    if (depth <= 0 || !is_cheap_to_recompute(node)) return stored;
    bool is_index = is_index_arithmetic(node) || node->op == OP_CHECKED_INDEX;
    double recomputed = bytes_to_recompute(frame, node, depth - (is_index ? 1 : 2));
    return recomputed < stored ? recomputed : stored;
}

static double bytes_to_recompute(TapeFrame *frame, const Node *node, int depth) {
    double bytes = 0;
    for (int i = 0; i < node->operand_count; i++)
        if (i == 0 || node->operands[i] != node->operands[i - 1])
            bytes += bytes_to_provide(frame, node->operands[i], depth);
    return bytes;
}

static bool can_recompute(const Node *node) {
    return node->op != OP_CARRY && node->op != OP_BARRIER && !is_exit(node->op);
}

/* Such as one row of a trajectory that the loop is filling in. */
static bool is_slice_of_state(const Node *node) {
    if (node->op != OP_TAKE) return false;
    const Node *whole = node->operands[0];
    bool is_state = !can_recompute(whole) || whole->op == OP_PUT || whole->op == OP_PUT_ADD ||
                    whole->op == OP_BIND;
    return is_state && element_count(whole->type) > SMALL_ELEMENTS;
}

/* As late in a long chain of `else if`. A stored value would pass a merge for each arm around it.
 */
static bool is_deep_arm(const Region *region) {
    for (int depth = 0; depth <= DEEPEST_STORING_ARM; depth++, region = region->parent)
        if (region->kind != REGION_ARM) return false;
    return true;
}

static const Node *larger_of(const Node *a, const Node *b) {
    return !a || (b && element_count(b->type) > element_count(a->type)) ? b : a;
}

void find_frozen_layers(TapeFrame *frame, const Activity *activity) {
    const DiffOptions *options = frame->d->options;
    if (!options->saves_memory || options->repeats_frozen_layers) return;
    FOR_EACH(node, frame->source->nodes) {
        if (is_active(activity, node)) continue;
        const Node *weights = NULL;
        for (int i = 0; i < node->operand_count; i++) {
            const Node *operand = node->operands[i];
            if (is_active(activity, operand) || map_get(&frame->is_trained, operand))
                map_put(frame->d->cx, &frame->is_trained, node, node);
            bool is_matrix = node->op == OP_CONTRACT && operand->region != frame->source;
            weights =
                larger_of(weights, is_matrix ? operand : map_get(&frame->frozen_weights, operand));
        }
        if (weights && !map_get(&frame->is_trained, node))
            map_put(frame->d->cx, &frame->frozen_weights, node, weights);
    }
}

/* Layers that are not trained need not run twice, if all that they give is small beside them. */
static bool is_small_frozen_result(const TapeFrame *home, const Node *node) {
    const Node *weights = map_get(&home->frozen_weights, node);
    return weights && node->op != OP_TAKE &&
           home->trips * (double)element_count(node->type) <= (double)element_count(weights->type);
}

static bool should_recompute(TapeFrame *frame, const Node *node) {
    const TapeFrame *home = owning_frame(frame, node);
    if (!home->source) return true;
    if (!can_recompute(node) || map_get(&home->stored, node)) return false;
    if (is_small_frozen_result(home, node)) return false;
    bool avoids_storing = frame->d->options->saves_memory || is_deep_arm(home->source);
    if (avoids_storing && !is_slice_of_state(node)) return true;
    /* A long one, such as a shift, is put together in the tape itself, and then never copied. */
    bool is_long_concat = node->op == OP_CONCAT && element_count(node->type) > SMALL_ELEMENTS;
    return is_cheap_to_recompute(node) &&
           bytes_to_recompute(frame, node, LOOK_AHEAD) <=
               stored_bytes(frame, node) * (is_long_concat ? 0.9 : 1);
}

static Node *store(TapeFrame *home, Node *node) {
    Builder *b = home->d->b;
    Node *owner = home->source->owner;
    if (owner->op == OP_CHECKPOINT) return build_leave(b, owner, node);
    if (owner->op == OP_BRANCH) {
        Node *unused = build_zeros(b, node->type);
        return owner->regions[0] == home->source ? build_merge(b, owner, node, unused)
                                                 : build_merge(b, owner, unused, node);
    }
    Node *stack = build_stack(b, owner, node);
    if (node->name && !stack->name) stack->name = format(b->cx, "%s_trips", node->name);
    return stack;
}

static Node *load(TapeFrame *frame, Node *node) {
    TapeFrame *home = owning_frame(frame, node);
    Node *exit = store(home, node);
    map_put(frame->d->cx, &home->stored, node, exit);
    Node *value = primal(frame, exit);
    if (home->source->kind != REGION_LOOP) return value;
    return build_item(frame->d->b, value, home->mirror->counter);
}

/* Or else what a segment computes would be shared with an earlier copy, and live as long. */
static void set_apart(const TapeFrame *home, Node **operands, int count) {
    for (int i = 0; i < count; i++)
        if (map_get(&home->is_fresh, operands[i])) return;
    for (int i = 0; i < count; i++)
        operands[i] = build_barrier(home->d->b, operands[i], &home->after, 1);
}

static Node *recompute(TapeFrame *frame, const Node *node) {
    Builder *b = frame->d->b;
    Node **operands = NEW_ARRAY(b->cx, Node *, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
        operands[i] = known_value(frame, node->operands[i]);
    if (node->op == OP_BIND) return operands[0]; /* a new one could not be hoisted */
    TapeFrame *home = owning_frame(frame, node);
    bool is_of_segment = home->after && map_get(&home->cuts_crossed, node);
    if (is_of_segment) set_apart(home, operands, node->operand_count);
    Node *value = node->op == OP_CHECKED_INDEX ? clamp_index(b, node, operands[0])
                                               : build_like(b, node, operands);
    if (is_of_segment) map_put(b->cx, &home->is_fresh, value, value);
    return value;
}

static bool has_inexact_operand(TapeFrame *frame, const Node *node) {
    for (int i = 0; i < node->operand_count; i++)
        if (map_get(&frame->d->is_inexact, known_value(frame, node->operands[i]))) return true;
    return false;
}

/* A sum may be fused with a product, or reordered, in only one of its copies. */
static bool may_round_otherwise(const Node *node) {
    return is_float(node->type.dtype) &&
           (node->op == OP_ADD || node->op == OP_SUB || !is_cheap_to_recompute(node));
}

static bool is_decision(const Node *node) {
    switch (node->op) {
    case OP_SIGN:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
    case OP_FLOOR_DIV:
    case OP_MOD: return true;
    default: return !is_float(node->type.dtype);
    }
}

/* Made again from a value that is off by a rounding, a decision could take the arm that never ran,
 * or find that `x == max(x)` nowhere. Where memory is short whole masks are still made again, since
 * both sides of them then are too. */
static bool could_decide_otherwise(TapeFrame *frame, const Node *node) {
    if (!owning_frame(frame, node)->source || (frame->d->options->saves_memory && node->type.rank))
        return false;
    return is_decision(node) && has_inexact_operand(frame, node);
}

static bool push_unknown_operands(TapeFrame *frame, const Node *node, Nodes *pending) {
    int before = pending->count;
    for (int i = 0; i < node->operand_count; i++)
        if (!known_value(frame, node->operands[i])) PUSH(frame->d->cx, *pending, node->operands[i]);
    return pending->count > before;
}

Node *primal(TapeFrame *frame, Node *node) {
    Builder *b = frame->d->b;
    Span at = b->at;
    Nodes pending = {0};
    if (!known_value(frame, node)) PUSH(b->cx, pending, node);
    while (pending.count) {
        Node *next = LAST(pending);
        if (known_value(frame, next)) {
            pending.count--;
            continue;
        }
        bool recomputes = should_recompute(frame, next);
        if (recomputes && push_unknown_operands(frame, next, &pending)) continue;
        b->at = next->at;
        recomputes = recomputes && !could_decide_otherwise(frame, next);
        Node *value = recomputes ? recompute(frame, next) : load(frame, next);
        if (recomputes && (may_round_otherwise(next) || has_inexact_operand(frame, next)))
            map_put(b->cx, &frame->d->is_inexact, value, value);
        if (!value->name) value->name = next->name;
        map_put(b->cx, &frame->values, next, value);
    }
    b->at = at;
    return known_value(frame, node);
}

static void index_functions(TapeFrame *frame) {
    Context *cx = frame->d->cx;
    frame->has_functions = true;
    FOR_EACH(node, frame->source->nodes) {
        if (!is_elementwise(node->op) || node->operand_count != 1 || is_cheap_to_recompute(node))
            continue;
        Nodes *functions = map_get(&frame->functions, node->operands[0]);
        if (!functions)
            map_put(cx, &frame->functions, node->operands[0], functions = NEW(cx, Nodes));
        PUSH(cx, *functions, node);
    }
}

Node *primal_function(TapeFrame *frame, Op op, Node *x) {
    for (TapeFrame *outer = frame; outer->source; outer = outer->parent) {
        if (!outer->has_functions) index_functions(outer);
        const Nodes *functions = map_get(&outer->functions, x);
        if (!functions) continue;
        FOR_EACH(function, *functions)
            if (function->op == op) return primal(frame, function);
    }
    return build_unary(frame->d->b, op, primal(frame, x));
}

View primal_view(TapeFrame *frame, const Node *node) {
    View view = view_of(node);
    for (int axis = 0; axis < node->operands[0]->type.rank; axis++)
        if (view.axes[axis].index) view.axes[axis].index = primal(frame, view.axes[axis].index);
    return view;
}
