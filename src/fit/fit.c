#include "fit/fit.h"

#include "graph/instrument.h"
#include "nan_trace/explain_nan.h"

#include <float.h>
#include <math.h>
#include <string.h>

Type first_result(const Export *export) {
    return export->graph->outputs.items[0]->type;
}

static void check_signature(Context *cx, const Export *export) {
    if (!has_mark(export, MARK_PARAM))
        fail_at(cx, export->at,
                "'%s' has no `param` argument, so there is nothing to fit\nhelp: %s", export->name,
                has_mark(export, MARK_INOUT)
                    ? "an export that updates `inout` arguments is for 'gradc run --steps N'"
                    : "write `param` before each argument that the fit should find");
    const Port *result = &export->results.items[0];
    if (result->layout->struct_name || !is_float(result->layout->tensor.dtype))
        fail_at(cx, result->at,
                "the first result of '%s' is %s, which cannot be minimised\n"
                "help: return first a float tensor of residuals, or a float loss",
                export->name, layout_text(cx, result->layout));
}

static void list_blocks(Context *cx, Fit *fit) {
    FOR_EACH(port, fit->export->arguments) {
        Leaves leaves = port_leaves(cx, &port);
        FOR_EACH(leaf, leaves) {
            int argument = fit->argument_count++;
            int64_t count = element_count(leaf.type);
            if (port.mark != MARK_PARAM || !is_float(leaf.type.dtype) || !count) continue;
            if (count > INT32_MAX - fit->count) fail_memory_limit(cx, port.at);
            PUSH(cx, fit->blocks,
                 (FitBlock){leaf.path, leaf.type, argument, fit->count, (int)count});
            fit->count += (int)count;
            if (leaf.type.dtype == F32) fit->epsilon = FLT_EPSILON;
        }
    }
}

Fit *new_fit(Context *cx, const Program *program, const Export *export) {
    check_signature(cx, export);
    Fit *fit = NEW(cx, Fit);
    *fit = (Fit){program, export, .result_count = export->graph->outputs.count, .loss = INFINITY,
                 .epsilon = first_result(export).dtype == F32 ? FLT_EPSILON : DBL_EPSILON};
    list_blocks(cx, fit);
    if (!fit->count)
        fail_at(cx, export->at, "the `param` arguments of '%s' are empty", export->name);
    double **points[] = {&fit->low, &fit->high, &fit->start, &fit->best, &fit->refused};
    for (int i = 0; i < COUNT_OF(points); i++) *points[i] = NEW_ARRAY(cx, double, fit->count);
    for (int j = 0; j < fit->count; j++) {
        fit->low[j] = -INFINITY;
        fit->high[j] = INFINITY;
    }
    return fit;
}

const char *unknown_name(Context *cx, const Fit *fit, int unknown) {
    const FitBlock *block = fit->blocks.items;
    while (unknown >= block->first + block->count) block++;
    return CONCATENATE(cx, block->name, position_text(cx, block->type, unknown - block->first));
}

void load_point(const Fit *fit, const Callable *callable, double *point) {
    FOR_EACH(block, fit->blocks) {
        const void *data = callable->arguments.items[block.argument].array.data;
        for (int i = 0; i < block.count; i++)
            point[block.first + i] = read_element(data, block.type.dtype, i).real;
    }
}

void store_point(const Fit *fit, const Callable *callable, const double *point) {
    FOR_EACH(block, fit->blocks) {
        void *data = callable->arguments.items[block.argument].array.data;
        for (int i = 0; i < block.count; i++)
            write_element(data, block.type.dtype, i, (Scalar){.real = point[block.first + i]});
    }
}

void take_start(Context *cx, Fit *fit) {
    load_point(fit, fit->callable, fit->start);
    bool has_warned = false;
    for (int j = 0; j < fit->count; j++) {
        double given = fit->start[j];
        if (!isfinite(given))
            fail_at(cx, NOWHERE, "the start of %s is %g\nhelp: give it a finite guess",
                    unknown_name(cx, fit, j), given);
        fit->best[j] = fit->start[j] = fmin(fmax(given, fit->low[j]), fit->high[j]);
        if (has_warned || fit->start[j] == given) continue;
        warn_at(cx, NOWHERE, "the start of %s, %g, is outside its bounds, so it starts from %g",
                unknown_name(cx, fit, j), given, fit->start[j]);
        has_warned = true;
    }
    store_point(fit, fit->callable, fit->start);
}

bool is_at_bound(const Fit *fit, const double *point, int unknown) {
    return point[unknown] <= fit->low[unknown] || point[unknown] >= fit->high[unknown];
}

bool is_pressed_on_bound(const Fit *fit, const double *point, int unknown, double slope) {
    return (slope >= 0 && point[unknown] <= fit->low[unknown]) ||
           (slope <= 0 && point[unknown] >= fit->high[unknown]);
}

typedef struct {
    const Fit *fit;
    int status;
} FailedEvaluation;

static void report_fault(Context *cx, void *state) {
    const FailedEvaluation *failed = state;
    const Fit *fit = failed->fit;
    if (failed->status) fail_call_in_detail(cx, fit->callable, failed->status);
    NamedArrays arguments = fit->callable->arguments, cotangents = {0};
    arguments.count = fit->argument_count;
    FOR_EACH(result, fit->export->results) {
        Leaves leaves = has_float_leaf(result.layout) ? port_leaves(cx, &result) : (Leaves){0};
        FOR_EACH(leaf, leaves)
            PUSH(cx, cotangents,
                 (NamedArray){CONCATENATE(cx, "d_", leaf.path), new_array(cx, leaf.type)});
    }
    REQUIRE(cx, cotangents.count > 0);
    Array seed = cotangents.items[0].array;
    for (int64_t i = 0; i < element_count(seed.type); i++)
        write_element(seed.data, seed.type.dtype, i, (Scalar){.real = 1});
    if (!explain_nan(cx, fit->program, fit->export, arguments, cotangents, fit->callable->engine))
        warn_at(cx, fit->export->at, "the loss or its derivatives overflow");
}

void explain_fault(Context *cx, const Fit *fit, int status) {
    (void)context_try(cx, report_fault, &(FailedEvaluation){fit, status});
}

void fail_at_start(Context *cx, const Fit *fit, int status) {
    explain_fault(cx, fit, status);
    if (status) context_unwind(cx);
    fail_at(cx, NOWHERE,
            "the fit cannot start: '%s' or its derivative is not finite there\n"
            "help: start from other values, or leave out or mask the rows that are at fault",
            fit->export->name);
}
