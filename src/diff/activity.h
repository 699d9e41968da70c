/* Activity analysis: a node is active if it depends on an x and a y depends on it. Only active
 * nodes get a tangent or a cotangent. */
#ifndef GRADC_DIFF_ACTIVITY_H
#define GRADC_DIFF_ACTIVITY_H

#include "diff/diff_state.h"

typedef struct {
    Map marks;
    Map members;             /* Nodes, by region or by owner */
    Nodes outer;             /* the active nodes of `scope` and the regions around it, in order */
    bool lacks_forward_rule; /* for an active call */
} Activity;

/* Looks at one trip of the loops around `scope`, so their carries are leaves, and at all the trips
 * of other loops. */
Activity *find_activity(DiffState *d, Nodes ys, Nodes xs, const Region *scope);

bool is_active(const Activity *activity, const Node *node);

/* In order. An owner or a call stands for its exits, and carries are left out. */
Nodes active_nodes(const Activity *activity, const Region *region);
Nodes active_exits(const Activity *activity, const Node *owner);

/* Whether a change in that operand can change the node smoothly. */
bool is_differentiable_in(const Node *node, int operand);

/* Counts one step of a search, and fails when all searches together have gone too far. */
void count_visit(DiffState *d);

#endif
