#include "cli/fit_report.h"

#include "cli/plot.h"
#include "fit/evaluation.h"
#include "io/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_ELEMENTS_LISTED = 24, MOST_ELEMENTS_IN_NETWORK = 4, SMALL_FIT = 100, DIGITS = 7 };

const char *scalars_text(Context *cx, NamedArrays scalars, int digits) {
    Strings parts = {0};
    FOR_EACH(scalar, scalars) {
        DType dtype = scalar.array.type.dtype;
        double value = convert_scalar(read_element(scalar.array.data, dtype, 0), dtype, F64).real;
        PUSH(cx, parts, format(cx, "%s %.*g", scalar.name, digits, value));
    }
    return join(cx, parts, ", ");
}

static bool is_listed_whole(const Fit *fit, FitBlock block) {
    return block.count <= (fit->count <= SMALL_FIT || fit->errors ? MOST_ELEMENTS_LISTED
                                                                  : MOST_ELEMENTS_IN_NETWORK);
}

static const char *remark_on(Context *cx, const Fit *fit, int unknown) {
    if (fit->low[unknown] == fit->high[unknown]) return "held";
    if (fit->best[unknown] <= fit->low[unknown]) return "at its lower bound";
    if (fit->best[unknown] >= fit->high[unknown]) return "at its upper bound";
    if (!fit->errors || isnan(fit->errors[unknown])) return "";
    return isinf(fit->errors[unknown]) ? "not determined"
                                       : format(cx, "± %.3g", fit->errors[unknown]);
}

static void print_block(Context *cx, const Fit *fit, FitBlock block, int width) {
    double least = INFINITY, greatest = -INFINITY;
    for (int j = block.first; j < block.first + block.count; j++) {
        least = fmin(least, fit->best[j]);
        greatest = fmax(greatest, fit->best[j]);
        if (!is_listed_whole(fit, block)) continue;
        const char *remark = remark_on(cx, fit, j);
        printf("%-*s %14.*g%s%s\n", width, unknown_name(cx, fit, j), DIGITS, fit->best[j],
               *remark ? "  " : "", remark);
    }
    if (!is_listed_whole(fit, block))
        printf("%-*s %14s  from %.3g to %.3g\n", width, block.name, type_text(cx, block.type),
               least, greatest);
}

static void print_table(Context *cx, const Fit *fit) {
    int width = (int)strlen("parameter");
    FOR_EACH(block, fit->blocks) {
        const char *last = unknown_name(cx, fit, block.first + block.count - 1);
        int length = (int)strlen(is_listed_whole(fit, block) ? last : block.name);
        if (length > width) width = length;
    }
    printf("%-*s %14s%s\n", width, "parameter", "value", fit->errors ? "  standard error" : "");
    FOR_EACH(block, fit->blocks) print_block(cx, fit, block, width);
}

/* Where many fall to one sample, it is the one furthest from 0, so that no outlier is hidden. */
static void plot_residuals(const Fit *fit, int64_t count) {
    double samples[PLOT_SAMPLES];
    for (int i = 0; i < PLOT_SAMPLES; i++) {
        int64_t row = count * i / PLOT_SAMPLES, end = count * (i + 1) / PLOT_SAMPLES;
        for (samples[i] = residual_at(fit, row); row < end; row++)
            if (fabs(residual_at(fit, row)) > fabs(samples[i])) samples[i] = residual_at(fit, row);
    }
    print_plot("\nresiduals", samples);
    print_plot_axis("row", 0, (double)count - 1);
}

static void plot_loss(const Fit *fit, bool is_in_epochs) {
    enum { RANGE_FOR_LOGARITHMS = 100 };
    const double *history = fit->history.items;
    int last = fit->history.count - 1;
    bool is_logarithmic = history[last] >= 0 && history[0] > RANGE_FOR_LOGARITHMS * history[last];
    double samples[PLOT_SAMPLES];
    for (int i = 0; i < PLOT_SAMPLES; i++) {
        double place = (double)last * i / (PLOT_SAMPLES - 1), share = place - floor(place);
        double from = history[(int)floor(place)], to = history[(int)ceil(place)];
        samples[i] = is_logarithmic ? (1 - share) * log10(from) + share * log10(to)
                                    : (1 - share) * from + share * to;
    }
    print_plot(is_logarithmic ? "\nlog10 of the loss" : "\nloss", samples);
    print_plot_axis(is_in_epochs ? "epoch" : "iteration", is_in_epochs, last + is_in_epochs);
}

void print_fit(Context *cx, const FitReport *report) {
    const Fit *fit = report->fit;
    Type type = first_result(fit->export);
    int64_t rows = element_count(type);
    print_table(cx, fit);
    const char *done = report->is_in_epochs ? "trained for" : "converged in";
    printf("\n%s %" PRId64 " %s%s: ", fit->ending == FIT_CONVERGED ? done : "stopped after",
           fit->iterations, report->is_in_epochs ? "step" : "iteration",
           fit->iterations == 1 ? "" : "s");
    if (type.rank)
        printf("sum of squares %.*g, rms %.4g over %" PRId64 " residuals", DIGITS, fit->loss,
               sqrt(fit->loss / (double)rows), rows);
    else
        printf("loss %.*g", DIGITS, fit->loss);
    printf("%s%s\n", report->results.count ? ", " : "", scalars_text(cx, report->results, DIGITS));
    if (report->test.count) printf("test: %s\n", scalars_text(cx, report->test, DIGITS));
    if (type.rank && rows > fit->count) plot_residuals(fit, rows);
    if (!type.rank && fit->history.count > 2) plot_loss(fit, report->is_in_epochs);
}

void print_fit_as_json(Context *cx, const FitReport *report) {
    const Fit *fit = report->fit;
    NamedArrays errors = {0}, summary = {0};
    FOR_EACH(block, fit->blocks)
        if (fit->errors)
            PUSH(
                cx, errors,
                (NamedArray){block.name, {with_dtype(block.type, F64), fit->errors + block.first}});
    double loss = fit->loss;
    int64_t iterations = fit->iterations;
    uint8_t converged = fit->ending == FIT_CONVERGED;
    PUSH(cx, summary, (NamedArray){"loss", {scalar_type(F64), &loss}});
    PUSH(cx, summary, (NamedArray){"iterations", {scalar_type(I64), &iterations}});
    PUSH(cx, summary, (NamedArray){"converged", {scalar_type(BOOL), &converged}});
    FOR_EACH(result, report->results)
        PUSH(cx, summary, (NamedArray){CONCATENATE(cx, "results.", result.name), result.array});
    FOR_EACH(result, report->test)
        PUSH(cx, summary, (NamedArray){CONCATENATE(cx, "test.", result.name), result.array});
    /* `errors` is there even if it is empty, so the summary's object is opened for these two. */
    printf("{\"params\": %s, \"errors\": %s, %s\n", encode_json(cx, report->params),
           encode_json(cx, errors), encode_json(cx, summary) + 1);
}

static const char *ending_text(Context *cx, const Fit *fit, const char *folder) {
    const char *go_on = folder ? format(cx, "add --inputs %s in place of the start values", folder)
                               : "start from these values; -o FOLDER keeps them for --inputs";
    switch (fit->ending) {
    case FIT_INTERRUPTED: return format(cx, "it was interrupted\nhelp: to go on, %s", go_on);
    case FIT_OUT_OF_ITERATIONS:
        return format(cx,
                      "it reached the limit of %" PRId64 " iterations\nhelp: start nearer, raise "
                      "--iterations, or use --bounds if a parameter is running away",
                      fit->iteration_limit);
    case FIT_BLOCKED:
        return "every step downhill meets a NaN, an infinity or a failed check\nhelp: keep the "
               "parameters where the model is defined with --bounds, and see that the loss has a "
               "least value";
    case FIT_FLAT:
        return "no parameter has any effect on the residuals at this point\n"
               "help: start from other values, of the scale of the data";
    default:
        return "the loss stopped falling although its slope is not zero\nhelp: start from other "
               "values; the model may have a kink or a jump here, or need --float f64";
    }
}

void diagnose_fit(Context *cx, const Fit *fit, const char *folder) {
    int first = -1, count = 0;
    for (int j = 0; j < fit->count; j++)
        if (is_at_bound(fit, fit->best, j) && fit->low[j] < fit->high[j] && !count++) first = j;
    if (count)
        warn_at(cx, NOWHERE, "%s ended %s%s%s", unknown_name(cx, fit, first),
                remark_on(cx, fit, first),
                count > 1 ? format(cx, ", and %d more at theirs", count - 1) : "",
                fit->errors ? "\nnote: the other standard errors take it as held there" : "");
    if (fit->ending != FIT_CONVERGED)
        warn_at(cx, NOWHERE, "the fit did not converge: %s", ending_text(cx, fit, folder));
}
