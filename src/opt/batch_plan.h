/* Whether a loop's trips can run side by side, whether that pays, and how many at once. */
#ifndef GRADC_OPT_BATCH_PLAN_H
#define GRADC_OPT_BATCH_PLAN_H

#include "opt/passes.h"

enum { MOST_UNROLLED_STRIPS = 5 };

/* What planning needs to know of the whole graph. */
typedef struct {
    const Target *target;
    const bool *live;
    Map exits;
    bool may_have_lengths; /* so a tensor may have fewer rows than its type says */
} BatchPlanner;

typedef struct {
    const Region *body;
    int64_t width;       /* the trips that run at once; 0 if the loop is better left as it is */
    bool is_one_vector;  /* a scalar of the body becomes a single vector, for a register */
    bool is_straight;    /* it holds no loop or branch */
    double trip_cost;    /* in additions, on a target with vectors */
    bool unrolls_strips; /* as suits a Jacobian with few directions */
    bool has_stacks;
    bool has_tensors; /* among its arithmetic */
    Map varying;      /* the nodes that differ from trip to trip */
    /* Each carry is an accumulator: trips add to it, or write into it, and never read it. This
     * leads to the carry from each node that it passes through. */
    Map accumulators;
    Map ops;      /* from such a carry to the row of its op: ADD, MAXIMUM, MINIMUM or PUT */
    Map guarded;  /* the arms to skip if no trip takes them */
    Map in_range; /* the views that even a trip which does not take their arm may use */
} BatchPlan;

BatchPlanner new_batch_planner(Context *cx, const Graph *graph, const Target *target);
BatchPlan plan_batch(Context *cx, const BatchPlanner *planner, const Node *loop);

/* Whether some loop would run as single vectors but for a few tensors, which are better split. */
bool has_tensors_in_lanes(Context *cx, const Graph *graph, const Target *target);

/* Whether its op has no form for whole vectors. */
bool goes_lane_by_lane(const Node *node);

/* Fills in `accumulators` and `ops`. False if a carry is no accumulator. */
bool find_accumulators(Context *cx, const BatchPlanner *planner, BatchPlan *plan);

static inline Op accumulating_op(const BatchPlan *plan, const Node *carry) {
    const OpInfo *row = map_get(&plan->ops, carry);
    return row ? (Op)(row - op_table) : OP_ADD;
}

static inline int64_t strip_count(const BatchPlan *plan) {
    return (plan->body->loop.trips + plan->width - 1) / plan->width;
}

/* Whether trips may differ in how often they run this inner loop. */
static inline bool diverges(const BatchPlan *plan, const Region *inner) {
    return inner->condition || (inner->loop.count && map_get(&plan->varying, inner->loop.count));
}

/* Whether the i32 moves evenly with the loop's counter; and then by how much on each trip. */
bool find_index_step(const Region *body, const Map *varying, const Node *index, int64_t *step);

#endif
