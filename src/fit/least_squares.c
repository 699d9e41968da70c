/* Levenberg-Marquardt, by cminpack. That knows no bounds, so it runs in rounds: a step is cut back
 * to the bounds, what reaches one is held there while the rest converge, and is then let go if the
 * loss falls inwards. */
#include "fit/evaluation.h"
#include "fit/standard_errors.h"

#include <cminpack.h>
#include <math.h>
#include <string.h>

/* Above any finite sum of squares, so that cminpack shortens its step. */
static const double REFUSED_RESIDUAL = 1e200;
/* The first trust region, as a multiple of the start: MINPACK's advice, and a careful one. */
static const double FIRST_STEP_FACTOR = 100, CAUTIOUS_STEP_FACTOR = 0.1;

typedef struct {
    Context *cx;
    Fit *fit;
    int rows, free_count;
    int *free;     /* the unknowns that this round moves */
    double *point; /* of all the unknowns */
    bool has_met_bound;
    bool is_cautious; /* steps are measured against the unknowns' own sizes, and start short */
    double *x, *residuals, *jacobian, *row_work, *column_work;
    int *pivots;
} LeastSquares;

enum {
    COLUMN_WORK_VECTORS = 5,
    WANTS_JACOBIAN = 2,
    STOP = -1,
    SCALES_BY_JACOBIAN = 1,
    SCALES_GIVEN = 2
};

/* cminpack asks for a Jacobian only at the point that it last tried, once it has accepted that. */
static int answer(void *state, int rows, int free_count, const double *x, double *residuals,
                  double *jacobian, int stride, int request) {
    LeastSquares *s = state;
    Fit *fit = s->fit;
    bool is_cut = false;
    for (int k = 0; k < free_count; k++) {
        int j = s->free[k];
        s->point[j] = fmin(fmax(x[k], fit->low[j]), fit->high[j]);
        is_cut |= s->point[j] != x[k];
    }
    if (request == WANTS_JACOBIAN) {
        s->has_met_bound = is_cut;
        for (int k = 0; k < free_count; k++)
            memcpy(jacobian + (ptrdiff_t)k * stride, jacobian_column(fit, s->free[k]),
                   (size_t)rows * sizeof *jacobian);
        return is_cut ? STOP : 0;
    }
    bool is_refused = isnan(evaluate_point(s->cx, fit, s->point));
    for (int i = 0; i < rows; i++)
        residuals[i] = is_refused ? REFUSED_RESIDUAL : residual_at(fit, i);
    return fit->ending == FIT_GOING ? 0 : STOP;
}

static double column_norm(const LeastSquares *s, int unknown) {
    return enorm(s->rows, jacobian_column(s->fit, unknown));
}

/* The size of the best point, in the units of the residuals. */
static double scaled_size(const LeastSquares *s) {
    double size = 0;
    for (int k = 0; k < s->free_count; k++)
        size = hypot(size, column_norm(s, s->free[k]) * s->fit->best[s->free[k]]);
    return size;
}

static void choose_free(LeastSquares *s) {
    const Fit *fit = s->fit;
    return_to_best(fit);
    s->free_count = 0;
    for (int j = 0; j < fit->count; j++) {
        bool is_held =
            is_at_bound(fit, fit->best, j) &&
            (s->has_met_bound || is_pressed_on_bound(fit, fit->best, j, slope_by(fit, j)));
        if (!is_held) s->free[s->free_count++] = j;
    }
    s->has_met_bound = false;
}

/* A value that is too small to matter says nothing of the unknown's scale, and counts as 1. */
static double own_size(const LeastSquares *s, int unknown) {
    const Fit *fit = s->fit;
    double size = fabs(fit->best[unknown]);
    return size * column_norm(s, unknown) > sqrt(fit->epsilon * fit->loss) ? size : fmax(size, 1);
}

static void run_round(LeastSquares *s) {
    const Fit *fit = s->fit;
    int n = s->free_count, calls = 0, jacobians = 0;
    if (!n) return;
    memcpy(s->point, fit->best, (size_t)fit->count * sizeof *s->point);
    for (int k = 0; k < n; k++) s->x[k] = fit->best[s->free[k]];
    /* From a start near 0, a step in proportion would be lost in the rounding of the loss. */
    double size = scaled_size(s), least_step = sqrt(fit->epsilon * fit->loss);
    double factor = FIRST_STEP_FACTOR * (size > 0 && size < least_step ? least_step / size : 1);
    double *work[COLUMN_WORK_VECTORS];
    for (int i = 0; i < COLUMN_WORK_VECTORS; i++) work[i] = s->column_work + (ptrdiff_t)i * n;
    for (int k = 0; k < n; k++) work[0][k] = 1 / own_size(s, s->free[k]);
    (void)lmder(answer, s, s->rows, n, s->x, s->residuals, s->jacobian, s->rows, 0, fit->epsilon, 0,
                INT32_MAX, work[0], s->is_cautious ? SCALES_GIVEN : SCALES_BY_JACOBIAN,
                s->is_cautious ? CAUTIOUS_STEP_FACTOR : factor, 0, &calls, &jacobians, s->pivots,
                work[1], work[2], work[3], work[4], s->row_work);
}

/* Whether the residuals are square to each column, or what is left is as small as rounding. */
static bool is_stationary(const LeastSquares *s) {
    const Fit *fit = s->fit;
    double angle = pow(fit->epsilon, 0.25), noise = sqrt(fit->epsilon) * scaled_size(s);
    for (int k = 0; k < s->free_count; k++) {
        int j = s->free[k];
        double norm = column_norm(s, j), along = norm > 0 ? fabs(slope_by(fit, j)) / norm : 0;
        if (along > angle * sqrt(fit->loss) && along > noise &&
            along > fit->epsilon * norm * fabs(fit->start[j]))
            return false;
    }
    return true;
}

static bool is_flat(const LeastSquares *s) {
    for (int j = 0; j < s->fit->count; j++)
        if (column_norm(s, j) > 0) return false;
    return s->free_count > 0 && s->fit->loss > 0;
}

static void descend(LeastSquares *s) {
    Fit *fit = s->fit;
    s->has_met_bound = false;
    evaluate_start(s->cx, fit);
    while (fit->ending == FIT_GOING) {
        double before = fit->loss;
        int64_t refusals = fit->refusals;
        bool holds_all_on_bounds = s->has_met_bound;
        choose_free(s);
        run_round(s);
        if (fit->ending != FIT_GOING || s->has_met_bound || holds_all_on_bounds) continue;
        choose_free(s);
        bool has_bounds_to_leave = false;
        for (int k = 0; k < s->free_count; k++)
            has_bounds_to_leave |= is_at_bound(fit, fit->best, s->free[k]);
        if (has_fallen(fit, before) && (has_bounds_to_leave || !is_stationary(s))) continue;
        if (is_stationary(s))
            fit->ending = is_flat(s) ? FIT_FLAT : FIT_CONVERGED;
        else if (fit->refusals > refusals)
            fit->ending = FIT_BLOCKED;
        else
            fit->ending = FIT_STALLED;
    }
    return_to_best(fit);
}

/* From a poor start, a step scaled by the Jacobian throws an unknown that has little effect far
 * away, where it has none. So a fit that ends badly is tried again, and the better is kept. */
static void descend_cautiously(LeastSquares *s) {
    Fit *fit = s->fit, bold = *fit;
    fit->best = NEW_ARRAY(s->cx, double, fit->count);
    fit->refused = NEW_ARRAY(s->cx, double, fit->count);
    memset(&fit->history, 0, sizeof fit->history);
    fit->loss = INFINITY;
    fit->evaluations = 0;
    fit->ending = FIT_GOING;
    s->is_cautious = true;
    descend(s);
    double margin = fit->ending == FIT_CONVERGED ? 1 + sqrt(fit->epsilon) : 1 - sqrt(fit->epsilon);
    if (fit->loss <= margin * bold.loss) return;
    if (fit->ending == FIT_INTERRUPTED) bold.ending = FIT_INTERRUPTED;
    *fit = bold;
}

void minimise_residuals(Context *cx, Fit *fit) {
    int rows = (int)element_count(first_result(fit->export)), count = fit->count;
    LeastSquares s = {.cx = cx,
                      .fit = fit,
                      .rows = rows,
                      .free = NEW_ARRAY(cx, int, count),
                      .point = NEW_ARRAY(cx, double, count),
                      .x = NEW_ARRAY(cx, double, count),
                      .pivots = NEW_ARRAY(cx, int, count)};
    Context *scratch = open_scratch(cx);
    s.residuals = NEW_ARRAY(scratch, double, rows);
    s.jacobian = NEW_ARRAY(scratch, double, (int64_t)rows *count);
    s.row_work = NEW_ARRAY(scratch, double, rows);
    s.column_work = NEW_ARRAY(scratch, double, (int64_t)COLUMN_WORK_VECTORS *count);
    descend(&s);
    if (fit->ending == FIT_CONVERGED ? !has_full_rank(cx, fit) : fit->ending != FIT_INTERRUPTED)
        descend_cautiously(&s);
    close_scratch(scratch);
    finish_fit(cx, fit);
}
