/* Seeded random inputs. */
#ifndef GRADC_GRADCHECK_RANDOM_INPUTS_H
#define GRADC_GRADCHECK_RANDOM_INPUTS_H

#include "graph/program.h"

typedef struct {
    uint64_t state; /* the seed, to begin with */
} Random;

/* From `least`, and less than `limit`. */
double random_between(Random *random, double least, double limit);

/* Fills a C array with values of order 1. Each attempt, counted from 0, draws from other ranges,
 * so that one may suit a model that needs positive numbers, small indices or a definite matrix. */
void draw_input(Random *random, Type type, void *data, int attempt);

/* On random inputs a `while` may never end. In this copy, one that goes on too long fails as an
 * `assert` does. */
Export *with_trip_limit(Context *cx, const Export *export);

#endif
