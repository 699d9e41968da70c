#include "diff/checkpoint_loops.h"

#include "diff/activity.h"
#include "diff/binding_conflicts.h"
#include "diff/split_loop.h"

#include <math.h>

enum { LEAST_BLOCKED_TRIPS = 8 };

typedef struct {
    const DiffOptions *options;
    Map is_blocked, loop_exits;
} LoopCheckpointer;

static void mark_loops(Context *cx, LoopCheckpointer *blocker, const Activity *activity,
                       Nodes nodes) {
    FOR_EACH(node, nodes) {
        if (node->op == OP_LOOP && node->regions[0]->loop.trips >= LEAST_BLOCKED_TRIPS)
            map_put(cx, &blocker->is_blocked, node, node);
        for (int i = 0; i < region_count(node); i++)
            mark_loops(cx, blocker, activity, active_nodes(activity, node->regions[i]));
    }
}

static void mark_activity(DiffState *d, LoopCheckpointer *blocker, Nodes ys, Nodes xs,
                          const Region *scope) {
    const Activity *activity = find_activity(d, ys, xs, scope, MODE_REVERSE);
    mark_loops(d->cx, blocker, activity, activity->outer);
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

static Node *checkpoint_loop(Copier *copier, Node *node) {
    const LoopCheckpointer *blocker = copier->state;
    if (!map_get(&blocker->is_blocked, node)) return copy_unless_split(copier, node);
    int64_t trips = node->regions[0]->loop.trips;
    int64_t *sizes = NEW_ARRAY(copier->b->cx, int64_t, blocker->options->block_levels + 1);
    choose_sizes(blocker->options, trips, sizes);
    LoopSplit loop_split = begin_loop_split(copier, node, &blocker->loop_exits);
    copy_trips(&loop_split, build_index(copier->b, 0), trips, sizes);
    end_loop_split(&loop_split);
    return NULL;
}

const Graph *checkpoint_long_loops(DiffState *d, const Graph *graph, Nodes params) {
    if (!d->options->block_levels) return graph;
    LoopCheckpointer blocker = {d->options, .loop_exits = find_exits(d->cx, graph)};
    mark_activity(d, &blocker, graph->outputs, params, graph->root);
    Nodes derivatives = find_derivatives(d->cx, graph);
    FOR_EACH(node, derivatives)
        if (node->derivative.kind != DERIVATIVE_JVP)
            mark_activity(d, &blocker, ys_of(node), xs_of(node), node->region);
    return copy_graph(d->cx, graph, checkpoint_loop, &blocker);
}
