/* Data with more rows than an export takes at once. It stays as it was read, and is converted a
 * batch at a time. */
#ifndef GRADC_FIT_BATCHES_H
#define GRADC_FIT_BATCHES_H

#include "driver/callable.h"

typedef struct {
    int argument; /* its position among the callable's */
    Array all;
} BatchedInput;

/* With no inputs, it is the one batch that the callable already holds: a row and a size of 1. */
typedef struct {
    VECTOR(BatchedInput) inputs;
    int64_t rows, size;
} Batches;

/* Fills the arguments with the rows from `first` on among the `count` in `order`, going round from
 * the last to the first. */
void fill_batch(const Batches *batches, const Callable *callable, const int32_t *order,
                int64_t count, int64_t first);

/* From 0 up. */
int32_t *row_order(Context *cx, const Batches *batches);

/* The mean over the rows of each scalar result, as an f64. A first result that is a tensor gives
 * its mean square. Returns 0, or the status of a call that failed. */
int average_results(Context *cx, const Batches *batches, const Callable *callable,
                    NamedArrays *means);

#endif
