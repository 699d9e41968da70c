#include "driver/callable.h"

#include "base/text.h"
#include "driver/choose_engine.h"
#include "driver/pipeline.h"
#include "driver/stray_index.h"
#include "graph/instrument.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE_BYTES = 64 };

struct JitState {
    Program program; /* these two are copies, since a caller may pass temporary ones */
    Export export;
    MachineCode code;
    void *memory;
    void **parameters;
};

/* From the heap, since a model's data does not count against the compiler's limit. */
static void *new_buffer(Context *cx, size_t bytes) {
    char *buffer = calloc(1, bytes + CACHE_LINE_BYTES);
    if (!buffer) {
        cx->out_of_memory = true;
        context_unwind(cx);
    }
    context_defer(cx, free, buffer);
    return buffer + CACHE_LINE_BYTES - (uintptr_t)buffer % CACHE_LINE_BYTES;
}

static NamedArrays *list_for(Callable *callable, ParameterRole passes) {
    switch (passes) {
    case PASSES_ARGUMENT: return &callable->arguments;
    case PASSES_RESULT: return &callable->results;
    case PASSES_COTANGENT: return &callable->cotangents;
    default: return &callable->gradients;
    }
}

static void fill_with_ones(Array array) {
    Scalar one = convert_scalar((Scalar){.whole = 1}, I64, array.type.dtype);
    for (int64_t i = 0, count = element_count(array.type); i < count; i++)
        write_element(array.data, array.type.dtype, i, one);
}

/* Lists the parameter's leaves and returns its storage. A struct takes its layout from `*sizes`. */
static void *add_parameter(Context *cx, Callable *callable, const CParameter *parameter,
                           const size_t **sizes) {
    const Layout *layout = parameter->port->layout;
    char *storage = new_buffer(cx, layout->struct_name ? *(*sizes)++ : array_bytes(layout->tensor));
    bool is_derivative =
        parameter->passes == PASSES_COTANGENT || parameter->passes == PASSES_GRADIENT;
    NamedArrays *list = list_for(callable, parameter->passes);
    Leaves leaves = port_leaves(cx, parameter->port);
    FOR_EACH(leaf, leaves) {
        Array array = {leaf.type, storage + (layout->struct_name ? *(*sizes)++ : 0)};
        if (parameter->passes == PASSES_COTANGENT) fill_with_ones(array);
        const char *name = format(cx, "%s%s", is_derivative ? "d_" : "", leaf.path);
        PUSH(cx, *list, (NamedArray){name, array});
    }
    return storage;
}

static const size_t *measure(Context *cx, const Trampoline *trampoline, ParameterList parameters) {
    int most = 1;
    FOR_EACH(parameter, parameters) most += 1 + parameter->leaves.count;
    size_t *sizes = NEW_ARRAY(cx, size_t, most);
    trampoline->measure(sizes);
    return sizes;
}

Callable *compile_callable(Context *cx, const Program *program, const Export *export,
                           const CallOptions *options) {
    if (options->with_gradient && !has_mark(export, MARK_PARAM))
        fail_at(cx, export->at,
                "'%s' has no gradient, since it has no `param` argument\n"
                "help: write `param` before each argument to differentiate by",
                export->name);
    MachineCode code = load_machine_code(cx, program, export, options);
    ParameterList parameters =
        listed_parameters(cx, &code.emitted.interface->exports.items[0], options->with_gradient);
    const size_t *sizes = measure(cx, code.trampoline, parameters);

    JitState *jit_state = NEW(cx, JitState);
    *jit_state = (JitState){.program = *program, .export = *export, .code = code};
    jit_state->memory = new_buffer(cx, *sizes++);
    jit_state->parameters = NEW_ARRAY(cx, void *, parameters.count);
    Callable *callable = NEW(cx, Callable);
    *callable =
        (Callable){.engine = code.engine, .source = code.emitted.source, .jit_state = jit_state};
    FOR_EACH_INDEXED(parameter_index, parameter, parameters)
        jit_state->parameters[parameter_index] = add_parameter(cx, callable, parameter, &sizes);
    return callable;
}

Callable *compile_graph(Context *cx, const Program *program, const Export *like, Graph *graph,
                        NamedArrays inputs, Engine engine) {
    CallOptions options = {.engine = engine, .skips_optimisation = true};
    Callable *callable = compile_callable(cx, program, export_of_graph(cx, like, graph), &options);
    REQUIRE(cx, callable->arguments.count >= inputs.count);
    FOR_EACH_INDEXED(input_index, input, inputs)
        memcpy(callable->arguments.items[input_index].array.data, input.array.data,
               array_bytes(input.array.type));
    return callable;
}

int try_call(const Callable *callable) {
    const JitState *jit_state = callable->jit_state;
    return jit_state->code.trampoline->entry(jit_state->memory, jit_state->parameters);
}

Status failure_kind(int status) {
    return (Status)(status % STATUS_KINDS);
}

static Failure failure_of(Context *cx, const Callable *callable, int status) {
    Failures failures = callable->jit_state->code.emitted.failures;
    REQUIRE(cx, status > 0 && status / STATUS_KINDS < failures.count);
    return failures.items[status / STATUS_KINDS];
}

static _Noreturn void fail_check(Context *cx, int status, Failure failure) {
    fail_at(cx, failure.at, "%s: %s",
            failure_kind(status) == STATUS_RANGE_ERROR ? "range error" : "assertion failed",
            failure.message);
}

void fail_call(Context *cx, const Callable *callable, int status) {
    fail_check(cx, status, failure_of(cx, callable, status));
}

static const char *stray_index_text(Context *cx, const Node *check, const int64_t *facts) {
    int64_t limit = check->check->limit, value = facts[STRAY_VALUE];
    bool is_from_end = value < 0 && wraps_around(check);
    Text text = {0};
    text_printf(cx, &text, "the index %" PRId64 " is outside the range %" PRId64 " to %" PRId64,
                value, is_from_end ? -limit : 0, limit - 1);
    if (check->type.rank)
        text_printf(cx, &text, "\nnote: it is element %s of the indices",
                    position_text(cx, check->type, facts[STRAY_ELEMENT]));
    return text_string(&text);
}

typedef struct {
    const Callable *callable;
    Failure failure;
} IndexSearch;

static void find_stray_index(Context *cx, void *state) {
    IndexSearch *search = state;
    const Callable *failed = search->callable;
    const Export *export = differentiate_export(cx, &failed->jit_state->export, (DiffOptions){0});
    IndexProbe probe = probe_indices(cx, export->graph, search->failure.at);
    if (probe.checks.count == 0) return;
    Callable *callable = compile_graph(cx, &failed->jit_state->program, export, probe.graph,
                                       failed->arguments, failed->engine);
    if (try_call(callable) != 0) return;
    REQUIRE(cx, callable->results.count > 0);
    const int64_t *facts = callable->results.items[0].array.data;
    FOR_EACH(check, probe.checks)
        if (check->id + 1 == facts[STRAY_CHECK])
            search->failure.message = stray_index_text(cx, check, facts);
}

void fail_call_in_detail(Context *cx, const Callable *callable, int status) {
    IndexSearch search = {callable, failure_of(cx, callable, status)};
    if (failure_kind(status) == STATUS_RANGE_ERROR) {
        /* If the search fails, the failure itself is still the news. */
        Diagnostic *last = cx->last_diagnostic;
        (void)context_try(cx, find_stray_index, &search);
        keep_diagnostics_to(cx, last);
        cx->out_of_memory = false;
    }
    fail_check(cx, status, search.failure);
}

void call(Context *cx, const Callable *callable) {
    int status = try_call(callable);
    if (status) fail_call_in_detail(cx, callable, status);
}
