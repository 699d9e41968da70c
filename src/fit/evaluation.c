#include "fit/evaluation.h"

#include <math.h>
#include <string.h>

enum { MOST_EVALUATIONS_PER_ITERATION = 50, LEAST_EVALUATIONS = 2000, ROUNDINGS_IN_LOSS = 8 };

double residual_at(const Fit *fit, int64_t row) {
    Array residuals = fit->callable->results.items[0].array;
    return read_element(residuals.data, residuals.type.dtype, row).real;
}

const double *jacobian_column(const Fit *fit, int unknown) {
    int position = 0;
    while (position + 1 < fit->blocks.count && fit->blocks.items[position + 1].first <= unknown)
        position++;
    Array columns = fit->callable->results.items[fit->result_count + position].array;
    return (const double *)columns.data +
           (unknown - fit->blocks.items[position].first) * columns.type.dims[1];
}

double slope_by(const Fit *fit, int unknown) {
    const double *column = jacobian_column(fit, unknown);
    Type type = first_result(fit->export);
    if (!type.rank) return *column;
    double slope = 0;
    for (int64_t row = element_count(type) - 1; row >= 0; row--)
        slope += column[row] * residual_at(fit, row);
    return slope;
}

/* An infinite slope that only presses on a bound, as that of sqrt does at 0, is taken as none. */
static bool has_usable_slopes(const Fit *fit, const double *point) {
    FOR_EACH_INDEXED(position, block, fit->blocks) {
        Array columns = fit->callable->results.items[fit->result_count + position].array;
        int64_t rows = columns.type.dims[1];
        double *column = columns.data;
        for (int j = block.first; j < block.first + block.count; j++, column += rows) {
            bool is_finite = true;
            for (int64_t row = 0; row < rows; row++) is_finite &= isfinite(column[row]) != 0;
            if (is_finite) continue;
            if (!is_pressed_on_bound(fit, point, j, slope_by(fit, j))) return false;
            memset(column, 0, (size_t)rows * sizeof *column);
        }
    }
    return true;
}

static double loss_at(const Fit *fit, const double *point) {
    store_point(fit, fit->callable, point);
    if (try_call(fit->callable) || !has_usable_slopes(fit, point)) return NAN;
    Type type = first_result(fit->export);
    if (!type.rank) return residual_at(fit, 0);
    long double sum = 0;
    for (int64_t row = element_count(type) - 1; row >= 0; row--) {
        long double residual = residual_at(fit, row);
        sum += residual * residual;
    }
    return (double)sum;
}

double evaluate_point(Context *cx, Fit *fit, const double *point) {
    size_t bytes = (size_t)fit->count * sizeof *point;
    double loss = loss_at(fit, point);
    if (!isfinite(loss)) {
        memcpy(fit->refused, point, bytes);
        fit->refusals++;
        loss = NAN;
    } else if (loss < fit->loss) {
        memmove(fit->best, point, bytes);
        fit->loss = loss;
        fit->iterations = fit->history.count;
        PUSH(cx, fit->history, loss);
    }
    int64_t spent = (++fit->evaluations - LEAST_EVALUATIONS) / MOST_EVALUATIONS_PER_ITERATION;
    if (fit->iterations >= fit->iteration_limit || spent >= fit->iteration_limit)
        fit->ending = FIT_OUT_OF_ITERATIONS;
    if (!fit->watch(fit->watcher, fit->iterations, fit->loss)) fit->ending = FIT_INTERRUPTED;
    return loss;
}

void evaluate_start(Context *cx, Fit *fit) {
    if (isnan(evaluate_point(cx, fit, fit->start))) fail_at_start(cx, fit, try_call(fit->callable));
}

void return_to_best(const Fit *fit) {
    (void)loss_at(fit, fit->best);
}

bool has_fallen(const Fit *fit, double before) {
    return before - fit->loss > ROUNDINGS_IN_LOSS * fit->epsilon * fabs(before);
}

void finish_fit(Context *cx, const Fit *fit) {
    if (fit->ending == FIT_BLOCKED) {
        store_point(fit, fit->callable, fit->refused);
        explain_fault(cx, fit, try_call(fit->callable));
    }
    return_to_best(fit);
}
