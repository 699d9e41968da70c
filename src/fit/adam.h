/* Adam on shuffled batches. An iteration is a step, and the history has each epoch's mean loss. */
#ifndef GRADC_FIT_ADAM_H
#define GRADC_FIT_ADAM_H

#include "fit/batches.h"
#include "fit/fit.h"

typedef struct {
    int64_t epochs;
    double rate;
    uint64_t seed;
    /* Takes the fit's watcher, once `best` and `loss` are those of the epoch. */
    void (*end_epoch)(Context *cx, void *watcher, int64_t epoch);
} AdamOptions;

int64_t steps_in_epoch(const Batches *batches);

/* The fit's callable is of with_adam_step. */
void minimise_in_batches(Context *cx, Fit *fit, const Batches *batches, AdamOptions options);

#endif
