#include "driver/callable.h"

#include "base/text.h"
#include "driver/assert_witness.h"
#include "driver/choose_engine.h"
#include "driver/pipeline.h"
#include "driver/port_storage.h"
#include "driver/stray_index.h"
#include "graph/instrument.h"

#include <inttypes.h>
#include <string.h>

/* A run-time length, and the room that its tensors have. */
typedef struct {
    const char *name;
    int32_t *argument;
    int64_t rows, capacity;
    int status; /* of a call that asks for more than `rows` */
} LengthArgument;

struct JitState {
    Program program; /* these two are copies, since a caller may pass temporary ones */
    Export export;
    MachineCode code;
    void *memory;
    void **parameters;
    VECTOR(PortStorage) ports; /* one for each of those */
    VECTOR(LengthArgument) lengths;
    bool has_struct_arrays;
};

static NamedArrays *list_for(Callable *callable, ParameterRole passes) {
    switch (passes) {
    case PASSES_ARGUMENT: return &callable->arguments;
    case PASSES_RESULT: return &callable->results;
    case PASSES_COTANGENT: return &callable->cotangents;
    default: return &callable->gradients;
    }
}

/* Lists the parameter's leaves. A struct takes the offsets of its own from `*offsets`. */
static void add_parameter(Context *cx, Callable *callable, const CParameter *parameter,
                          const size_t **offsets) {
    JitState *jit_state = callable->jit_state;
    bool is_derivative =
        parameter->passes == PASSES_COTANGENT || parameter->passes == PASSES_GRADIENT;
    Leaves leaves = port_leaves(cx, parameter->port);
    FOR_EACH_INDEXED(i, leaf, leaves) {
        const char *name = format(cx, "%s%s", is_derivative ? "d_" : "", leaf.path);
        PUSH(cx, *list_for(callable, parameter->passes), (NamedArray){.name = name});
        if (is_measured(parameter)) leaves.items[i].offset = (int64_t) * (*offsets)++;
        jit_state->has_struct_arrays |= leaf.strides != NULL;
    }
    PUSH(cx, jit_state->ports, (PortStorage){parameter, .leaves = leaves});
}

static void allocate_ports(Context *cx, Callable *callable) {
    JitState *jit_state = callable->jit_state;
    int used[PASSES_GRADIENT + 1] = {0};
    for (int i = 0; i < jit_state->ports.count; i++) {
        PortStorage *port = &jit_state->ports.items[i];
        ParameterRole passes = port->parameter->passes;
        if (port->leaves.count) port->arrays = list_for(callable, passes)->items + used[passes];
        used[passes] += port->leaves.count;
        allocate_port(cx, port, 0);
        jit_state->parameters[i] = port->block->aligned;
    }
}

static void list_lengths(Context *cx, Callable *callable) {
    JitState *jit_state = callable->jit_state;
    Failures *failures = &jit_state->code.emitted.failures;
    FOR_EACH_INDEXED(i, argument, jit_state->export.arguments) {
        int64_t capacity = length_capacity(&jit_state->export, argument.name);
        if (!capacity) continue;
        PUSH(cx, callable->lengths, argument.name);
        PUSH(cx, jit_state->lengths,
             (LengthArgument){argument.name, jit_state->parameters[i], 0, capacity,
                              STATUS_RANGE_ERROR + STATUS_KINDS * failures->count});
        const char *message = format(
            cx, "'%s' is more than the rows that gradc_set_length made room for", argument.name);
        PUSH(cx, *failures, (Failure){message, argument.at});
    }
}

static const size_t *measure(Context *cx, const Trampoline *trampoline, ParameterList parameters) {
    int most = 1;
    FOR_EACH(parameter, parameters) most += parameter->leaves.count;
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
    jit_state->memory = new_heap_block(cx, *sizes++)->aligned;
    jit_state->parameters = NEW_ARRAY(cx, void *, parameters.count);
    Callable *callable = NEW(cx, Callable);
    *callable =
        (Callable){.engine = code.engine, .source = code.emitted.source, .jit_state = jit_state};
    FOR_EACH(parameter, parameters) add_parameter(cx, callable, parameter, &sizes);
    allocate_ports(cx, callable);
    list_lengths(cx, callable);
    return callable;
}

NamedArrays marked_arguments(Context *cx, const Callable *callable, const Export *export,
                             Mark mark) {
    NamedArrays marked = {0};
    const NamedArray *leaf = callable->arguments.items;
    FOR_EACH(argument, export->arguments)
        for (int i = leaf_count(argument.layout); i > 0; i--, leaf++)
            if (argument.mark == mark) PUSH(cx, marked, *leaf);
    return marked;
}

void set_length(Context *cx, const Callable *callable, const char *name, int64_t rows) {
    JitState *jit_state = callable->jit_state;
    LengthArgument *length = NULL;
    FOR_EACH_INDEXED(i, candidate, jit_state->lengths)
        if (strcmp(candidate.name, name) == 0) length = &jit_state->lengths.items[i];
    if (!length)
        fail_at(cx, jit_state->export.at, "'%s' has no run-time length '%s'",
                jit_state->export.name, name);
    if (rows < 0 || rows > length->capacity)
        fail_at(cx, jit_state->export.at,
                "range error: the length '%s' is %" PRId64 ", outside the range 0 to %" PRId64,
                name, rows, length->capacity);
    /* If memory runs out halfway, only the fewer rows are sure to be there. */
    if (rows < length->rows) length->rows = rows;
    for (int i = 0; i < jit_state->ports.count; i++) {
        PortStorage *port = &jit_state->ports.items[i];
        const char *own = port->parameter->port->layout->length;
        if (!own || strcmp(own, name) != 0 || port->rows == rows) continue;
        allocate_port(cx, port, rows);
        jit_state->parameters[i] = port->block->aligned;
    }
    *length->argument = (int32_t)(length->rows = rows);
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
    FOR_EACH(length, jit_state->lengths)
        if (*length.argument > length.rows && *length.argument <= length.capacity)
            return length.status;
    int staged = jit_state->has_struct_arrays ? jit_state->ports.count : 0;
    for (int i = 0; i < staged; i++) pack_structs(&jit_state->ports.items[i]);
    const Trampoline *trampoline = jit_state->code.trampoline;
    int status = trampoline->forward(jit_state->memory, jit_state->parameters);
    if (!status && trampoline->backward)
        status = trampoline->backward(jit_state->memory, jit_state->parameters);
    for (int i = 0; i < staged; i++) {
        const PortStorage *port = &jit_state->ports.items[i];
        if (!port->parameter->is_read_only) unpack_structs(port);
    }
    return status;
}

Status failure_kind(int status) {
    return (Status)(status % STATUS_KINDS);
}

static Failure failure_of(Context *cx, const MachineCode *code, int status) {
    Failures failures = code->emitted.failures;
    REQUIRE(cx, status > 0 && status / STATUS_KINDS < failures.count);
    return failures.items[status / STATUS_KINDS];
}

static _Noreturn void fail_check(Context *cx, int status, Failure failure) {
    fail_at(cx, failure.at, "%s: %s",
            failure_kind(status) == STATUS_RANGE_ERROR ? "range error" : "assertion failed",
            failure.message);
}

void fail_in_code(Context *cx, const MachineCode *code, int status) {
    fail_check(cx, status, failure_of(cx, code, status));
}

void fail_call(Context *cx, const Callable *callable, int status) {
    fail_in_code(cx, &callable->jit_state->code, status);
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
} DetailSearch;

/* The probe's one result on the inputs that failed, or NULL. */
static const void *run_probe(Context *cx, const Callable *failed, const Export *export,
                             Graph *probe) {
    Callable *callable = compile_graph(cx, &failed->jit_state->program, export, probe,
                                       failed->arguments, failed->engine);
    if (try_call(callable) != 0) return NULL;
    REQUIRE(cx, callable->results.count > 0);
    return callable->results.items[0].array.data;
}

static void find_witness(Context *cx, void *state) {
    DetailSearch *search = state;
    const Callable *failed = search->callable;
    const Export *export = differentiate_export(cx, &failed->jit_state->export, (DiffOptions){0});
    WitnessProbe probe =
        probe_witness(cx, export->graph, search->failure.at, search->failure.message);
    const double *facts = probe.assertion ? run_probe(cx, failed, export, probe.graph) : NULL;
    if (!facts || facts[WITNESS_IS_FOUND] == 0) return;
    DType dtype = probe.assertion->operands[1]->type.dtype;
    const char *value = is_float(dtype) ? real_text(cx, facts[WITNESS_VALUE], dtype == F32)
                                        : format(cx, "%.0f", facts[WITNESS_VALUE]);
    search->failure.message =
        format(cx, "%s (%s = %s)", search->failure.message, probe.assertion->check->witness, value);
}

static void find_stray_index(Context *cx, void *state) {
    DetailSearch *search = state;
    const Callable *failed = search->callable;
    const Export *export = differentiate_export(cx, &failed->jit_state->export, (DiffOptions){0});
    IndexProbe probe = probe_indices(cx, export->graph, search->failure.at);
    const int64_t *facts = probe.checks.count ? run_probe(cx, failed, export, probe.graph) : NULL;
    if (!facts) return;
    FOR_EACH(check, probe.checks)
        if (check->id + 1 == facts[STRAY_CHECK])
            search->failure.message = stray_index_text(cx, check, facts);
}

void fail_call_in_detail(Context *cx, const Callable *callable, int status) {
    DetailSearch search = {callable, failure_of(cx, &callable->jit_state->code, status)};
    if (!callable->lengths.count) {
        /* If the search fails, the failure itself is still the news. */
        Diagnostic *last = cx->last_diagnostic;
        (void)context_try(
            cx, failure_kind(status) == STATUS_RANGE_ERROR ? find_stray_index : find_witness,
            &search);
        keep_diagnostics_to(cx, last);
        cx->out_of_memory = false;
    }
    fail_check(cx, status, search.failure);
}

void call(Context *cx, const Callable *callable) {
    int status = try_call(callable);
    if (status) fail_call_in_detail(cx, callable, status);
}
