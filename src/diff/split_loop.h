/* Copies a loop as a sequence of single trips, shorter loops and checkpointed blocks. Peeling,
 * unrolling and loop checkpointing are all built on this. */
#ifndef GRADC_DIFF_SPLIT_LOOP_H
#define GRADC_DIFF_SPLIT_LOOP_H

#include "graph/copy.h"

typedef struct {
    Copier *copier;
    const Region *body;
    Nodes exits;
    /* The live carries, then the stacks, which are filled in a trip at a time; and their values
     * after the trips that have been copied so far. */
    Nodes sources, state;
} LoopSplit;

/* The copier must know which nodes are live. */
LoopSplit begin_loop_split(Copier *copier, const Node *loop, const Map *loop_exits);

/* Trips are numbered in the order in which they run, from 0. */
void copy_trip(LoopSplit *loop_split, Node *number);

/* As a loop. `blocks` lists sizes, largest first, and ends in 0: the trips are grouped in
 * checkpoints of the first size, those in checkpoints of the second, and so on. */
void copy_trips(LoopSplit *loop_split, Node *first, int64_t count, const int64_t *blocks);

/* A new loop that carries the state, for trips that the caller copies into it. */
Region *begin_part(LoopSplit *loop_split, LoopSpec loop);
Node *end_part(LoopSplit *loop_split);

/* Ends a checkpoint that the caller began, and brings the state out of it. */
void leave_checkpoint(LoopSplit *loop_split);

/* Of a dynamic loop: those of the `most` trips from `first` on that run, as a loop. */
Node *copy_dynamic_trips(LoopSplit *loop_split, int64_t first, int64_t most);

/* What is copied between these two runs only if the loop makes the trip of that number. */
typedef struct {
    Node *runs;
    Nodes before;
} TripGuard;

TripGuard begin_trip_guard(LoopSplit *loop_split, int64_t number);
void end_trip_guard(LoopSplit *loop_split, TripGuard guard);

/* Sets the copies of the loop's exits. */
void end_loop_split(LoopSplit *loop_split);

/* Like copy_node, but an exit of a split loop keeps the copy that it was given. The rewrite must
 * have returned NULL for that loop. */
Node *copy_unless_split(Copier *copier, Node *node);

#endif
