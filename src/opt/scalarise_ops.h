/* Scalar replacement of single ops. A split tensor is held as one scalar node for each element. */
#ifndef GRADC_OPT_SCALARISE_OPS_H
#define GRADC_OPT_SCALARISE_OPS_H

#include "opt/batch_plan.h"

enum { MOST_SPLIT_ELEMENTS = 1024, BUDGETS_IN_LANES = 3 };

typedef struct {
    Copier *copier;
    const Target *target;
    bool unrolls_jacobians;
    Map elements;      /* from an old tensor that is split to its new scalars */
    Map columns;       /* from an old STACK of split items to a new STACK of each element */
    Map split_carries; /* those that an earlier try showed to be better split */
    Map kept_rolled;   /* the loops that an earlier try showed to be too large */
    Map outputs;
    BatchPlanner planner;
    bool is_in_lanes; /* within a loop that will be batched */
    bool splits_all;  /* there each scalar is one vector, so a small tensor gains nothing */
    int64_t spent;    /* operations, in the region in hand */
} Scalariser;

/* In vector lanes, each operation that folds is saved for many trips. */
static inline int64_t scalar_budget(const Scalariser *s) {
    return (int64_t)s->target->scalar_budget * (s->is_in_lanes ? BUDGETS_IN_LANES : 1);
}

/* NULL unless the node is split. */
Node **split_form(const Scalariser *s, const Node *old);
void set_split_form(Scalariser *s, const Node *old, Node **elements);

/* These work whether or not the node is split. */
Node **elements_of(Scalariser *s, Node *old);
Node *whole_form(Scalariser *s, Node *old);

/* The node's elements as scalars, or NULL if it is better left a tensor. Not for an owner or an
 * exit. */
Node **try_splitting(Scalariser *s, Node *old);

#endif
