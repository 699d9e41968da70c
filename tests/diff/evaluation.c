#include "diff/evaluation.h"

#include "base/text.h"
#include "diff/split_loop.h"
#include "jit/jit.h"
#include "jit/trampoline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#define SANITIZER_FLAGS "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"
#else
#define SANITIZER_FLAGS "-O1"
#endif

static Scalar to_scalar(double value, DType dtype) {
    return convert_scalar((Scalar){.real = value}, F64, dtype);
}

Values new_values(Context *cx, Type type) {
    return (Values){NEW_ARRAY(cx, double, element_count(type)), element_count(type)};
}

ValueList random_arguments(Context *cx, const Graph *graph) {
    enum { INDEX_LIMIT = 8 };
    unsigned short state[3] = {1, 2, 3};
    ValueList inputs = {0};
    FOR_EACH(input, graph->inputs) {
        Values values = new_values(cx, input->type);
        for (int64_t i = 0; i < values.count; i++)
            values.items[i] = is_float(input->type.dtype) ? 2 * erand48(state) - 1
                                                          : floor(INDEX_LIMIT * erand48(state));
        PUSH(cx, inputs, values);
    }
    return inputs;
}

static Node *unroll(Copier *copier, Node *node) {
    if (node->op != OP_LOOP) return copy_unless_split(copier, node);
    LoopSplit loop_split = begin_loop_split(copier, node, copier->state);
    Builder *b = copier->b;
    Region *outside = b->region;
    int64_t trips = 0;
    while (trips < loop_split.body->loop.trips &&
           is_uniformly(begin_trip_guard(&loop_split, trips).runs, 1))
        copy_trip(&loop_split, build_index(b, trips++));
    abandon_regions(b, outside);
    FOR_EACH(exit, loop_split.exits)
        if (exit->op == OP_TRIP_COUNT) set_copy(copier, exit, build_index(b, trips));
    end_loop_split(&loop_split);
    return NULL;
}

ValueList evaluate_by_folding(Context *cx, const Graph *graph, ValueList inputs) {
    Builder b = new_builder(cx, new_graph(cx));
    b.fold_limit = INT64_MAX;
    Map loop_exits = find_exits(cx, graph);
    Copier copier = {&b, unroll, &loop_exits, find_live_nodes(cx, graph), {0}};
    FOR_EACH_INDEXED(input_index, input, graph->inputs) {
        Values given = inputs.items[input_index];
        Scalar *elements = NEW_ARRAY(cx, Scalar, given.count);
        for (int64_t i = 0; i < given.count; i++)
            elements[i] = to_scalar(given.items[i], input->type.dtype);
        set_copy(&copier, input, build_constant(&b, input->type, elements));
    }
    copy_region(&copier, graph->root);
    ValueList outputs = {0};
    FOR_EACH(output, graph->outputs) {
        const Node *constant = copy_of(&copier, output);
        REQUIRE(cx, constant->op == OP_CONSTANT);
        Values values = new_values(cx, output->type);
        for (int64_t i = 0; i < values.count; i++)
            values.items[i] =
                convert_scalar(constant_element(constant, i), output->type.dtype, F64).real;
        PUSH(cx, outputs, values);
    }
    return outputs;
}

static void *new_buffer(Context *cx, size_t bytes) {
    void *buffer = malloc(bytes ? bytes : 1);
    REQUIRE(cx, buffer);
    context_defer(cx, free, buffer);
    return memset(buffer, 0xFF, bytes);
}

const Target strips_target = {.name = "strips",
                              .registers = 16,
                              .cache_bytes = 1,
                              .large_bytes = 1,
                              .matrix_block = 1,
                              .saves_memory = true,
                              .saves_code = true,
                              .is_single_issue = true,
                              .calls_host = true,
                              .cc_flags = ""};

static const Trampoline *load(Context *cx, const Emitted *emitted, const Target *target) {
    const CExport *export = &emitted->interface->exports.items[0];
    const char *trampoline = trampoline_text(cx, export, export->export->gradient);
    JitUnit unit = {format(cx, "%s%s", emitted->source, trampoline), TRAMPOLINE_SYMBOL,
                    .flags = format(cx, "%s " SANITIZER_FLAGS, target->cc_flags)};
    return target->calls_host ? load_with_tcc(cx, &unit) : load_with_cc(cx, &unit);
}

static bool is_input(const CParameter *parameter) {
    return parameter->passes == PASSES_ARGUMENT || parameter->passes == PASSES_COTANGENT;
}

static void **fill_buffers(Context *cx, ParameterList parameters, const Values *inputs) {
    void **buffers = NEW_ARRAY(cx, void *, parameters.count);
    FOR_EACH_INDEXED(parameter_index, parameter, parameters) {
        Type type = parameter->port->layout->tensor;
        buffers[parameter_index] =
            new_buffer(cx, (size_t)(element_count(type) * dtypes[type.dtype].bytes));
        if (!is_input(parameter)) continue;
        for (int64_t i = 0; i < inputs->count; i++)
            write_element(buffers[parameter_index], type.dtype, i,
                          to_scalar(inputs->items[i], type.dtype));
        inputs++;
    }
    return buffers;
}

static Values read_buffer(Context *cx, const void *buffer, Type type) {
    Values values = new_values(cx, type);
    for (int64_t i = 0; i < values.count; i++)
        values.items[i] = convert_scalar(read_element(buffer, type.dtype, i), type.dtype, F64).real;
    return values;
}

ValueList evaluate_as_code(Context *cx, const Program *program, const Export *transformed,
                           const Target *target, ValueList inputs) {
    LoweredExport lowered = lower_export(cx, transformed, target);
    if (lowered.gradient) lowered.plain = NULL;
    EmitOptions options = {
        .target = target, .prefix = "model", .header_name = "model.h", .for_jit = true};
    Emitted emitted = emit_lowered(cx, program, (LoweredExports){&lowered, 1, 1}, &options);
    const Trampoline *trampoline = load(cx, &emitted, target);
    ParameterList parameters =
        listed_parameters(cx, &emitted.interface->exports.items[0], lowered.gradient);
    void **buffers = fill_buffers(cx, parameters, inputs.items);
    size_t memory_bytes = 0;
    trampoline->measure(&memory_bytes);
    void *memory = new_buffer(cx, memory_bytes);
    int status = trampoline->forward(memory, buffers);
    if (!status && trampoline->backward) status = trampoline->backward(memory, buffers);
    if (status) fail_at(cx, NOWHERE, "the generated code failed with status %d", status);
    ValueList outputs = {0};
    FOR_EACH_INDEXED(parameter_index, parameter, parameters)
        if (!is_input(parameter))
            PUSH(cx, outputs,
                 read_buffer(cx, buffers[parameter_index], parameter->port->layout->tensor));
    return outputs;
}
