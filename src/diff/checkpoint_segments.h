/* Gradient checkpointing for straight-line code, such as the layers of a network. It goes back in
 * segments, whose values reverse mode computes again from a few that it holds. */
#ifndef GRADC_DIFF_CHECKPOINT_SEGMENTS_H
#define GRADC_DIFF_CHECKPOINT_SEGMENTS_H

#include "diff/activity.h"
#include "diff/checkpoint_schedule.h"
#include "diff/tape.h"

typedef struct {
    Nodes nodes; /* the active ones */
    CutSet held; /* once they are reversed */
} Segment;

typedef VECTOR(Segment) Segments;

/* Cuts the frame's active `nodes` to suit the options' `checkpoint_bytes`, and has the frame forget
 * what is not to be stored. The last segment comes first. */
Segments cut_segments(TapeFrame *frame, const Activity *activity, Nodes nodes);

/* Forgets the values that were computed for the segment, but for those that it holds. */
void end_segment(TapeFrame *frame, Segment segment);

#endif
