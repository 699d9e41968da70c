/* Fits ringdown.gd with MINPACK's Levenberg-Marquardt solver and an exact Jacobian.
 *
 *     gradc build ringdown.gd
 *     cc -O2 main.c ringdown.c $(pkg-config --cflags --libs cminpack) -lm && ./a.out 5000
 *
 * The argument is the number of samples. The generated C is the same for any.
 */
#include "ringdown.h"

#include <cminpack.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = RINGDOWN_UNKNOWNS, WANTS_RESIDUALS = 1, FIRST_ROW = 2 };

static union {
    ringdown_measure_workspace measure;
    ringdown_residuals_workspace residuals;
    ringdown_slopes_workspace slopes;
    ringdown_errors_workspace errors;
} workspace;

/* A negative result stops the solver. */
static int evaluate(void *data, int count, int unknowns, const double *p, double *residuals,
                    double *slopes, int request) {
    const ringdown_Sample *samples = data;
    if (unknowns != N) return -1;
    if (request == WANTS_RESIDUALS)
        return -ringdown_residuals(&workspace.residuals, p, count, samples, residuals);
    return -ringdown_slopes(&workspace.slopes, p, &samples[request - FIRST_ROW], slopes);
}

static bool fit(int count, ringdown_Sample *samples, double p[N]) {
    int scratch_size = 5 * N + count, pivots[N];
    double triangle[N * N];
    double *residuals = calloc((size_t)count + (size_t)scratch_size, sizeof *residuals);
    if (!residuals) return false;
    int outcome = lmstr1(evaluate, samples, count, N, p, residuals, triangle, N, 1e-10, pivots,
                         residuals + count, scratch_size);
    free(residuals);
    return outcome >= 1 && outcome <= 4;
}

int main(int argc, char **argv) {
    static const char *const names[N] = {"amplitude", "decay", "frequency", "phase", "offset"};
    static const double truth[N] = {2.0, 1.3, 3.2, 0.6, 0.25};
    long wanted = argc > 1 ? strtol(argv[1], NULL, 10) : 200;
    if (wanted <= N || wanted > 100000000) {
        fprintf(stderr, "the number of samples must be from %d to 100000000\n", N + 1);
        return 2;
    }
    int count = (int)wanted;
    ringdown_Sample *samples = calloc((size_t)count, sizeof *samples);
    if (!samples) return 1;
    ringdown_measure(&workspace.measure, truth, 0.05, count, samples);

    double p[N] = {1, 1, 3, 0, 0}, errors[N];
    bool is_right = fit(count, samples, p);
    ringdown_errors(&workspace.errors, p, count, samples, errors);
    for (int i = 0; i < N; i++) {
        printf("%-9s %7.4f +- %.4f   true %.2f\n", names[i], p[i], errors[i], truth[i]);
        is_right = is_right && errors[i] < 0.05 && fabs(p[i] - truth[i]) < 4 * errors[i];
    }
    free(samples);
    return !is_right;
}
