/* Fits ringdown.gd with MINPACK's Levenberg-Marquardt solver and an exact Jacobian.
 *
 *     gradc build ringdown.gd
 *     cc -O2 main.c ringdown.c $(pkg-config --cflags --libs cminpack) -lm && ./a.out
 */
#include "ringdown.h"

#include <cminpack.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

enum { M = RINGDOWN_SAMPLES, N = RINGDOWN_UNKNOWNS, WANTS_RESIDUALS = 1 };

typedef struct {
    double t[M], y[M];
} Samples;

static union {
    ringdown_measure_workspace measure;
    ringdown_residuals_workspace residuals;
    ringdown_slopes_workspace slopes;
    ringdown_errors_workspace errors;
} workspace;

/* A negative result stops the solver. */
static int evaluate(void *data, int m, int n, const double *p, double *residuals, double *slopes,
                    int column_length, int request) {
    const Samples *samples = data;
    if (m != M || n != N || column_length != M) return -1;
    if (request == WANTS_RESIDUALS)
        return -ringdown_residuals(&workspace.residuals, p, samples->t, samples->y, residuals);
    return -ringdown_slopes(&workspace.slopes, p, samples->t, samples->y, slopes);
}

static bool fit(Samples *samples, double p[N]) {
    enum { SCRATCH = 5 * N + M };
    static double residuals[M], slopes[N * M], scratch[SCRATCH];
    int pivots[N];
    int outcome =
        lmder1(evaluate, samples, M, N, p, residuals, slopes, M, 1e-10, pivots, scratch, SCRATCH);
    return outcome >= 1 && outcome <= 4;
}

int main(void) {
    static const char *const names[N] = {"amplitude", "decay", "frequency", "phase", "offset"};
    static const double truth[N] = {2.0, 1.3, 3.2, 0.6, 0.25};
    static Samples samples;
    ringdown_measure(&workspace.measure, truth, 0.05, samples.t, samples.y);

    double p[N] = {1, 1, 3, 0, 0}, errors[N];
    bool is_right = fit(&samples, p);
    ringdown_errors(&workspace.errors, p, samples.t, samples.y, errors);
    for (int i = 0; i < N; i++) {
        printf("%-9s %7.4f +- %.4f   true %.2f\n", names[i], p[i], errors[i], truth[i]);
        is_right = is_right && errors[i] < 0.05 && fabs(p[i] - truth[i]) < 4 * errors[i];
    }
    return !is_right;
}
