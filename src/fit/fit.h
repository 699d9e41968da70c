/* Minimises an export's first result over its `param` arguments. Only the program links this
 * folder, so libgradc needs neither cminpack nor NLopt. */
#ifndef GRADC_FIT_FIT_H
#define GRADC_FIT_FIT_H

#include "driver/callable.h"

/* A float leaf of a `param` argument, whose elements are consecutive unknowns. */
typedef struct {
    const char *name;
    Type type;
    int argument; /* its position among the leaves of all the arguments */
    int first, count;
} FitBlock;

typedef enum {
    FIT_GOING,
    FIT_CONVERGED,
    FIT_INTERRUPTED,
    FIT_OUT_OF_ITERATIONS,
    FIT_BLOCKED, /* the way down leads to a NaN, an infinity or a failed check */
    FIT_STALLED, /* the derivatives promise a fall that does not come */
    FIT_FLAT,    /* no unknown has any effect */
} FitEnding;

typedef struct Fit Fit;

struct Fit {
    const Program *program;
    const Export *export; /* as loaded, with no run-time length */
    /* Its arguments and results begin with the export's own. */
    const Callable *callable;
    int argument_count, result_count;

    VECTOR(FitBlock) blocks;
    int count;          /* of unknowns */
    double *low, *high; /* infinite where there is no bound */
    double epsilon;     /* of the narrowest float among the unknowns and the first result */

    double *start, *best;
    double *refused; /* the last point at which the model failed */
    int64_t refusals, evaluations, iterations, iteration_limit;
    double loss;            /* at `best` */
    VECTOR(double) history; /* of the loss, from the start */
    double *errors;         /* NULL, or the standard error of each unknown */
    FitEnding ending;

    /* Called often. Returns false to interrupt the fit. */
    bool (*watch)(void *watcher, int64_t done, double loss);
    void *watcher;
};

/* Fails unless the export can be fitted. The caller then sets the bounds and `callable`, binds its
 * arguments, and calls take_start. */
Fit *new_fit(Context *cx, const Program *program, const Export *export);

Type first_result(const Export *export);

/* "p[1]", "net.w[0, 2]" */
const char *unknown_name(Context *cx, const Fit *fit, int unknown);

/* Between a point and the arguments of any callable made from the export. */
void load_point(const Fit *fit, const Callable *callable, double *point);
void store_point(const Fit *fit, const Callable *callable, const double *point);

/* Takes the callable's arguments as the start, moved within the bounds. */
void take_start(Context *cx, Fit *fit);

bool is_at_bound(const Fit *fit, const double *point, int unknown);

/* Whether a step against that slope would leave the bounds. */
bool is_pressed_on_bound(const Fit *fit, const double *point, int unknown, double slope);

/* Adds a diagnostic that says what went wrong in the call of `callable` that gave `status`: a
 * failed check, or else where a NaN began. The arguments must be those of the call. */
void explain_fault(Context *cx, const Fit *fit, int status);
_Noreturn void fail_at_start(Context *cx, const Fit *fit, int status);

/* Each method leaves `best`, `loss` and `ending`, and fails if the model does at the start. These
 * two need a callable of with_jacobian. */
void minimise_residuals(Context *cx, Fit *fit);
void minimise_scalar(Context *cx, Fit *fit);

#endif
