/* Gradient checkpointing for straight-line code, such as the layers of a network. It is cut into
 * segments, whose inner values reverse mode computes again instead of storing. */
#ifndef GRADC_DIFF_CHECKPOINT_SEGMENTS_H
#define GRADC_DIFF_CHECKPOINT_SEGMENTS_H

#include "graph/graph.h"

typedef struct {
    Nodes nodes;
    Map is_forgotten; /* those that reverse mode computes again, since no later segment uses them */
} Segment;

typedef VECTOR(Segment) Segments;

/* Cuts nodes that are in order into at most `count` runs that make about as many bytes each, at
 * places that few bytes cross. */
Segments cut_segments(Context *cx, Nodes nodes, int count);

#endif
