#include "api/explain.h"
#include "base/diagnostic.h"
#include "base/text.h"
#include "cli/inputs.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "io/json.h"
#include "io/npy.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    Request request;
    Callable *callable;
    NamedArrays outputs; /* results, `inout` values, gradients */
    int64_t steps;
} Run;

static void check_gradient_request(Context *cx, const Request *request, bool with_gradient) {
    const Export *export = request->export;
    if (with_gradient && !has_mark(export, MARK_PARAM))
        fail_at(cx, export->at,
                "--grad needs a `param` argument, and '%s' has none\n"
                "help: write `param` before each argument to differentiate with respect to",
                export->name);
    if (!with_gradient && gives_cotangent(request))
        fail_at(cx, NOWHERE, "a cotangent such as d_out=VALUE needs --grad");
}

static NamedArrays list_outputs(Context *cx, const Export *export, const Callable *callable) {
    NamedArrays outputs = {0};
    FOR_EACH(result, callable->results) PUSH(cx, outputs, result);
    const NamedArray *leaf = callable->arguments.items;
    FOR_EACH(argument, export->arguments)
        for (int i = leaf_count(argument.layout); i > 0; i--, leaf++)
            if (argument.mark == MARK_INOUT) PUSH(cx, outputs, *leaf);
    FOR_EACH(gradient, callable->gradients) PUSH(cx, outputs, gradient);
    return outputs;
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

static void copy_arrays(NamedArrays to, NamedArrays from) {
    FOR_EACH(entry, from)
        memcpy(to.items[entry_at].array.data, entry.array.data, array_bytes(entry.array.type));
}

/* In a fit, the first scalar result is the loss. */
static const NamedArray *watched_result(const Callable *callable) {
    FOR_EACH(result, callable->results)
        if (result.array.type.rank == 0 && is_float(result.array.type.dtype))
            return &callable->results.items[result_at];
    return NULL;
}

/* With `explains_nan`, stops after the first step that gives one. */
static void take_steps(Context *cx, const Run *run, bool explains_nan) {
    const Callable *callable = run->callable;
    NamedArrays before = explains_nan ? arrays_like(cx, callable->arguments) : (NamedArrays){0};
    Progress progress = start_progress(run->steps, watched_result(callable));
    int64_t step = 0;
    int status = 0;
    bool found_nan = false;
    while (step < run->steps && !status && !found_nan) {
        if (explains_nan) copy_arrays(before, callable->arguments);
        status = try_call(callable);
        found_nan = explains_nan && !status && !all_finite(run->outputs);
        show_progress(&progress, ++step);
    }
    end_progress(&progress);

    if (run->steps > 1 && (status || found_nan))
        warn_at(cx, NOWHERE, "stopped at step %" PRId64 " of %" PRId64, step, run->steps);
    if (status) fail_call(cx, callable, status);
    if (found_nan)
        explain_nan(cx, run->request.program, run->request.export, before, callable->cotangents,
                    callable->engine);
    else if (explains_nan)
        fputs("note: every result is finite, so there is no NaN to explain\n", stderr);
}

static void write_outputs(Context *cx, NamedArrays outputs, const char *folder) {
    VECTOR(OutputFile) files = {0};
    FOR_EACH(output, outputs)
        PUSH(cx, files,
             (OutputFile){format(cx, "%s/%s.npy", folder, output.name),
                          encode_npy(cx, output.array)});
    write_files(cx, files.items, files.count);
}

static ExitStatus run_export(Context *cx, const Invocation *invocation) {
    Run run = {.steps = flag_number(invocation, "--steps", 1, 1)};
    CallOptions options = invocation->settings.call;
    options.with_gradient = has_flag(invocation, "--grad");
    options.expected_calls = run.steps;
    run.request = read_request(cx, invocation);
    check_gradient_request(cx, &run.request, options.with_gradient);
    run.callable = compile_callable(cx, run.request.program, run.request.export, &options);
    refuse_missing(cx, &run.request, bind_inputs(cx, &run.request, run.callable->arguments));
    bind_inputs(cx, &run.request, run.callable->cotangents);
    run.outputs = list_outputs(cx, run.request.export, run.callable);
    print_diagnostics(cx);

    take_steps(cx, &run, has_flag(invocation, "--explain-nan"));
    const char *folder = flag_value(invocation, "-o");
    if (folder) write_outputs(cx, run.outputs, folder);
    if (has_flag(invocation, "--json"))
        puts(encode_json(cx, run.outputs));
    else
        FOR_EACH(output, run.outputs) print_array(cx, output.name, output.array);
    return EXIT_DONE;
}

static const Flag flags[] = {
    INPUTS_FLAG,
    DATA_FLAG,
    {"--grad", NULL, "also print d_NAME for each param; d_out=VALUE sets the cotangent"},
    {"--steps", "N", "call it N times, carrying the inout arguments"},
    {"--explain-nan", NULL, "say where the first NaN or infinity in a result came from"},
    {"--json", NULL, "print one JSON object, with every digit"},
    {"-o", "FOLDER", "also write each value as FOLDER/NAME.npy"},
    JIT_FLAG,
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
