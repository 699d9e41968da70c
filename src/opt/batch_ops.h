/* The batched form of single ops. A value that varies gains a leading axis over the trips. */
#ifndef GRADC_OPT_BATCH_OPS_H
#define GRADC_OPT_BATCH_OPS_H

#include "opt/batch_plan.h"

typedef struct {
    Copier *copier;
    const BatchPlanner *planner;
    BatchPlan plan;
    Node *first; /* the counter of the first trip */
    Node *mask;  /* the trips that run the region in hand, or NULL for all */
    Node *fresh; /* those that no earlier strip ran, or NULL for all */
    Map totals;  /* from each carry to what it has accumulated so far */
} Batcher;

/* With the axis over the trips, even if it does not vary. */
Node *batched(Batcher *batcher, Node *old);

/* `x` on the trips of the mask, which may be NULL for all; and `otherwise` on the rest. */
Node *select_trips(Builder *b, Node *mask, Node *x, Node *otherwise);
Node *both_masks(Builder *b, Node *mask, Node *other);

Nodes live_carries(const Batcher *batcher, const Region *body);
void batch_region(Batcher *batcher, const Region *region);

/* Not for an owner, an exit or an accumulator. */
Node *batch_node(Batcher *batcher, Node *old);

/* These keep `totals`. The first takes the carry's value before a strip, and the last gives it
 * after. `update` is a node that the carry passes through. */
void begin_accumulating(Batcher *batcher, const Node *carry, Node *before);
void accumulate(Batcher *batcher, const Node *update);
Node *end_accumulating(Batcher *batcher, const Node *carry, Node *before);

/* Likewise around a loop over strips, whose carry may be a vector of totals. */
Node *before_strips(Batcher *batcher, const Node *carry, Node *initial);
Node *after_strips(Batcher *batcher, const Node *carry, Node *initial, Node *final);

#endif
