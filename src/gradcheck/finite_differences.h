/* Judges a computed derivative by central differences. No one step size suits every scale, so it
 * tries a range of them and trusts the one at which they converge. */
#ifndef GRADC_GRADCHECK_FINITE_DIFFERENCES_H
#define GRADC_GRADCHECK_FINITE_DIFFERENCES_H

#include <stdbool.h>

/* From best to worst. */
typedef enum {
    VERDICT_RIGHT,
    VERDICT_UNCLEAR, /* the differences settle at no step, as in chaos */
    VERDICT_KINK,    /* or a jump, or the edge of the domain */
    VERDICT_CUT,     /* wrong, but for a reason that the model gives */
    VERDICT_NOT_FINITE,
    VERDICT_WRONG,
} SlopeVerdict;

enum { MOST_STEPS = 24 };

/* A function of one variable, whose unit is about the size of its value at the point. */
typedef struct {
    double centre;
    double size;         /* of the terms in `centre`, which sets its rounding error */
    double reach;        /* likewise for the variable: 1, or 0 at zero */
    double solver_error; /* how far an iteration may have stopped from the exact value */
    int count;
    double steps[MOST_STEPS];                    /* each a tenth of the one before */
    double above[MOST_STEPS], below[MOST_STEPS]; /* NaN where the function failed */
} Samples;

typedef struct {
    SlopeVerdict verdict;
    double slope;     /* by the differences */
    bool is_measured; /* whether `slope` stands out from rounding */
} SlopeJudgement;

/* Below this, a relative error counts as none. */
#define SLOPE_TOLERANCE 1e-6

double central_difference(const Samples *samples, int step);

/* `negligible` is how far rounding may take the claim from a slope of zero. */
SlopeJudgement judge_slope(const Samples *samples, double claim, double negligible);

#endif
