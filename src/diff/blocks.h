/* Checkpoints over the trips of long loops: reverse mode stores the state at the start of each
 * block of trips, and a tape for only one block at a time. */
#ifndef GRADC_DIFF_BLOCKS_H
#define GRADC_DIFF_BLOCKS_H

#include "diff/differ.h"

/* The graph, with blocks as the options ask in each loop that reverse mode will go through: for its
 * own derivatives, or from its outputs to the inputs `params`. */
const Graph *block_long_loops(Differ *d, const Graph *graph, Nodes params);

#endif
