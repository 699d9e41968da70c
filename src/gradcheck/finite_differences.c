#include "gradcheck/finite_differences.h"

#include <float.h>
#include <math.h>

/* A difference is trusted to within this many times its estimated error. */
#define MARGIN 10
/* One that is known to within this fraction is a measurement, and not just noise. */
#define MEASURED 1e-3

double central_difference(const Samples *s, int step) {
    return (s->above[step] - s->below[step]) / (2 * s->steps[step]);
}

static double rounding_error(const Samples *s, int step) {
    double size = fmax(s->size, fmax(fabs(s->above[step]), fabs(s->below[step])));
    return DBL_EPSILON * (size + s->reach * fabs(central_difference(s, step))) / s->steps[step];
}

/* From how the difference moves between neighbouring steps. NaN at the ends of the ladder. */
static double uncertainty(const Samples *s, int step) {
    if (step == 0 || step == s->count - 1) return NAN;
    double slope = central_difference(s, step);

    /* Cancellation inside the function is noise that its value hides, but finer steps show. */
    double noise = 0;
    for (int finer = step + 1; finer < s->count; finer++)
        noise = fmax(noise, fabs(central_difference(s, finer) - slope) * s->steps[finer]);
    return fabs(slope - central_difference(s, step - 1)) / 10 +
           fabs(slope - central_difference(s, step + 1)) + rounding_error(s, step) +
           noise / s->steps[step];
}

/* The step with the least uncertainty, absolute or relative to its slope; -1 if none is finite. */
static int surest_step(const Samples *s, bool is_relative) {
    int best = -1;
    double least = INFINITY;
    for (int step = 0; step < s->count; step++) {
        double doubt = uncertainty(s, step) / (is_relative ? fabs(central_difference(s, step)) : 1);
        if (doubt < least) {
            least = doubt;
            best = step;
        }
    }
    return best;
}

static int closest_step(const Samples *s, double claim) {
    int best = 0;
    double least = INFINITY;
    for (int step = 0; step < s->count; step++) {
        double miss = fabs(central_difference(s, step) - claim);
        if (miss < least) {
            least = miss;
            best = step;
        }
    }
    return best;
}

/* The right-hand slope less the left-hand one. It shrinks with the step, except at a kink. */
static double gap(const Samples *s, int step) {
    return (s->above[step] + s->below[step] - 2 * s->centre) / s->steps[step];
}

/* How far the slope moves when the variable is rounded. Near a minimum that limits the claim. */
static double claim_error(const Samples *s, int step) {
    return MARGIN * DBL_EPSILON * s->reach * fabs(gap(s, step)) / s->steps[step];
}

static bool has_kink(const Samples *s, int step, double miss) {
    double coarse = gap(s, step), fine = gap(s, step + 1);
    return fabs(coarse - fine) < 0.1 * fabs(fine) &&
           fabs(fine) > MARGIN * rounding_error(s, step + 1) && fabs(fine) > 0.1 * miss;
}

/* Whether finer steps see far steeper slopes than `step` does, and not from rounding. */
static bool is_rough(const Samples *s, int step) {
    double bound = fabs(central_difference(s, step)) + uncertainty(s, step);
    for (int finer = step + 1; finer < s->count; finer++)
        if (fabs(central_difference(s, finer)) > 100 * (bound + rounding_error(s, finer)))
            return true;
    return false;
}

/* A rise that does not shrink with the step, and is too large to be rounding. */
static bool has_jump(const Samples *s) {
    int last = s->count - 1;
    double rise = s->above[last] - s->below[last];
    return fabs(rise) > SLOPE_TOLERANCE * fmax(s->size, 1) &&
           fabs(s->above[last - 2] - s->below[last - 2] - rise) < 0.01 * fabs(rise);
}

/* At 0, terms that cancel leave a steady slope at steps so fine that rounding swallows one of them.
 * Larger steps show that the function is flat: it never moves by more than rounding. */
static bool is_residue(const Samples *s, int step) {
    const double rounding = MARGIN * MARGIN * DBL_EPSILON;
    if (s->reach != 0 || s->steps[step] > rounding) return false;
    for (int other = 0; other < s->count; other++)
        if (!(fabs(s->above[other] - s->below[other]) < rounding)) return false;
    return fabs(central_difference(s, 0)) < MEASURED * fabs(central_difference(s, step));
}

/* A solver's error is smooth, so it has a slope of its own, but it cannot fake a large rise. */
static bool solver_explains(const Samples *s, double claim) {
    for (int step = 0; step < s->count; step++)
        if (fabs(central_difference(s, step) - claim) >
            MARGIN * uncertainty(s, step) + s->solver_error / s->steps[step])
            return false;
    return s->solver_error > 0;
}

SlopeJudgement judge_slope(const Samples *s, double claim, double negligible) {
    /* Agreement to so many digits at any step is no accident. */
    double closest = central_difference(s, closest_step(s, claim));
    if (fabs(closest - claim) < SLOPE_TOLERANCE * fabs(claim))
        return (SlopeJudgement){VERDICT_RIGHT, closest, true};

    int step = surest_step(s, true);
    bool is_measured =
        step >= 0 && uncertainty(s, step) < MEASURED * fabs(central_difference(s, step));
    if (!is_measured) step = surest_step(s, false);
    if (step < 0) return (SlopeJudgement){VERDICT_KINK, NAN, false};
    if (fabs(claim) <= negligible && is_residue(s, step))
        return (SlopeJudgement){VERDICT_RIGHT, central_difference(s, 0), false};

    SlopeJudgement judgement = {VERDICT_WRONG, central_difference(s, step), is_measured};
    double miss = fabs(judgement.slope - claim);
    /* A saturated slope such as 1 - tanh(x)^2 has few right digits, but errs by next to nothing. */
    double size = fabs(judgement.slope);
    double allowed =
        MARGIN * (uncertainty(s, step) + claim_error(s, step)) +
        (is_measured ? SLOPE_TOLERANCE * size + fmin(negligible, 0.005 * size) : negligible);
    if (!isfinite(claim))
        judgement.verdict = VERDICT_NOT_FINITE;
    else if ((!is_measured && has_jump(s)) || (miss > allowed && has_kink(s, step, miss)))
        judgement.verdict = VERDICT_KINK;
    else if (miss <= allowed)
        judgement.verdict = VERDICT_RIGHT;
    else if (claim == 0 && solver_explains(s, claim))
        judgement = (SlopeJudgement){VERDICT_RIGHT, judgement.slope, false};
    else if (is_rough(s, step) || solver_explains(s, claim))
        judgement.verdict = VERDICT_UNCLEAR;
    return judgement;
}
