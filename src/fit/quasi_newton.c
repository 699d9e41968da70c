/* L-BFGS within bounds, by NLopt. Its tests for stopping are absolute, and it gives up when a line
 * search fails. So it runs in rounds, each scaled afresh, and the fit has converged when neither a
 * round nor a plain search downhill lowers the loss. */
#include "fit/evaluation.h"

#include <cminpack.h>
#include <math.h>
#include <nlopt.h>
#include <string.h>

enum { REMEMBERED_STEPS = 32, STEP_GROWTH = 8, MOST_TURNS = 16 };

typedef struct {
    Context *cx;
    Fit *fit;
    nlopt_opt solver;
    /* NLopt sees x = point / units, and (loss - offset) / loss_unit. */
    double *units, offset, loss_unit;
    double *x, *point;
    double *origin, *slopes; /* the best point when the round began, and the way up from it, in x */
} QuasiNewton;

static double answer(unsigned count, const double *x, double *gradient, void *state) {
    QuasiNewton *s = state;
    Fit *fit = s->fit;
    for (unsigned j = 0; j < count; j++) s->point[j] = x[j] * s->units[j];
    double loss = fit->ending == FIT_GOING ? evaluate_point(s->cx, fit, s->point) : NAN;
    if (fit->ending != FIT_GOING) nlopt_force_stop(s->solver);
    for (unsigned j = 0; gradient && j < count; j++)
        gradient[j] = isnan(loss) ? 0 : *jacobian_column(fit, (int)j) * s->units[j] / s->loss_unit;
    /* A refused point looks a little worse than the round's first, so the step is shortened. */
    return isnan(loss) ? 1 : (loss - s->offset) / s->loss_unit;
}

/* Of the last call, by x; or 0 if a bound bars the way down. */
static double free_slope(const QuasiNewton *s, const double *point, int unknown) {
    double slope = *jacobian_column(s->fit, unknown);
    return is_pressed_on_bound(s->fit, point, unknown, slope) ? 0 : slope * s->units[unknown];
}

/* Units are powers of two, so that a point on a bound stays exactly there. Returns false if there
 * is no way down. */
static bool begin_round(QuasiNewton *s, bool in_proportion) {
    const Fit *fit = s->fit;
    return_to_best(fit);
    s->offset = fit->loss;
    for (int j = 0; j < fit->count; j++) {
        double value = s->origin[j] = fit->best[j];
        s->units[j] = in_proportion && isnormal(value) ? exp2(logb(value)) : 1;
        s->slopes[j] = free_slope(s, fit->best, j);
    }
    s->loss_unit = enorm(fit->count, s->slopes);
    return s->loss_unit > 0;
}

static void run_solver(QuasiNewton *s) {
    const Fit *fit = s->fit;
    for (int j = 0; j < fit->count; j++) {
        s->x[j] = fit->low[j] / s->units[j];
        s->point[j] = fit->high[j] / s->units[j];
    }
    nlopt_set_lower_bounds(s->solver, s->x);
    nlopt_set_upper_bounds(s->solver, s->point);
    for (int j = 0; j < fit->count; j++) s->x[j] = s->origin[j] / s->units[j];
    double least;
    if (nlopt_optimize(s->solver, s->x, &least) != NLOPT_OUT_OF_MEMORY) return;
    s->cx->out_of_memory = true;
    context_unwind(s->cx);
}

/* Where the least loss is 0 it can fall for ever, by steps that mean nothing. */
static bool has_progressed(const QuasiNewton *s) {
    const Fit *fit = s->fit;
    for (int j = 0; j < fit->count; j++)
        if (fabs(fit->best[j] - s->origin[j]) > fit->epsilon * fabs(fit->start[j]))
            return has_fallen(fit, s->offset);
    return false;
}

/* Takes ever longer steps against `slopes`, from `*length` on, until the loss turns upwards, and
 * leaves the callable there. Returns false if the model fails first. */
static bool search_line(QuasiNewton *s, double *length) {
    Fit *fit = s->fit;
    double norm = enorm(fit->count, s->slopes);
    while (norm > 0 && isfinite(*length) && fit->ending == FIT_GOING) {
        for (int j = 0; j < fit->count; j++) {
            double step = *length * s->units[j] * (s->slopes[j] / norm);
            s->point[j] = fmin(fmax(s->origin[j] - step, fit->low[j]), fit->high[j]);
        }
        double loss = evaluate_point(s->cx, fit, s->point), descent = 0;
        if (isnan(loss)) return false;
        for (int j = 0; j < fit->count; j++)
            descent += free_slope(s, s->point, j) * (s->slopes[j] / norm);
        if (descent <= 0 || loss - s->offset > sqrt(fit->epsilon) * fabs(s->offset)) break;
        *length *= STEP_GROWTH;
    }
    return true;
}

/* The shortest vector between `slopes` and the gradient of the last call. If they are from the two
 * sides of a kink or a narrow valley, it points along that. */
static void blend_slopes(QuasiNewton *s) {
    double along = 0, gap = 0;
    for (int j = 0; j < s->fit->count; j++) {
        double difference = s->slopes[j] - free_slope(s, s->point, j);
        along += s->slopes[j] * difference;
        gap += difference * difference;
    }
    double share = gap > 0 ? fmin(fmax(along / gap, 0), 1) : 0;
    for (int j = 0; j < s->fit->count; j++)
        s->slopes[j] += share * (free_slope(s, s->point, j) - s->slopes[j]);
}

/* Wolfe's conjugate subgradients, until the loss falls. Returns false if the model fails on the way
 * straight down. */
static bool search_downhill(QuasiNewton *s) {
    const Fit *fit = s->fit;
    double length = fit->epsilon;
    if (!search_line(s, &length)) return false;
    for (int turn = 0; turn < MOST_TURNS && turn < fit->count && !has_progressed(s); turn++) {
        blend_slopes(s);
        length = fmax(length / STEP_GROWTH, fit->epsilon);
        if (!search_line(s, &length)) break;
    }
    return true;
}

static bool has_no_gradient(const Fit *fit) {
    for (int j = 0; j < fit->count; j++)
        if (*jacobian_column(fit, j) != 0) return false;
    return true;
}

static void release_solver(void *solver) {
    nlopt_destroy(solver);
}

void minimise_scalar(Context *cx, Fit *fit) {
    QuasiNewton s = {cx, fit, .solver = nlopt_create(NLOPT_LD_LBFGS, (unsigned)fit->count)};
    REQUIRE(cx, s.solver);
    context_defer(cx, release_solver, s.solver);
    double **vectors[] = {&s.units, &s.x, &s.point, &s.origin, &s.slopes};
    for (int i = 0; i < COUNT_OF(vectors); i++) *vectors[i] = NEW_ARRAY(cx, double, fit->count);
    nlopt_set_min_objective(s.solver, answer, &s);
    nlopt_set_vector_storage(s.solver, REMEMBERED_STEPS);
    evaluate_start(cx, fit);
    if (has_no_gradient(fit))
        warn_at(cx, NOWHERE,
                "the gradient is zero at the start, which may be a plateau or a saddle and no "
                "minimum\nhelp: try other start values");

    /* Plain units suit unknowns of one kind, and units in proportion those of many. */
    int idle_rounds = 0;
    bool is_blocked = false;
    for (int round = 0; idle_rounds < 2 && fit->ending == FIT_GOING; round++) {
        if (!begin_round(&s, round % 2)) break;
        run_solver(&s);
        bool is_clear = has_progressed(&s) || search_downhill(&s);
        is_blocked = !has_progressed(&s) && (is_blocked || !is_clear);
        idle_rounds = has_progressed(&s) ? 0 : idle_rounds + 1;
    }
    if (fit->ending == FIT_GOING) fit->ending = is_blocked ? FIT_BLOCKED : FIT_CONVERGED;
    finish_fit(cx, fit);
}
