#include "diff/checkpoint_loops.h"

#include "diff/activity.h"
#include "diff/binding_conflicts.h"
#include "diff/loop_budget.h"
#include "diff/split_loop.h"
#include "diff/tape.h"

#include <math.h>

enum { LEAST_BLOCKED_TRIPS = 8, MOST_UNROLLED_LAYERS = 32 };

typedef struct {
    DiffState *d;
    Map is_blocked, is_unrolled, loop_exits;
    Map runs_again;         /* the loops to put in a checkpoint */
    const Node *derivative; /* in hand; NULL for the gradient of the `param` arguments */
    Map reverses_loop;      /* by derivative */
    bool drops_checks;
} LoopCheckpointer;

static bool is_long_dynamic_loop(const Node *node) {
    return node->op == OP_LOOP && node->regions[0]->loop.is_dynamic &&
           node->regions[0]->loop.trips > ALWAYS_TAPED_TRIPS;
}

bool holds_long_dynamic_loop(const Region *region) {
    return holds_node(region, is_long_dynamic_loop);
}

static bool is_loop_nest(const Node *node) {
    return node->op == OP_LOOP && holds_op(node->regions[0], OP_LOOP);
}

bool may_checkpoint_loops(const DiffOptions *options, const Graph *graph) {
    return options->block_levels || options->unrolls_layers ||
           holds_long_dynamic_loop(graph->root) || holds_node(graph->root, is_loop_nest);
}

/* A tape that is far past the cache is slower to write and read than light work is to do again. */
static bool is_quicker_to_run_again(const LoopCheckpointer *blocker, const Node *loop,
                                    double runs) {
    enum {
        LARGE_BYTES = 8 << 20,
        HUGE_BYTES = 256 << 20,
        ADDITIONS_FOR_A_BYTE = 4,
        LEAST_TRIPS = 8
    };
    const Region *body = loop->regions[0];
    if (runs == 1 || body->loop.is_dynamic || body->loop.trips < LEAST_TRIPS ||
        blocker->d->options->block_levels)
        return false;
    LoopBudget budget = budget_for(blocker->d, body);
    double bytes = runs * (double)body->loop.trips * budget.trip_bytes;
    FOR_EACH(exit, exits_of(&blocker->loop_exits, loop))
        if (exit->op == OP_STACK) return false;
    return bytes > HUGE_BYTES ||
           (bytes > LARGE_BYTES && budget.trip_work <= ADDITIONS_FOR_A_BYTE * budget.trip_bytes);
}

/* Only the innermost of a nest is cut up, since each part is another copy of its body. */
static bool gains_from_tape(const LoopCheckpointer *blocker, const Node *loop) {
    FOR_EACH(exit, exits_of(&blocker->loop_exits, loop))
        if (exit->op == OP_STACK) return false;
    /* The reverse pass of an earlier derivative, which is in blocks already. */
    if (loop->regions[0]->loop.reversed) return false;
    LoopBudget budget = budget_for(blocker->d, loop->regions[0]);
    return budget.state.count && budget.block_trips >= LEAST_BLOCKED_TRIPS &&
           !holds_long_dynamic_loop(loop->regions[0]);
}

/* As a loop over the blocks of a network is. */
static bool passes_tensor_on(const Activity *activity, const Region *body) {
    if (body->loop.is_dynamic || body->loop.trips > MOST_UNROLLED_LAYERS || holds_op(body, OP_LOOP))
        return false;
    FOR_EACH(carry, body->carries)
        if (carry->type.rank && is_active(activity, carry)) return true;
    return false;
}

/* `runs` is how many times the tapes of the loops around the nodes would hold them. */
static void mark_loops(LoopCheckpointer *blocker, const Activity *activity, Nodes nodes,
                       double runs) {
    Context *cx = blocker->d->cx;
    FOR_EACH(node, nodes) {
        double runs_inside = runs;
        if (map_get(&blocker->reverses_loop, node)) blocker->d->reverses_twice = true;
        if (is_long_dynamic_loop(node)) {
            if (blocker->derivative)
                map_put(cx, &blocker->reverses_loop, blocker->derivative, node);
            if (gains_from_tape(blocker, node)) map_put(cx, &blocker->is_blocked, node, node);
            if (runs > 1 && map_get(&blocker->is_blocked, node))
                map_put(cx, &blocker->runs_again, node, node);
            runs_inside = 1;
        } else if (node->op == OP_LOOP && blocker->d->options->unrolls_layers &&
                   passes_tensor_on(activity, node->regions[0])) {
            map_put(cx, &blocker->is_unrolled, node, node);
        } else if (node->op == OP_LOOP) {
            LoopSpec loop = node->regions[0]->loop;
            if (blocker->d->options->block_levels && !loop.is_dynamic &&
                loop.trips >= LEAST_BLOCKED_TRIPS)
                map_put(cx, &blocker->is_blocked, node, node);
            if (is_quicker_to_run_again(blocker, node, runs)) {
                map_put(cx, &blocker->runs_again, node, node);
                runs_inside = 1;
            }
            runs_inside *= (double)loop.trips;
        }
        for (int i = 0; i < region_count(node); i++)
            mark_loops(blocker, activity, active_nodes(activity, node->regions[i]), runs_inside);
    }
}

static void mark_activity(DiffState *d, LoopCheckpointer *blocker, Nodes ys, Nodes xs,
                          const Region *scope) {
    const Activity *activity = find_activity(d, ys, xs, scope);
    mark_loops(blocker, activity, activity->outer, 1);
}

/* Memory is least when each level's states take as much of it as the innermost tape. Each size
 * divides the one before, so that only the outermost level leaves trips over. */
static void choose_sizes(const DiffOptions *options, int64_t trips, int64_t *sizes) {
    int levels = options->block_levels;
    double states = pow((double)trips * options->tape_per_state, 1.0 / (levels + 1));
    sizes[levels - 1] = (int64_t)ceil(states / options->tape_per_state);
    for (int level = levels - 2; level >= 0; level--)
        sizes[level] = sizes[level + 1] * (int64_t)ceil(states);
    sizes[levels] = 0;
}

static void copy_in_static_blocks(LoopSplit *loop_split, const DiffOptions *options) {
    Builder *b = loop_split->copier->b;
    int64_t trips = loop_split->body->loop.trips;
    int64_t *sizes = NEW_ARRAY(b->cx, int64_t, options->block_levels + 1);
    choose_sizes(options, trips, sizes);
    copy_trips(loop_split, build_index(b, 0), trips, sizes);
}

/* `count` trips from `first` on, as a loop over blocks of `size`. */
static void copy_counted_blocks(LoopSplit *loop_split, int64_t first, Node *count, int64_t size) {
    Builder *b = loop_split->copier->b;
    Node *whole = build_with_number(b, OP_FLOOR_DIV, build_unary(b, OP_NEG, count), (double)size);
    LoopSpec blocks = {UNBOUNDED_TRIPS, .is_dynamic = true, .count = build_unary(b, OP_NEG, whole)};
    Node *done =
        build_with_number(b, OP_MUL, begin_part(loop_split, blocks)->counter, (double)size);
    Node *left = build_binary(b, OP_SUB, count, done);
    LoopSpec block = {size, .is_dynamic = true, .keeps_order = true,
                      .count = build_with_number(b, OP_MINIMUM, left, (double)size)};
    Node *start = build_with_number(b, OP_ADD, done, (double)first);
    copy_trip(loop_split, build_binary(b, OP_ADD, start, begin_part(loop_split, block)->counter));
    end_part(loop_split);
    end_part(loop_split);
}

/* The first trips are taped. The rest run as they are, for their values and their number, and take
 * their derivatives from a copy in blocks, which only the reverse pass runs. */
static void copy_with_first_trips_taped(LoopSplit *loop_split, LoopCheckpointer *blocker) {
    Builder *b = loop_split->copier->b;
    LoopBudget budget = budget_for(blocker->d, loop_split->body);
    if (loop_split->body->loop.trips <= budget.taped_trips) {
        copy_dynamic_trips(loop_split, 0, UNBOUNDED_TRIPS);
        return;
    }
    copy_dynamic_trips(loop_split, 0, budget.first_trips);
    LoopSplit blocks = *loop_split;
    blocks.state.items =
        duplicate(b->cx, blocks.state.items, (size_t)blocks.state.count, sizeof(Node *));
    Node *rest = copy_dynamic_trips(loop_split, budget.first_trips, UNBOUNDED_TRIPS);

    bool dropped_checks = blocker->drops_checks;
    blocker->drops_checks = true;
    copy_counted_blocks(&blocks, budget.first_trips, build_trip_count(b, rest), budget.block_trips);
    blocker->drops_checks = dropped_checks;
    FOR_EACH_INDEXED(i, value, loop_split->state)
        if (is_float(value->type.dtype))
            loop_split->state.items[i] = build_with_gradient(b, value, blocks.state.items[i]);
}

static Node *checkpoint_loop(Copier *copier, Node *node) {
    LoopCheckpointer *blocker = copier->state;
    if (blocker->drops_checks && is_check(node->op)) return copy_without_checks(copier, node);
    bool is_blocked = map_get(&blocker->is_blocked, node);
    bool runs_again = map_get(&blocker->runs_again, node);
    bool is_unrolled = map_get(&blocker->is_unrolled, node);
    if (!is_blocked && !runs_again && !is_unrolled) return copy_unless_split(copier, node);
    LoopSplit loop_split = begin_loop_split(copier, node, &blocker->loop_exits);
    if (runs_again) begin_checkpoint(copier->b);
    if (is_unrolled)
        for (int64_t trip = 0; trip < loop_split.body->loop.trips; trip++)
            copy_trip(&loop_split, build_index(copier->b, trip));
    else if (loop_split.body->loop.is_dynamic)
        copy_with_first_trips_taped(&loop_split, blocker);
    else if (!is_blocked)
        copy_trips(&loop_split, build_index(copier->b, 0), loop_split.body->loop.trips,
                   (int64_t[]){0});
    else
        copy_in_static_blocks(&loop_split, blocker->d->options);
    if (runs_again) leave_checkpoint(&loop_split);
    end_loop_split(&loop_split);
    return NULL;
}

static LoopCheckpointer choose_loops(DiffState *d, const Graph *graph, Nodes params) {
    LoopCheckpointer blocker = {d, .loop_exits = find_exits(d->cx, graph)};
    Nodes derivatives = find_derivatives(d->cx, graph);
    FOR_EACH(node, derivatives) {
        blocker.derivative = node;
        if (node->derivative.kind != DERIVATIVE_JVP)
            mark_activity(d, &blocker, ys_of(node), xs_of(node), node->region);
    }
    blocker.derivative = NULL;
    mark_activity(d, &blocker, graph->outputs, params, graph->root);
    return blocker;
}

const Graph *checkpoint_long_loops(DiffState *d, const Graph *graph, Nodes params) {
    if (!may_checkpoint_loops(d->options, graph)) return graph;
    bool reversed_twice = d->reverses_twice;
    LoopCheckpointer blocker = choose_loops(d, graph, params);
    /* That shrinks the budget by which the earlier loops were chosen. */
    if (d->reverses_twice != reversed_twice) blocker = choose_loops(d, graph, params);
    if (!blocker.is_blocked.count && !blocker.runs_again.count && !blocker.is_unrolled.count)
        return graph;
    return copy_graph(d->cx, graph, checkpoint_loop, &blocker);
}
