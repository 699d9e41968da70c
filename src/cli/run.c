/* gradc run: compiles one export, calls it and prints its results. */
#include "base/diagnostic.h"
#include "base/text.h"
#include "cli/bind_inputs.h"
#include "cli/interrupt.h"
#include "cli/outputs.h"
#include "cli/print_array.h"
#include "cli/progress.h"
#include "cli/sparse_results.h"
#include "io/json.h"
#include "nan_trace/explain_nan.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    RunRequest request;
    Callable *callable;
    NamedArrays outputs; /* results, `inout` values, gradients */
    NamedArrays state;   /* the `inout` values alone */
    int64_t steps;
    const char *folder; /* of -o, or NULL */
} ExportRun;

static void check_gradient_request(Context *cx, const RunRequest *request, bool with_gradient) {
    const Export *export = request->export;
    if (with_gradient && !has_mark(export, MARK_PARAM))
        fail_at(cx, export->at,
                "--grad needs a `param` argument, and '%s' has none\n"
                "help: write `param` before each argument to differentiate with respect to",
                export->name);
    if (!with_gradient && gives_cotangent(request))
        fail_at(cx, NOWHERE, "a cotangent such as d_out=VALUE needs --grad");
}

static void list_outputs(Context *cx, ExportRun *run) {
    run->state = marked_arguments(cx, run->callable, run->request.export, MARK_INOUT);
    FOR_EACH(result, run->callable->results) PUSH(cx, run->outputs, result);
    FOR_EACH(value, run->state) PUSH(cx, run->outputs, value);
    FOR_EACH(gradient, run->callable->gradients) PUSH(cx, run->outputs, gradient);
}

/* Before the work, which may be long. */
static void check_plan(Context *cx, const ExportRun *run) {
    const Export *export = run->request.export;
    if (run->steps > 1 && !has_mark(export, MARK_INOUT))
        warn_at(cx, export->at,
                "'%s' has no `inout` argument, so each of the --steps gives the same results\n"
                "help: write `inout` before the arguments that a step updates, and assign to them",
                export->name);
    if (run->folder) check_array_folder(cx, run->folder, export, run->outputs);
}

static bool all_finite(NamedArrays arrays) {
    FOR_EACH(entry, arrays) {
        DType dtype = entry.array.type.dtype;
        int64_t count = is_float(dtype) ? element_count(entry.array.type) : 0;
        for (int64_t i = 0; i < count; i++)
            if (!isfinite(read_element(entry.array.data, dtype, i).real)) return false;
    }
    return true;
}

static NamedArrays arrays_like(Context *cx, NamedArrays arrays) {
    NamedArrays likes = {0};
    FOR_EACH(entry, arrays)
        PUSH(cx, likes, (NamedArray){entry.name, new_array(cx, entry.array.type)});
    return likes;
}

/* In a fit, the first scalar result is the loss. */
static const NamedArray *watched_result(const Callable *callable) {
    FOR_EACH_INDEXED(result_index, result, callable->results)
        if (result.array.type.rank == 0 && is_float(result.array.type.dtype))
            return &callable->results.items[result_index];
    return NULL;
}

/* A call that fails leaves the `inout` values as they were, but not the results. */
static _Noreturn void fail_step(Context *cx, const ExportRun *run, int64_t step, int status) {
    if (run->folder && run->state.count && step > 1) {
        save_arrays(cx, run->folder, NULL, run->state);
        fprintf(stderr, "note: '%s' holds the `inout` values after step %" PRId64 "\n", run->folder,
                step - 1);
    }
    fail_call_in_detail(cx, run->callable, status);
}

/* With `explains_nan`, stops after the first step that gives one. */
static void take_steps(Context *cx, const ExportRun *run, bool explains_nan) {
    const Callable *callable = run->callable;
    NamedArrays before = explains_nan ? arrays_like(cx, callable->arguments) : (NamedArrays){0};
    Progress progress = start_progress(run->steps, watched_result(callable));
    int64_t step = 0;
    int status = 0;
    bool found_nan = false;
    if (run->folder && run->steps > 1) defer_interrupts();
    do {
        if (explains_nan) copy_arrays(before, callable->arguments);
        status = try_call(callable);
        found_nan = explains_nan && !status && !all_finite(run->outputs);
        show_progress(&progress, ++step);
    } while (step < run->steps && !status && !found_nan && !is_interrupted());
    end_progress(&progress);

    if (run->steps > 1 && (status || found_nan))
        warn_at(cx, NOWHERE, "stopped at step %" PRId64 " of %" PRId64, step, run->steps);
    else if (step < run->steps)
        warn_at(cx, NOWHERE,
                "interrupted after step %" PRId64 " of %" PRId64
                "\nhelp: to go on, add --inputs %s, "
                "in place of the starting values",
                step, run->steps, run->folder);
    if (status) fail_step(cx, run, step, status);
    if (run->folder) save_arrays(cx, run->folder, run->request.export, run->outputs);
    if (found_nan)
        explain_nan(cx, run->request.program, run->request.export, before, callable->cotangents,
                    callable->engine);
    else if (explains_nan)
        fputs("note: every result is finite, so there is no NaN to explain\n", stderr);
}

/* The best of several batches, each from the given `inout` values, which it leaves as they were. */
static void report_times(Context *cx, const ExportRun *run, double compiling) {
    const double batch_seconds = 0.02, all_seconds = 0.3;
    NamedArrays start = arrays_like(cx, run->state);
    copy_arrays(start, run->state);
    double best = INFINITY;
    int64_t calls = 0;
    int status = 0;
    double spent = 0;
    for (int64_t batch = 1; !status && spent < all_seconds;) {
        double began = monotonic_seconds();
        for (int64_t i = 0; i < batch && !status; i++) {
            status = try_call(run->callable);
            copy_arrays(run->state, start);
        }
        double taken = monotonic_seconds() - began;
        best = fmin(best, taken / (double)batch);
        spent += taken;
        calls += batch;
        if (taken < batch_seconds) batch *= 2;
    }
    if (status) return;
    fprintf(stderr, "note: %s a call, at best over %" PRId64 "; %s to compile with --jit %s\n",
            duration_text(cx, best), calls, duration_text(cx, compiling),
            run->callable->engine == ENGINE_TCC ? "tcc" : "cc");
}

static void print_output(Context *cx, const Export *export, NamedArray output) {
    const Layout *sparse = sparse_result_named(export, output.name);
    if (sparse)
        print_sparse(cx, sparse, output);
    else
        print_array(cx, output.name, output.array);
}

static ExitStatus run_export(Context *cx, const Invocation *invocation) {
    ExportRun run = {.steps = flag_number(invocation, "--steps", 1, 1),
                     .folder = flag_value(invocation, "-o")};
    CallOptions options = invocation->settings.call;
    options.with_gradient = has_flag(invocation, "--grad");
    options.expected_calls = run.steps;
    run.request = read_request(
        cx, invocation, has_flag(invocation, "--explain-nan") ? LENGTHS_FIXED : LENGTHS_OPEN);
    check_gradient_request(cx, &run.request, options.with_gradient);
    options.expected_rows = longest_length(cx, &run.request);
    bool is_timed = has_flag(invocation, "--time");
    if (is_timed && options.engine == ENGINE_AUTO) options.expected_calls = INT32_MAX;
    double started = monotonic_seconds();
    run.callable = compile_callable(cx, run.request.program, run.request.export, &options);
    double compiling = monotonic_seconds() - started;
    bind_lengths(cx, &run.request, run.callable);
    refuse_missing(cx, &run.request, bind_inputs(cx, &run.request, run.callable->arguments));
    bind_inputs(cx, &run.request, run.callable->cotangents);
    list_outputs(cx, &run);
    check_plan(cx, &run);
    print_diagnostics(cx);

    if (is_timed) report_times(cx, &run, compiling);
    take_steps(cx, &run, has_flag(invocation, "--explain-nan"));
    if (has_flag(invocation, "--json"))
        puts(encode_json(cx, with_compressed_columns(cx, run.request.export, run.outputs)));
    else
        FOR_EACH(output, run.outputs) print_output(cx, run.request.export, output);
    return EXIT_DONE;
}

static const Flag flags[] = {
    INPUTS_FLAG,
    DATA_FLAG,
    MISSING_FLAG,
    {"--grad", NULL, "also print d_NAME for each param; d_out=VALUE sets the cotangent"},
    {"--steps", "N", "call it N times, carrying the inout arguments"},
    {"--explain-nan", NULL, "say where the first NaN or infinity in a result came from"},
    {"--json", NULL, "print one JSON object, with every digit"},
    {"-o", "FOLDER", "also write each value as FOLDER/NAME.npy"},
    {"--time", NULL, "say how long compiling took, and how long one call takes"},
    JIT_FLAG,
    THREADS_FLAG,
    LINK_FLAG,
    {0},
};

const Command run_command = {
    .name = "run",
    .usage = "MODEL.gd [FUNCTION] [INPUT...]",
    .summary = "compile one export, run it and print its results",
    .details = INPUTS_HELP,
    .flags = flags,
    .reads_model = true,
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = run_export,
};
