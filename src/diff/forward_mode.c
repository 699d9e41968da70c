/* Forward mode. Each active node gets a tangent, and each active loop or branch gets a mirror (see
 * tape.h) that runs in the same direction. */
#include "diff/activity.h"
#include "diff/custom_rules.h"
#include "diff/rules.h"

/* A longer loop runs again beside its tangents, which needs no memory, rather than be taped. */
enum { MOST_TAPED_TRIPS = 1024 };

typedef struct {
    DiffState *d;
    Builder *b;
    const Activity *activity;
    Map seeds, tangents;
    bool may_tape;
} Forward;

static void push_nodes(Forward *f, TapeFrame *frame, Nodes nodes);

static Node *tangent_or_zeros(Forward *f, const Node *node) {
    Node *tangent = map_get(&f->tangents, node);
    return tangent ? tangent : build_zeros(f->b, node->type);
}

static void set_tangent(Forward *f, const Node *node, Node *tangent) {
    tangent = add_terms(f->b, tangent, map_get(&f->seeds, node));
    if (tangent && is_uniformly(tangent, 0)) tangent = NULL;
    if (tangent) name_after(f->d, node, tangent);
    map_put(f->b->cx, &f->tangents, node, tangent);
}

static void push_loop(Forward *f, TapeFrame *parent, const Node *loop) {
    Builder *b = f->b;
    const Region *source = loop->regions[0];
    bool tapes = f->may_tape && parent->trips * (double)source->loop.trips <= MOST_TAPED_TRIPS;
    TapeFrame *replay = tapes ? NULL : begin_replay(parent, source, (Nodes){0});
    Region *body = begin_loop(b, mirror_of(parent, loop));
    body->loop.is_replay = !tapes;
    TapeFrame *frame = tapes ? taped_frame(parent, source) : run_replay(replay);
    b->at = loop->at;
    FOR_EACH(carry, source->carries)
        if (is_active(f->activity, carry))
            set_tangent(f, carry, build_carry(b, body, tangent_or_zeros(f, carry->operands[0])));
    push_nodes(f, frame, active_nodes(f->activity, source));
    FOR_EACH(carry, source->carries)
        if (is_active(f->activity, carry))
            set_next(b, tangent_or_zeros(f, carry), tangent_or_zeros(f, carry->operands[1]));
    b->at = loop->at;
    Node *mirror = end_loop(b);
    Nodes exits = active_exits(f->activity, loop);
    FOR_EACH(exit, exits) {
        Node *inner = tangent_or_zeros(f, exit->operands[1]);
        set_tangent(f, exit, build_like(b, exit, (Node *[]){mirror, inner}));
    }
}

static void push_branch(Forward *f, TapeFrame *parent, const Node *branch) {
    Builder *b = f->b;
    Node *condition = primal(parent, branch->operands[0]);
    Region *arms[2];
    for (int i = 0; i < 2; i++) {
        const Region *source = branch->regions[i];
        arms[i] = begin_arm(b);
        push_nodes(f, taped_frame(parent, source), active_nodes(f->activity, source));
        end_arm(b);
    }
    b->at = branch->at;
    Node *mirror = build_branch(b, condition, arms[0], arms[1]);
    Nodes merges = active_exits(f->activity, branch);
    FOR_EACH(merge, merges) {
        Node *if_true = tangent_or_zeros(f, merge->operands[1]);
        Node *if_false = tangent_or_zeros(f, merge->operands[2]);
        set_tangent(f, merge, build_merge(b, mirror, if_true, if_false));
    }
}

static void push_checkpoint(Forward *f, TapeFrame *parent, const Node *checkpoint) {
    const Region *source = checkpoint->regions[0];
    push_nodes(f, taped_frame(parent, source), active_nodes(f->activity, source));
    Nodes exits = active_exits(f->activity, checkpoint);
    FOR_EACH(exit, exits) set_tangent(f, exit, map_get(&f->tangents, exit->operands[1]));
}

static void push_call(Forward *f, TapeFrame *frame, const Node *call) {
    Node **tangents = NEW_ARRAY(f->b->cx, Node *, call->operand_count);
    for (int i = 0; i < call->operand_count; i++)
        tangents[i] = map_get(&f->tangents, call->operands[i]);
    Node **pushed = push_through_call(frame, call, tangents);
    FOR_EACH(result, active_exits(f->activity, call))
        set_tangent(f, result, pushed[result->position]);
}

static Node *tangent_of(Forward *f, TapeFrame *frame, Node *node) {
    Node **tangents = NEW_ARRAY(f->b->cx, Node *, node->operand_count);
    bool is_zero = true;
    for (int i = 0; i < node->operand_count; i++) {
        if (is_differentiable_in(node, i)) tangents[i] = map_get(&f->tangents, node->operands[i]);
        is_zero = is_zero && !tangents[i];
    }
    if (is_zero) return NULL;
    if (!is_elementwise(node->op) || node->op == OP_WHERE || node->op == OP_CONVERT)
        return tangent_rule(frame, node, tangents);
    Node *sum = NULL;
    for (int i = 0; i < node->operand_count; i++) {
        if (tangents[i]) sum = add_terms(f->b, sum, times_slope(frame, node, i, tangents[i]));
    }
    return sum;
}

static void push_nodes(Forward *f, TapeFrame *frame, Nodes nodes) {
    FOR_EACH(node, nodes) {
        f->b->at = node->at;
        switch (node->op) {
        case OP_LOOP: push_loop(f, frame, node); break;
        case OP_CALL: push_call(f, frame, node); break;
        case OP_BRANCH: push_branch(f, frame, node); break;
        case OP_CHECKPOINT: push_checkpoint(f, frame, node); break;
        default: set_tangent(f, node, tangent_of(f, frame, node));
        }
    }
}

Nodes push_forward(DiffState *d, Nodes ys, Nodes xs, Nodes seeds, bool is_repeated) {
    Span at = d->b->at;
    Forward f = {.d = d, .b = d->b, .activity = find_activity(d, ys, xs, d->b->region)};
    f.may_tape = is_repeated && !d->options->saves_memory;
    for (int i = 0; i < xs.count; i++) {
        Node *x = xs.items[i];
        map_put(d->cx, &f.seeds, x, add_terms(d->b, map_get(&f.seeds, x), seeds.items[i]));
        set_tangent(&f, x, NULL);
    }
    push_nodes(&f, outermost_frame(d), f.activity->outer);
    d->b->at = at;
    Nodes tangents = {0};
    FOR_EACH(y, ys) PUSH(d->cx, tangents, tangent_or_zeros(&f, y));
    return tangents;
}
