/* gradc fit: minimises an export over its `param` arguments. */
#include "cli/fit_inputs.h"
#include "cli/fit_report.h"
#include "cli/interrupt.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "fit/adam.h"
#include "fit/derived_exports.h"
#include "fit/standard_errors.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_ITERATIONS = 10000,
    MOST_EPOCHS_LOGGED = 30,
    MOST_JACOBIAN_ELEMENTS = 1 << 26,
    MOST_UNKNOWNS_IN_HESSIAN = 2000,
    /* For the choice of an engine. */
    LIKELY_CALLS_FOR_RESIDUALS = 30,
    LIKELY_CALLS_FOR_SCALAR = 300,
};

static const double DEFAULT_RATE = 1e-3;

/* The export as it was written, over some rows. */
typedef struct {
    Batches batches;
    const Callable *callable;
} Scorer;

typedef struct {
    const Invocation *invocation;
    RunRequest request;
    Fit *fit;
    Batches batches;
    AdamOptions adam; /* with no epochs for the other methods */
    Scorer test;      /* with no callable unless there is a --test */
    Progress progress;
    double shown_loss;
    NamedArray shown;
} FitSession;

static CallOptions for_calls(const FitSession *session, double calls) {
    CallOptions options = session->invocation->settings.call;
    options.expected_calls = (int64_t)fmin(calls, INT32_MAX);
    return options;
}

static AdamOptions read_adam_options(const Invocation *invocation) {
    AdamOptions options = {flag_number(invocation, "--epochs", 1, 0), DEFAULT_RATE,
                           .seed = (uint64_t)flag_number(invocation, "--seed", 0, 0)};
    const char *rate = flag_value(invocation, "--rate");
    char *end = NULL;
    if (rate) options.rate = strtod(rate, &end);
    if (rate && (*end || !isfinite(options.rate) || options.rate <= 0))
        fail_usage(invocation, "--rate takes a positive number, such as 0.01, not '%s'", rate);
    if (options.epochs > INT32_MAX) fail_usage(invocation, "--epochs takes at most %d", INT32_MAX);
    if (rate && !options.epochs)
        fail_usage(invocation, "--rate is for Adam, which needs --epochs N");
    if (options.epochs && has_flag(invocation, "--iterations"))
        fail_usage(invocation, "--epochs sets how long Adam runs, so it takes no --iterations");
    if (options.epochs && has_flag(invocation, "--likelihood"))
        fail_usage(invocation, "--likelihood needs all the rows at once, so it takes no --epochs");
    return options;
}

static void check_residual_count(Context *cx, const Fit *fit) {
    int64_t rows = element_count(first_result(fit->export));
    int free_count = 0;
    for (int j = 0; j < fit->count; j++) free_count += fit->low[j] < fit->high[j];
    if (rows < free_count || !rows)
        fail_at(cx, fit->export->at,
                "there are more unknowns than data: '%s' has %d to find, from %" PRId64
                " residual%s\nhelp: give more rows, or hold some with --bounds NAME=VALUE:VALUE",
                fit->export->name, free_count, rows, rows == 1 ? "" : "s");
    if (rows * fit->count > MOST_JACOBIAN_ELEMENTS)
        fail_at(cx, fit->export->at,
                "the Jacobian of %" PRId64
                " residuals by %d unknowns is over the limit of 512 MiB\n"
                "help: return their sum of squares, which L-BFGS minimises with no Jacobian",
                rows, fit->count);
}

/* A size that is taken from the data makes all of it one batch, and so an epoch one step. */
static void warn_of_one_batch(Context *cx, const FitSession *session) {
    enum { MANY_ROWS = 1000, FEW_STEPS = 100 };
    const Export *export = session->fit->export;
    if (session->adam.epochs > FEW_STEPS) return;
    FOR_EACH(port, export->arguments) {
        Type type = port.layout->tensor;
        if (port.mark == MARK_PARAM || !type.rank || type.dims[0] < MANY_ROWS) continue;
        warn_at(cx, port.at,
                "'%s' takes all its %" PRId64 " rows at once, so each epoch is only one step\n"
                "help: give its first size a smaller value, as with -D N=128, or n=128 for a "
                "run-time length",
                port.name, type.dims[0]);
        return;
    }
}

static void check_method(Context *cx, const FitSession *session) {
    const Fit *fit = session->fit;
    const Export *export = fit->export;
    Type result = first_result(export);
    bool is_likelihood = has_flag(session->invocation, "--likelihood");
    if (result.rank && (session->adam.epochs || is_likelihood))
        fail_at(cx, export->at,
                "%s needs a scalar loss, but the first result of '%s' is %s\n"
                "help: leave the flag out, to fit those as residuals",
                is_likelihood ? "--likelihood" : "--epochs", export->name, type_text(cx, result));
    if (is_likelihood && fit->count > MOST_UNKNOWNS_IN_HESSIAN)
        fail_at(cx, export->at, "--likelihood takes up to %d unknowns, and '%s' has %d",
                MOST_UNKNOWNS_IN_HESSIAN, export->name, fit->count);
    if (session->batches.inputs.count && !session->adam.epochs)
        fail_at(cx, export->at,
                "the data has %" PRId64 " rows, but '%s' takes %" PRId64 "\n"
                "help: to fit them all at once, make the size a `const N` with no value%s",
                session->batches.rows, export->name, session->batches.size,
                result.rank ? "" : "\nhelp: to train on batches, add --epochs N");
    if (result.rank) check_residual_count(cx, fit);
    if (session->adam.epochs && !session->batches.inputs.count) warn_of_one_batch(cx, session);
}

static bool watch(void *watcher, int64_t done, double loss) {
    FitSession *session = watcher;
    session->shown_loss = loss;
    show_progress(&session->progress, done);
    return !is_interrupted();
}

static void raise_failed_test(Context *cx, void *callable) {
    call(cx, callable);
}

/* A failure is reported, but is no reason to lose the fit: there are then no scores. */
static NamedArrays score(Context *cx, const Fit *fit, const Scorer *scorer) {
    NamedArrays means = {0};
    if (!scorer->callable) return means;
    store_point(fit, scorer->callable, fit->best);
    if (!average_results(cx, &scorer->batches, scorer->callable, &means)) return means;
    (void)context_try(cx, raise_failed_test, (void *)scorer->callable);
    return (NamedArrays){0};
}

static void log_epoch(Context *cx, void *watcher, int64_t epoch) {
    FitSession *session = watcher;
    int64_t epochs = session->adam.epochs, every = (epochs - 1) / MOST_EPOCHS_LOGGED + 1;
    if (epoch % every) return;
    NamedArrays test = score(cx, session->fit, &session->test);
    if (!test.count) session->test.callable = NULL;
    end_progress(&session->progress);
    print_diagnostics(cx);
    fprintf(stderr, "epoch %" PRId64 "/%" PRId64 ": loss %.4g%s%s\n", epoch, epochs,
            session->fit->loss, test.count ? "; test: " : "", scalars_text(cx, test, 4));
}

static void prepare_test(Context *cx, FitSession *session) {
    if (!has_flag(session->invocation, "--test")) return;
    RunRequest request = read_test_request(cx, session->invocation, &session->request);
    Scorer *test = &session->test;
    test->batches = find_batches(cx, &request, true);
    double passes = 1 + fmin((double)session->adam.epochs, MOST_EPOCHS_LOGGED);
    test->callable =
        compile_and_bind(cx, &request, request.export, &test->batches,
                         for_calls(session, passes * (double)steps_in_epoch(&test->batches)));
}

static void prepare_fit(Context *cx, FitSession *session) {
    Fit *fit = session->fit;
    int64_t steps = session->adam.epochs * steps_in_epoch(&session->batches);
    double calls =
        first_result(fit->export).rank ? LIKELY_CALLS_FOR_RESIDUALS : LIKELY_CALLS_FOR_SCALAR;
    fit->callable = compile_and_bind(
        cx, &session->request, steps ? with_adam_step(cx, fit) : with_jacobian(cx, fit),
        &session->batches, for_calls(session, steps ? (double)steps : calls));
    take_start(cx, fit);
    fit->watch = watch;
    fit->watcher = session;
    session->shown = (NamedArray){"loss", {scalar_type(F64), &session->shown_loss}};
}

static void add_likelihood_errors(Context *cx, void *state) {
    const FitSession *session = state;
    Fit *fit = session->fit;
    const Callable *hessian = compile_and_bind(cx, &session->request, with_hessian(cx, fit),
                                               &session->batches, for_calls(session, 1));
    store_point(fit, hessian, fit->best);
    call(cx, hessian);
    find_likelihood_errors(cx, fit, hessian);
}

static void add_residual_errors(Context *cx, void *fit) {
    find_residual_errors(cx, fit);
}

/* Returns false if the errors were wanted and cannot be had. */
static bool fit_at_once(Context *cx, FitSession *session, FitReport *report) {
    Fit *fit = session->fit;
    bool has_residuals = first_result(fit->export).rank > 0;
    session->progress = start_progress(0, &session->shown);
    (has_residuals ? minimise_residuals : minimise_scalar)(cx, fit);
    end_progress(&session->progress);
    for (int i = 1; i < fit->result_count; i++)
        if (!fit->callable->results.items[i].array.type.rank)
            PUSH(cx, report->results, fit->callable->results.items[i]);
    if (has_residuals) return context_try(cx, add_residual_errors, fit);
    return !has_flag(session->invocation, "--likelihood") || fit->ending != FIT_CONVERGED ||
           context_try(cx, add_likelihood_errors, session);
}

/* An epoch's loss was taken while the weights moved, so the last point is scored afresh. */
static bool fit_in_epochs(Context *cx, FitSession *session, FitReport *report) {
    Fit *fit = session->fit;
    Scorer training = {
        session->batches,
        compile_and_bind(cx, &session->request, fit->export, &session->batches,
                         for_calls(session, (double)steps_in_epoch(&session->batches)))};
    session->adam.end_epoch = log_epoch;
    session->progress =
        start_progress(session->adam.epochs * steps_in_epoch(&session->batches), &session->shown);
    minimise_in_batches(cx, fit, &session->batches, session->adam);
    end_progress(&session->progress);
    if (fit->ending == FIT_INTERRUPTED) return true;
    NamedArrays means = score(cx, fit, &training);
    FOR_EACH_INDEXED(i, mean, means) {
        if (i)
            PUSH(cx, report->results, mean);
        else
            fit->loss = *(const double *)mean.array.data;
    }
    if (!isfinite(fit->loss)) fit->ending = FIT_BLOCKED;
    return means.count > 0;
}

typedef struct {
    const char *folder;
    NamedArrays params;
} ParamFiles;

static void save_params(Context *cx, void *state) {
    const ParamFiles *files = state;
    save_arrays(cx, files->folder, NULL, files->params);
}

static ExitStatus fit_export_to_data(Context *cx, const Invocation *invocation) {
    FitSession session = {invocation, .adam = read_adam_options(invocation)};
    int64_t iteration_limit = flag_number(invocation, "--iterations", 1, DEFAULT_ITERATIONS);
    session.request = read_request(cx, invocation, LENGTHS_FIXED_FOR_BATCHES);
    Fit *fit = session.fit = new_fit(cx, session.request.program, session.request.export);
    fit->iteration_limit = iteration_limit;
    if (gives_cotangent(&session.request))
        fail_at(cx, NOWHERE, "a fit takes no cotangent such as d_out=VALUE");
    read_bounds(cx, invocation, fit);
    require_start(cx, &session.request);
    session.batches = find_batches(cx, &session.request, false);
    check_method(cx, &session);
    prepare_fit(cx, &session);
    prepare_test(cx, &session);
    FitReport report = {fit, marked_arguments(cx, fit->callable, fit->export, MARK_PARAM),
                        .is_in_epochs = session.adam.epochs > 0};
    const char *folder = flag_value(invocation, "-o");
    if (folder) check_array_folder(cx, folder, NULL, report.params);
    print_diagnostics(cx);

    defer_interrupts();
    bool is_whole = (report.is_in_epochs ? fit_in_epochs : fit_at_once)(cx, &session, &report);
    store_point(fit, fit->callable, fit->best);
    if (folder) is_whole &= context_try(cx, save_params, &(ParamFiles){folder, report.params});
    report.test = score(cx, fit, &session.test);
    is_whole &= report.test.count > 0 || !has_flag(invocation, "--test");
    (has_flag(invocation, "--json") ? print_fit_as_json : print_fit)(cx, &report);
    diagnose_fit(cx, fit, folder);
    forget_interrupt();
    return is_whole && fit->ending == FIT_CONVERGED ? EXIT_DONE : EXIT_FAILED;
}

static const Flag flags[] = {
    INPUTS_FLAG,
    DATA_FLAG,
    MISSING_FLAG,
    {"--bounds", "NAME=A:B", "keep a parameter from A to B: k=0:10, k=0:, 'p[1]=2:2'"},
    {"--iterations", "N", "give up after N iterations; the default is 10000"},
    {"--likelihood", NULL, "the loss is a negative log-likelihood: give standard errors"},
    {"--epochs", "N", "train with Adam on shuffled batches, N times through the rows"},
    {"--rate", "R", "Adam's learning rate; the default is 0.001"},
    {"--seed", "N", "seeds the shuffling; the default is 0"},
    {"--test", "FILE", "held-out rows to score: as for --data or --inputs, or NAME=FILE"},
    {"--json", NULL, "print one JSON object, with every digit"},
    {"-o", "FOLDER", "also write each parameter as FOLDER/NAME.npy, for --inputs"},
    JIT_FLAG,
    THREADS_FLAG,
    LINK_FLAG,
    {0},
};

const Command fit_command = {
    .name = "fit",
    .usage = "MODEL.gd [FUNCTION] [INPUT...]",
    .summary = "minimise an export over its param arguments",
    .details =
        "The inputs of the param arguments are the start. If the first result is a tensor, "
        "it holds\nresiduals, which Levenberg-Marquardt fits, with standard errors. A scalar "
        "is a loss, for\nL-BFGS, or with --epochs for Adam.\n\n" INPUTS_HELP,
    .flags = flags,
    .reads_model = true,
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = fit_export_to_data,
};
