/* Reverse mode. The active nodes are visited last to first, and each adds to its operands'
 * cotangents. A loop becomes one that runs backwards and carries the cotangents of its carries. */
#include "diff/activity.h"
#include "diff/checkpoint_segments.h"
#include "diff/cotangents.h"
#include "diff/custom_rules.h"
#include "diff/gram_products.h"
#include "diff/rules.h"
#include "diff/snapshots.h"
#include "graph/accumulators.h"

typedef struct {
    Builder *b;
    const Activity *activity;
    TapeFrame *frame;
    CotangentMap *cotangent_map;
} Reverse;

static void pull_nodes(const Reverse *r, Nodes nodes);
static void pull_in_segments(const Reverse *r, Nodes nodes);

static void contribute(const Reverse *r, Node *node, Node *term) {
    if (is_active(r->activity, node)) add_cotangent(r->cotangent_map, node, term);
}

static Node *finished_cotangent(const Reverse *r, Node *node) {
    return name_after(r->frame->d, node, cotangent_of(r->cotangent_map, node));
}

static Nodes finished_cotangents(const Reverse *r, Nodes nodes) {
    Nodes cotangents = {0};
    FOR_EACH(node, nodes) PUSH(r->b->cx, cotangents, finished_cotangent(r, node));
    return cotangents;
}

static Reverse enter_mirror(const Reverse *outer, const Region *source) {
    return (Reverse){outer->b, outer->activity, taped_frame(outer->frame, source),
                     new_cotangent_map(outer->frame->d, outer->cotangent_map, source)};
}

static void pull_loop(const Reverse *outer, const Node *loop) {
    Builder *b = outer->b;
    const Region *source = loop->regions[0];
    Nodes exits = active_exits(outer->activity, loop);
    Nodes seeds = finished_cotangents(outer, exits);
    LoopSpec backwards = mirror_of(outer->frame, loop);
    backwards.reversed = !backwards.reversed;
    backwards.is_adjoint = true;
    Snapshots *snapshots = begin_snapshots(outer->frame, source);
    bool replays = outer->frame->d->options->replays_stages && !outer->frame->source &&
                   has_independent_trips(b->cx, source);
    TapeFrame *replay = replays ? begin_replay(outer->frame, source, (Nodes){0}) : NULL;
    Region *body = begin_loop(b, backwards);
    Reverse r = enter_mirror(outer, source);
    find_frozen_layers(r.frame, r.activity);
    if (snapshots) r.frame = replay_from_snapshots(snapshots);
    if (replay) r.frame = run_replay(replay);
    Map last_cotangents = {0};
    FOR_EACH_INDEXED(exit_index, exit, exits) {
        if (exit->op == OP_FINAL)
            map_put(b->cx, &last_cotangents, exit->operands[1], seeds.items[exit_index]);
        else
            contribute(&r, exit->operands[1],
                       build_item(b, seeds.items[exit_index], body->counter));
    }
    Nodes carries = {0};
    Nodes mirrors = {0};
    FOR_EACH(carry, source->carries) {
        if (!is_active(r.activity, carry)) continue;
        Node *last = map_get(&last_cotangents, carry);
        Node *mirror = build_carry(b, body, last ? last : build_zeros(b, carry->type));
        contribute(&r, carry->operands[1], name_after(r.frame->d, carry, mirror));
        PUSH(b->cx, carries, carry);
        PUSH(b->cx, mirrors, mirror);
    }
    pull_in_segments(&r, active_nodes(r.activity, source));
    b->at = loop->at;
    const DiffState *d = r.frame->d;
    /* An inner loop gives each item a long tape, which is best used while it is in the cache. */
    bool has_long_items = holds_op(source, OP_LOOP) && has_independent_trips(b->cx, source);
    body->loop.sums_gradients =
        (d->options->saves_memory || has_long_items) && !d->keeps_tape && !snapshots;
    FOR_EACH_INDEXED(carry_index, carry, carries) {
        Node *mirror = mirrors.items[carry_index];
        set_next(b, mirror, finished_cotangent(&r, carry));
        body->loop.sums_gradients &= mirror->operands[1] == mirror;
    }
    end_mirror_loop(r.cotangent_map);
    FOR_EACH_INDEXED(carry_index, carry, carries)
        contribute(outer, carry->operands[0], build_final(b, mirrors.items[carry_index]));
}

static void pull_branch(const Reverse *outer, const Node *branch) {
    Nodes merges = active_exits(outer->activity, branch);
    Nodes seeds = finished_cotangents(outer, merges);
    Node *condition = primal(outer->frame, branch->operands[0]);
    CotangentMap *arms[2];
    for (int i = 0; i < 2; i++) {
        begin_arm(outer->b);
        Reverse r = enter_mirror(outer, branch->regions[i]);
        FOR_EACH_INDEXED(merge_index, merge, merges)
            contribute(&r, merge->operands[1 + i], seeds.items[merge_index]);
        pull_nodes(&r, active_nodes(r.activity, branch->regions[i]));
        outer->b->at = branch->at;
        end_mirror_arm(arms[i] = r.cotangent_map);
    }
    build_mirror_branch(condition, arms[0], arms[1]);
}

static void pull_checkpoint(const Reverse *outer, const Node *checkpoint) {
    const Region *source = checkpoint->regions[0];
    Nodes exits = active_exits(outer->activity, checkpoint);
    Nodes seeds = finished_cotangents(outer, exits);
    Reverse r = *outer;
    r.frame = run_replay(begin_replay(outer->frame, source, seeds));
    FOR_EACH_INDEXED(exit_index, exit, exits)
        contribute(&r, exit->operands[1], seeds.items[exit_index]);
    pull_nodes(&r, active_nodes(r.activity, source));
}

static void pull_call(const Reverse *r, const Node *call) {
    Node **cotangents = NEW_ARRAY(r->b->cx, Node *, call->callee->results.count);
    FOR_EACH(result, active_exits(r->activity, call))
        cotangents[result->position] = finished_cotangent(r, result);
    bool *is_wanted = NEW_ARRAY(r->b->cx, bool, call->operand_count);
    for (int i = 0; i < call->operand_count; i++)
        is_wanted[i] = is_active(r->activity, call->operands[i]);
    Node **pulled = pull_through_call(r->frame, call, cotangents, is_wanted);
    for (int i = 0; i < call->operand_count; i++)
        if (pulled[i]) contribute(r, call->operands[i], pulled[i]);
}

static void pull_take(const Reverse *r, const Node *take, Node *cotangent) {
    View view = primal_view(r->frame, take);
    Scatter scatter = new_scatter(r->b, take, &view, cotangent);
    Node *whole = scatter_as_whole(r->b, scatter);
    if (whole)
        add_cotangent(r->cotangent_map, take->operands[0], whole);
    else
        add_scatter(r->cotangent_map, take->operands[0], scatter);
}

static bool may_write_twice(const Node *put) {
    for (int i = 2; i < put->operand_count; i++)
        if (put->operands[i]->type.rank) return true;
    /* Constant indices that all agree along an axis have become a step of 0. */
    for (int j = 0; j < view_type(put).rank; j++) {
        bool moves_alone = view_type(put).dims[j] == 1;
        for (int axis = 0; axis < put->type.rank; axis++) {
            int moving = 0;
            for (int k = 0; k < view_type(put).rank; k++) moving += put->map[axis].steps[k] != 0;
            moves_alone = moves_alone || (moving == 1 && put->map[axis].steps[j]);
        }
        if (!moves_alone) return true;
    }
    return false;
}

/* Finds the writes that no later one overwrites, by writing their serial numbers and reading them
 * back. It uses `*scratch` if that type holds them exactly, so that the cost does not grow with the
 * tensor. */
static Node *find_last_writes(Builder *b, Node **scratch, const View *view, int64_t count) {
    bool fits = (*scratch)->type.dtype == F64 || count <= 1 << 24;
    Node *base = fits ? *scratch : build_zeros(b, with_dtype((*scratch)->type, I32));
    Node *serials =
        build_reshape(b, build_iota(b, base->type.dtype, count), view->rank, view->dims);
    Node *written = build_put(b, OP_PUT, base, serials, view);
    if (fits) *scratch = written;
    return build_binary(b, OP_EQUAL, build_take(b, written, view), serials);
}

static void pull_put(const Reverse *r, const Node *put, Node *cotangent) {
    Builder *b = r->b;
    View view = primal_view(r->frame, put);
    Node *written = build_take(b, cotangent, &view);
    Node *zeros = build_zeros(b, written->type);
    if (put->op == OP_PUT) {
        if (may_write_twice(put) && is_active(r->activity, put->operands[1])) {
            Node *stands = find_last_writes(b, &cotangent, &view, element_count(written->type));
            written = build_where(b, stands, written, zeros);
        }
        cotangent = build_put(b, OP_PUT, cotangent, zeros, &view);
    }
    contribute(r, put->operands[1], written);
    contribute(r, put->operands[0], cotangent);
}

static void pull_concat(const Reverse *r, const Node *concat, Node *cotangent) {
    int64_t first = 0;
    for (int i = 0; i < concat->operand_count; i++) {
        int64_t count = concat->operands[i]->type.dims[concat->axis];
        contribute(r, concat->operands[i],
                   build_slice(r->b, cotangent, concat->axis, first, count, 1));
        first += count;
    }
}

static Node *contraction_transposed(const Reverse *r, const Node *node, int i, Node *cotangent) {
    uint8_t labels[MAX_RANK];
    for (int j = 0; j < node->type.rank; j++) labels[j] = (uint8_t)j;
    Node *other = primal(r->frame, node->operands[1 - i]);
    int rank = node->operands[i]->type.rank;
    const Labels *given = node->labels;
    if (i == 0)
        return build_contract(r->b, cotangent, labels, other, given->of[1], rank, given->of[0]);
    return build_contract(r->b, other, given->of[0], cotangent, labels, rank, given->of[1]);
}

/* Builds the tangent rule on a placeholder, and goes back through the linear nodes that it makes.
 */
static Node *rule_transposed(const Reverse *r, Node *node, Node *cotangent) {
    Node *placeholder = build_bind(r->b, build_zeros(r->b, node->operands[0]->type), NULL);
    Node *tangent = tangent_rule(r->frame, node, (Node *[2]){placeholder});
    return pull_back(r->frame->d, nodes_at(&tangent, 1), nodes_at(&placeholder, 1),
                     nodes_at(&cotangent, 1))
        .items[0];
}

/* A factorisation that failed gives NaN everywhere, even from a cotangent that is all zeros. */
static Node *mask_failed_factorisation(Builder *b, Node *term, Node *cotangent) {
    Node *is_zero = build_with_number(b, OP_EQUAL, cotangent, 0);
    Node *is_spurious = build_binary(b, OP_AND, build_reduce(b, OP_MIN, is_zero, ~0U),
                                     build_binary(b, OP_NOT_EQUAL, term, term));
    return build_where(b, is_spurious, build_zeros(b, term->type), term);
}

static Node *matrix_op_transposed(const Reverse *r, Node *node, int i, Node *cotangent) {
    /* The direct rule is faster, but holds one more matrix. */
    bool is_direct = node->op == OP_CHOLESKY && !r->frame->d->options->saves_memory;
    Node *term = is_direct ? cholesky_transposed(r->frame, node, cotangent)
                 : i == 0  ? rule_transposed(r, node, cotangent)
                           : solve_transposed(r->frame, node, cotangent);
    bool is_masked = may_hold_masked_zeros(r->b->cx, cotangent, &r->frame->d->masks);
    return is_masked ? mask_failed_factorisation(r->b, term, cotangent) : term;
}

/* What the node's cotangent adds to that of its operand `i`. */
static Node *term_for_operand(const Reverse *r, Node *node, int i, Node *cotangent) {
    Builder *b = r->b;
    Type type = node->operands[i]->type;
    switch (node->op) {
    case OP_BIND:
    case OP_BARRIER:
    case OP_WITH_GRADIENT: return cotangent;
    case OP_CONVERT: return build_convert(b, cotangent, type.dtype);
    case OP_WHERE: {
        Node *condition = primal(r->frame, node->operands[0]);
        Node *zeros = build_zeros(b, type);
        return build_where(b, condition, i == 1 ? cotangent : zeros, i == 1 ? zeros : cotangent);
    }
    case OP_RESHAPE: return build_reshape(b, cotangent, type.rank, type.dims);
    case OP_SUM: return build_spread(b, cotangent, type, node->axes);
    case OP_CONTRACT: return contraction_transposed(r, node, i, cotangent);
    case OP_MAX:
    case OP_MIN: return rule_transposed(r, node, cotangent);
    case OP_SOLVE:
    case OP_SOLVE_TRIANGULAR:
    case OP_CHOLESKY:
    case OP_SLOGDET:
    case OP_DET: return matrix_op_transposed(r, node, i, cotangent);
    default:
        REQUIRE(b->cx, is_elementwise(node->op));
        return times_slope(r->frame, node, i, cotangent);
    }
}

static bool flows_to(const Reverse *r, const Node *node, int operand) {
    return is_differentiable_in(node, operand) && is_active(r->activity, node->operands[operand]);
}

static void pull_node(const Reverse *r, Node *node) {
    Node *cotangent = finished_cotangent(r, node);
    if (is_uniformly(cotangent, 0)) return;
    Node *symmetrised = r->frame->d->options->keeps_plain_forms
                            ? NULL
                            : symmetrised_cotangent(r->b, node, cotangent);
    if (symmetrised) {
        contribute(r, node->operands[0], contraction_transposed(r, node, 0, symmetrised));
        return;
    }
    switch (node->op) {
    case OP_TAKE: pull_take(r, node, cotangent); break;
    case OP_PUT:
    case OP_PUT_ADD: pull_put(r, node, cotangent); break;
    case OP_CONCAT: pull_concat(r, node, cotangent); break;
    default:
        for (int i = 0; i < node->operand_count; i++)
            if (flows_to(r, node, i))
                add_cotangent(r->cotangent_map, node->operands[i],
                              term_for_operand(r, node, i, cotangent));
    }
}

static void pull_nodes(const Reverse *r, Nodes nodes) {
    while (nodes.count) {
        Node *node = POP(nodes);
        r->b->at = node->at;
        switch (node->op) {
        case OP_LOOP: pull_loop(r, node); break;
        case OP_CALL: pull_call(r, node); break;
        case OP_BRANCH: pull_branch(r, node); break;
        case OP_CHECKPOINT: pull_checkpoint(r, node); break;
        default: pull_node(r, node);
        }
    }
}

/* A cotangent that is only there once the later segments have been reversed. */
static Node *first_cotangent(const Reverse *r, Nodes nodes) {
    Node *last = LAST(nodes);
    bool has_exits = is_owner(last->op) || last->op == OP_CALL;
    return finished_cotangent(r, has_exits ? active_exits(r->activity, last).items[0] : last);
}

/* All the active nodes of the frame. */
static void pull_in_segments(const Reverse *r, Nodes nodes) {
    TapeFrame *frame = r->frame;
    const DiffOptions *options = frame->d->options;
    if (!options->checkpoint_bytes || !nodes.count || frame->replay ||
        (frame->source && !options->saves_memory)) {
        pull_nodes(r, nodes);
        return;
    }
    Segments segments = cut_segments(frame, r->activity, nodes);
    FOR_EACH_INDEXED(i, segment, segments) {
        if (!segment.nodes.count) continue;
        /* In a loop's body there is no earlier copy for the first to stay apart from. */
        if (i || !frame->source) frame->after = first_cotangent(r, segment.nodes);
        pull_nodes(r, segment.nodes);
        end_segment(frame, segment);
    }
}

Nodes pull_back(DiffState *d, Nodes ys, Nodes xs, Nodes seeds) {
    Span at = d->b->at;
    Reverse r = {d->b, find_activity(d, ys, xs, d->b->region), outermost_frame(d),
                 new_cotangent_map(d, NULL, NULL)};
    FOR_EACH_INDEXED(y_index, y, ys) contribute(&r, y, seeds.items[y_index]);
    pull_in_segments(&r, r.activity->outer);
    d->b->at = at;
    return finished_cotangents(&r, xs);
}
