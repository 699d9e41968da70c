/* Reverses a loop that may be too long for a tape, by Griewank's binomial checkpointing. The mirror
 * carries a stack of snapshots of the loop's state. Each of its trips runs forward from the latest
 * one, leaving more on the way, and then runs the trip itself again. All of that is ordinary graph,
 * so it can be differentiated in turn. */
#ifndef GRADC_DIFF_SNAPSHOTS_H
#define GRADC_DIFF_SNAPSHOTS_H

#include "diff/tape.h"

typedef struct Snapshots Snapshots;

/* Just before the mirror of `source` begins. NULL if the loop is better taped. */
Snapshots *begin_snapshots(TapeFrame *outer, const Region *source);

/* At the start of the mirror's body: the frame in which its trip has run again. */
TapeFrame *replay_from_snapshots(Snapshots *snapshots);

#endif
