/* Gradient checkpointing for long loops. Trips are grouped in blocks: reverse mode stores the state
 * at the start of each block, and tapes only one block at a time. A loop with run-time trips has
 * its first trips taped and the rest in blocks, whose states diff/snapshots.h provides. */
#ifndef GRADC_DIFF_CHECKPOINT_LOOPS_H
#define GRADC_DIFF_CHECKPOINT_LOOPS_H

#include "diff/diff_state.h"

/* The graph, with blocks as the options ask in each loop that reverse mode will go through: for its
 * own derivatives, or from its outputs to the inputs `params`. */
const Graph *checkpoint_long_loops(DiffState *d, const Graph *graph, Nodes params);

/* False if the above would change nothing, whatever the `params`. */
bool may_checkpoint_loops(const DiffOptions *options, const Graph *graph);

bool holds_long_dynamic_loop(const Region *region);

#endif
