#include "fit/adam.h"

#include "fit/derived_exports.h"
#include "gradcheck/random_inputs.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_RETREATS = 4, RETREAT_FACTOR = 4 };

/* The rate falls to zero over this last share of the steps, so that the batches' noise dies out. */
static const double COOLING_SHARE = 0.25;

typedef struct {
    Fit *fit;
    const Batches *batches;
    AdamOptions options;
    int32_t *order;
    int64_t moment_steps; /* since the moments were zero */
    double *point;
    int status; /* of the last call */
} AdamRun;

int64_t steps_in_epoch(const Batches *batches) {
    return (batches->rows + batches->size - 1) / batches->size;
}

static void shuffle(int32_t *order, int64_t count, Random *random) {
    for (int64_t i = count - 1; i > 0; i--) {
        int64_t other = (int64_t)random_between(random, 0, (double)i + 1);
        int32_t row = order[i];
        order[i] = order[other];
        order[other] = row;
    }
}

static double step_size(const AdamRun *run) {
    double total = (double)run->options.epochs * (double)steps_in_epoch(run->batches);
    double cooling = fmin(1, (1 - (double)run->fit->iterations / total) / COOLING_SHARE);
    double steps = (double)run->moment_steps;
    return run->options.rate * cooling * sqrt(1 - pow(ADAM_SQUARE_DECAY, steps)) /
           (1 - pow(ADAM_MEAN_DECAY, steps));
}

/* Loads the callable's point, and says whether it is finite. */
static bool reach_point(AdamRun *run) {
    load_point(run->fit, run->fit->callable, run->point);
    for (int j = 0; j < run->fit->count; j++)
        if (!isfinite(run->point[j])) return false;
    return true;
}

/* The mean loss of its steps, or NaN. If it `is_traced`, `refused` is then the point from which the
 * step at fault began. The very first step always is. */
static double run_epoch(AdamRun *run, bool is_traced) {
    Fit *fit = run->fit;
    const Callable *callable = fit->callable;
    Array result = callable->results.items[0].array;
    double sum = 0;
    int64_t steps = 0;
    while (steps < steps_in_epoch(run->batches) && fit->ending == FIT_GOING) {
        bool is_checked = is_traced || !fit->evaluations;
        fill_batch(run->batches, callable, run->order, run->batches->rows,
                   steps * run->batches->size);
        run->moment_steps++;
        *(double *)callable->arguments.items[fit->argument_count].array.data = step_size(run);
        if (is_checked) load_point(fit, callable, fit->refused);
        run->status = try_call(callable);
        sum += read_element(result.data, result.type.dtype, 0).real;
        if (run->status || !isfinite(sum) || (is_checked && !reach_point(run))) return NAN;
        fit->evaluations++;
        if (!fit->watch(fit->watcher, ++fit->iterations, sum / (double)++steps))
            fit->ending = FIT_INTERRUPTED;
    }
    return reach_point(run) ? sum / (double)steps : NAN;
}

/* To the end of the last good epoch, with no momentum. */
static void retreat(AdamRun *run, int64_t epoch) {
    Fit *fit = run->fit;
    NamedArrays arguments = fit->callable->arguments;
    store_point(fit, fit->callable, fit->best);
    for (int i = fit->argument_count; i < arguments.count; i++)
        memset(arguments.items[i].array.data, 0, array_bytes(arguments.items[i].array.type));
    run->moment_steps = 0;
    fit->iterations = (epoch - 1) * steps_in_epoch(run->batches);
}

/* Shorter steps are tried first, since they are the usual mend. */
static double run_epoch_with_retreats(Context *cx, AdamRun *run, int64_t epoch) {
    Fit *fit = run->fit;
    for (int retreats = 0;; retreats++) {
        double loss = run_epoch(run, retreats == MOST_RETREATS);
        if (!isnan(loss) && retreats)
            warn_at(cx, NOWHERE,
                    "epoch %" PRId64 " met a NaN, an infinity or a failed check, so it was run "
                    "again, and the rate is now %g",
                    epoch, run->options.rate);
        if (!isnan(loss)) return loss;
        if (!fit->evaluations || retreats == MOST_RETREATS) break;
        retreat(run, epoch);
        run->options.rate /= RETREAT_FACTOR;
    }
    store_point(fit, fit->callable, fit->refused);
    if (epoch == 1) fail_at_start(cx, fit, run->status);
    explain_fault(cx, fit, run->status);
    retreat(run, epoch);
    fit->ending = FIT_BLOCKED;
    return NAN;
}

static void warn_of_unmoved(Context *cx, const Fit *fit) {
    Strings names = {0};
    FOR_EACH(block, fit->blocks) {
        bool has_moved = false;
        for (int j = block.first; j < block.first + block.count; j++)
            has_moved |= fit->best[j] != fit->start[j] || is_at_bound(fit, fit->best, j);
        if (!has_moved) PUSH(cx, names, block.name);
    }
    if (names.count)
        warn_at(cx, NOWHERE,
                "%s did not move from the start\nhelp: a network that starts from zeros has no "
                "gradient, so draw its weights, as in 0.05 * randn(SHAPE, seed = 1)",
                join(cx, names, ", "));
}

void minimise_in_batches(Context *cx, Fit *fit, const Batches *batches, AdamOptions options) {
    AdamRun run = {fit, batches, options, row_order(cx, batches),
                   .point = NEW_ARRAY(cx, double, fit->count)};
    Random random = {options.seed};
    for (int64_t epoch = 1; epoch <= options.epochs && fit->ending == FIT_GOING; epoch++) {
        shuffle(run.order, batches->rows, &random);
        double loss = run_epoch_with_retreats(cx, &run, epoch);
        if (isnan(loss)) return;
        memcpy(fit->best, run.point, (size_t)fit->count * sizeof *fit->best);
        fit->loss = loss;
        PUSH(cx, fit->history, loss);
        if (fit->ending == FIT_GOING) options.end_epoch(cx, fit->watcher, epoch);
    }
    if (fit->ending != FIT_GOING) return;
    fit->ending = FIT_CONVERGED;
    warn_of_unmoved(cx, fit);
}
