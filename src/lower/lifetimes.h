/* Liveness analysis: the intervals in which each buffer holds a value that may still be read.
 * Program points, called moments, number the statements and each block's start and end, in the
 * order of the text. */
#ifndef GRADC_LOWER_LIFETIMES_H
#define GRADC_LOWER_LIFETIMES_H

#include "loops/loop_code.h"

typedef struct {
    int first, last;
} Interval;

typedef VECTOR(Interval) Lifetime;

typedef struct {
    Lifetime *of;                   /* by the id of a home; sorted, and at most touching */
    VECTOR(Statement *) statements; /* by moment; NULL at a block's start and end */
} Lifetimes;

Lifetimes find_lifetimes(Context *cx, const LoopCode *code);

/* The position of the first interval that ends at or after the moment; else the count. */
int first_ending_from(Lifetime life, int moment);

/* Adds the intervals of `from` to `to`, keeping it sorted. */
void merge_lifetime(Context *cx, Lifetime *to, Lifetime from);

#endif
