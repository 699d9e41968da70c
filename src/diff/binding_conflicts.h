/* Finds the derivatives that cannot be taken on the graph as it stands.
 *
 * `grad(y, x)` counts every use of the binding that x holds. There are two kinds of conflict. After
 * a branch or around a loop, x is a MERGE, CARRY or FINAL that aliases a binding, and y may use
 * that binding by another route. And a derivative inside a loop sees only its own trip, though y
 * may depend on x through earlier ones. */
#ifndef GRADC_DIFF_BINDING_CONFLICTS_H
#define GRADC_DIFF_BINDING_CONFLICTS_H

#include "diff/diff_state.h"

/* GUARD_FIRST puts a dynamic loop in a branch that runs only if the loop makes a trip. */
typedef enum { PEEL_FIRST = 1, PEEL_LAST = 2, UNROLL = 4, GUARD_FIRST = 8 } PeelKind;

typedef struct {
    unsigned cuts;
    const Node *derivative; /* one that needs them */
    Node *variable;         /* and its x that does */
} PeelPlan;

/* Carries that may keep their first bindings for any number of trips, and the nodes before the loop
 * by which a derivative in it also depends on those bindings. */
typedef struct {
    Nodes carries, links;
} Lingering;

typedef struct {
    Map peel_plans; /* by loop */
    Map lingering;  /* by loop */
    Nodes split;    /* derivatives whose MERGE xs must give way to the bindings that they merge */
} Conflicts;

/* The live derivatives of a graph, in order. */
Nodes find_derivatives(Context *cx, const Graph *graph);

Conflicts find_conflicts(DiffState *d, Nodes derivatives);

/* The xs and all that they may stand for; with `only_merges`, not looking into loops. */
Nodes find_aliases(DiffState *d, Nodes xs, bool only_merges);

/* A named value, carried by the loop or made before it, by which the peel plan's derivative depends
 * on its variable; or NULL. */
const Node *find_link(DiffState *d, const PeelPlan *peel_plan, const Region *body);

/* A graph with the same meaning and no conflicts. */
const Graph *resolve_conflicts(DiffState *d, const Graph *graph);

#endif
