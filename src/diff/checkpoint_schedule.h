/* Chooses the checkpoints for reversing a chain of stages: those that recompute least within a
 * budget of memory. They nest, so one may be computed from another, and its memory used again. */
#ifndef GRADC_DIFF_CHECKPOINT_SCHEDULE_H
#define GRADC_DIFF_CHECKPOINT_SCHEDULE_H

#include "base/vector.h"

enum { MOST_STAGES = 64 };

/* Bit k stands for the cut after stage k. */
typedef uint64_t CutSet;

typedef struct {
    double work;
    double tape;     /* bytes that its derivative reads */
    double crossing; /* bytes made up to its end, and used later */
} ChainStage;

/* What becomes of the values of the pass that ran before the reversal. */
typedef enum {
    ORIGINALS_ARE_FREED, /* after their last use */
    ORIGINALS_LAST,      /* to the end, since `_backward` may be called again */
    ORIGINALS_ARE_GONE,  /* as those of a loop's body are */
} Originals;

/* Stages that are computed together, from the nearest cut that is held, and then reversed. */
typedef struct {
    int first, last;
    CutSet held; /* for the segments that follow */
} ScheduledSegment;

typedef struct {
    CutSet held;     /* from the original pass */
    int first_taped; /* which also leaves all the values of the stages from this one on */
    VECTOR(ScheduledSegment) segments; /* the last stages first */
} CheckpointSchedule;

/* It goes over `bytes` where it must, or else would run the chain over `most_sweeps` times. */
CheckpointSchedule schedule_checkpoints(Context *cx, const ChainStage *stages, int count,
                                        Originals originals, double bytes, double most_sweeps);

#endif
