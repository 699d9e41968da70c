/* Checks a model's derivatives against central differences. */
#ifndef GRADC_GRADCHECK_GRADCHECK_H
#define GRADC_GRADCHECK_GRADCHECK_H

#include "driver/callable.h"
#include "gradcheck/compare.h"

typedef struct {
    NamedArrays arguments; /* one for each leaf, in order */
    NamedArrays missing;   /* those of them to fill at random */
    uint64_t seed;
    Engine engine;
} CheckOptions;

/* The export by its arguments, or one derivative that the model takes. */
typedef struct {
    Span at; /* of the derivative, or NOWHERE */
    Leaves xs, ys;
    const Finding *findings; /* for each of xs; NULL if the inputs do not lead to it */
} CheckedSite;

typedef VECTOR(CheckedSite) CheckedSites;

/* `export` is as loaded, with every float an f64. Fails if no inputs give a finite value. */
CheckedSites check_derivatives(Context *cx, const Program *program, const Export *export,
                               const CheckOptions *options);

#endif
