/* Whether a reverse loop is a linear recurrence of a few scalars, and gains from preaccumulate.c.
 */
#ifndef GRADC_OPT_LINEAR_RECURRENCE_H
#define GRADC_OPT_LINEAR_RECURRENCE_H

#include "opt/batch_plan.h"

enum { MOST_STATES = 8 };

typedef struct {
    const Region *body;
    int64_t width; /* the trips of a strip */
    Nodes state;   /* the carries that are read */
    Nodes totals;  /* those that are only added to */
    Nodes step;    /* the nodes that the next state needs, in order */
    Map dependents;
} LinearRecurrence;

/* By body: each that would take at most that share of its time in strips. */
Map find_linear_recurrences(Context *cx, const BatchPlanner *planner, const Graph *graph,
                            double share);

/* Multiplies their coefficients together before those meet the state. */
Graph *regroup_recurrences(Context *cx, const Graph *graph, const Map *recurrences);

static inline bool depends_on_state(const LinearRecurrence *recurrence, const Node *node) {
    return map_get(&recurrence->dependents, node);
}

#endif
