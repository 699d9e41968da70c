/* Shares out the memory for reversing a loop whose trips are not known until it runs. */
#ifndef GRADC_DIFF_LOOP_BUDGET_H
#define GRADC_DIFF_LOOP_BUDGET_H

#include "diff/diff_state.h"

/* A loop with no more trips than this is taped like any other. */
enum { ALWAYS_TAPED_TRIPS = 32 };

typedef struct {
    Nodes state;         /* the carries that the reverse pass may read; not mere running sums */
    double trip_bytes;   /* of tape */
    double trip_work;    /* roughly, in additions */
    int64_t taped_trips; /* that fit the whole budget */
    int64_t first_trips; /* that the first run tapes, so that a short loop never runs again */
    int64_t block_trips; /* that are run again from one snapshot, and taped together */
    int64_t snapshots;
} LoopBudget;

LoopBudget budget_for(const DiffState *d, const Region *body);

#endif
