/* write_cases TARGET MODEL.gd CASES.json
 *
 * Prints a board_main for another processor, which runs each case through the model's C, built as
 * model.c, and compares what it gives with what this machine's JIT gave. */
#include "base/text.h"
#include "driver/callable.h"
#include "driver/pipeline.h"
#include "io/json.h"
#include "jit/trampoline.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Context *cx;
    const Target *target;
    const Program *program;
    const Interface *interface;
} Model;

static void release_json(void *json) {
    json_decref(json);
}

static void bind(Context *cx, NamedArrays leaves, const json_t *inputs) {
    char *text = json_dumps(inputs, 0);
    context_defer(cx, free, text);
    NamedArrays given =
        select_json(cx, "inputs", (Bytes){(void *)text, strlen(text)}, &(EntryFilter){0});
    FOR_EACH(leaf, leaves) {
        FOR_EACH(input, given) {
            if (strcmp(leaf.name, input.name) != 0) continue;
            Array converted = convert_array(cx, input.array, leaf.array.type.dtype, leaf.name);
            memcpy(leaf.array.data, converted.data, array_bytes(leaf.array.type));
        }
    }
}

/* As two arguments: its bytes and their count. */
static void print_array(Array array) {
    size_t size = array_bytes(array.type);
    printf("\"");
    for (size_t i = 0; i < size; i++) printf("\\x%02x", ((const uint8_t *)array.data)[i]);
    printf("\", %zu", size);
}

static int64_t length_in(const json_t *spec, const char *name) {
    return json_integer_value(json_object_get(json_object_get(spec, "inputs"), name));
}

static void print_storage(const Model *model, const CParameter *parameter, const json_t *spec) {
    Layout *layout = duplicate(model->cx, parameter->port->layout, 1, sizeof *layout);
    if (layout->length) {
        int64_t *dims =
            duplicate(model->cx, layout->tensor.dims, (size_t)layout->tensor.rank, sizeof *dims);
        dims[0] = length_in(spec, layout->length);
        layout->tensor.dims = dims;
    }
    if (!layout->element) layout->element = parameter->port->layout; /* which names its struct */
    bool is_pointer = !parameter->by_value && !layout->tensor.rank;
    printf("    static %s%s;\n",
           member_declaration(model->cx, model->interface, layout, parameter->name),
           is_pointer ? "[1]" : "");
}

static void print_leaf(Context *cx, const char *place, NamedArray leaf, const int64_t *strides,
                       bool fills) {
    Type type = leaf.array.type;
    if (strides && type.rank) {
        Array item = {{type.dtype, type.rank - 1, type.dims + 1}, leaf.array.data};
        for (int i = 0; i < type.dims[0];
             i++, item.data = (char *)item.data + array_bytes(item.type))
            print_leaf(cx, format(cx, "%s + %d", place, i * (int)strides[0]),
                       (NamedArray){leaf.name, item}, strides + 1, fills);
        return;
    }
    if (fills)
        printf("    memcpy(%s, ", place);
    else
        printf("    check_%s(\"%s\", %s, ",
               is_float(type.dtype) ? dtypes[type.dtype].name : "bytes", leaf.name, place);
    print_array(leaf.array);
    printf(");\n");
}

/* Fills the leaves of the parameters that pass `passes`, or checks them. */
static void print_leaves(Context *cx, ParameterList parameters, ParameterRole passes,
                         NamedArrays arrays, bool fills) {
    const NamedArray *next = arrays.items;
    FOR_EACH(parameter, parameters) {
        if (parameter->passes != passes) continue;
        Leaves leaves = port_leaves(cx, parameter->port);
        FOR_EACH_INDEXED(i, leaf, leaves) {
            const char *text = parameter->leaves.items[i];
            /* The header's pointer is to const for an argument. */
            const char *place = leaf.strides
                                    ? format(cx, "(%s *)%s", dtypes[leaf.type.dtype].c_name, text)
                                    : format(cx, "&%s", text);
            print_leaf(cx, place, *next++, leaf.strides, fills);
        }
    }
}

static void print_call(const CFunction *function) {
    printf("    if (!check_result) check_result = %s(&check_memory", function->name);
    FOR_EACH(parameter, function->parameters) printf(", %s", parameter.name);
    printf(");\n");
}

static void print_calls(const Model *model, const CExport *named, bool with_gradient) {
    CompileOptions compiling = {.target = model->target};
    const CFunction *first = with_gradient ? &named->forward : &named->plain;
    LoweredExport lowered = compile_export(model->cx, named->export, &compiling);
    printf("    static %s check_memory;\n    int check_result = 0;\n", first->memory_type);
    printf("    memset(&check_memory, 0xff, sizeof check_memory);\n");
    if (model->target->is_freestanding) printf("    board_paint_stack();\n");
    print_call(first);
    if (with_gradient) print_call(&named->backward);
    if (model->target->is_freestanding)
        printf("    check_stack(board_stack_used(), %d);\n",
               (int)(with_gradient ? lowered.gradient : lowered.plain)->stack_bytes);
}

static void print_case(const Model *model, const json_t *spec, size_t number) {
    Context *cx = model->cx;
    const Export *export =
        find_export(cx, model->program, json_string_value(json_object_get(spec, "fn")));
    const CExport *named = model->interface->exports.items;
    while (named->export != export) named++;
    CallOptions options = {.engine = ENGINE_TCC,
                           .with_gradient = json_is_true(json_object_get(spec, "grad"))};
    Callable *host = compile_callable(cx, model->program, export, &options);
    FOR_EACH(name, host->lengths) set_length(cx, host, name, length_in(spec, name));
    bind(cx, host->arguments, json_object_get(spec, "inputs"));
    bind(cx, host->cotangents, json_object_get(spec, "inputs"));

    ParameterList parameters = listed_parameters(cx, named, options.with_gradient);
    printf("\nstatic void check_case_%zu(void) {\n    check_begin(\"%s\", %g, %g);\n", number,
           export->name, json_number_value(json_object_get(spec, "rel")),
           json_number_value(json_object_get(spec, "abs")));
    FOR_EACH(parameter, parameters) print_storage(model, parameter, spec);
    print_leaves(cx, parameters, PASSES_ARGUMENT, host->arguments, true);
    print_leaves(cx, parameters, PASSES_COTANGENT, host->cotangents, true);
    print_calls(model, named, options.with_gradient);

    int status = try_call(host);
    printf("    check_status(check_result, %d);\n", status ? (int)failure_kind(status) : 0);
    print_leaves(cx, parameters, PASSES_ARGUMENT, host->arguments, false);
    if (!status) print_leaves(cx, parameters, PASSES_RESULT, host->results, false);
    if (!status) print_leaves(cx, parameters, PASSES_GRADIENT, host->gradients, false);
    printf("}\n");
}

static void print_program(Context *cx, void *state) {
    char **arguments = state;
    ElabOptions loading = {0};
    Model model = {.cx = cx, .target = find_target(arguments[1])};
    model.program = load_model(cx, arguments[2], &loading);
    model.interface = make_interface(cx, model.program, "model", CALLS_NATIVE);

    json_t *specs = json_load_file(arguments[3], 0, NULL);
    context_defer(cx, release_json, specs);
    if (!json_array_size(specs)) fail_at(cx, NOWHERE, "%s has no cases", arguments[3]);
    printf("#include \"check.h\"\n#include \"model.h\"\n");
    for (size_t i = 0; i < json_array_size(specs); i++)
        print_case(&model, json_array_get(specs, i), i);
    printf("\nint board_main(void) {\n");
    for (size_t i = 0; i < json_array_size(specs); i++) printf("    check_case_%zu();\n", i);
    printf("    return check_end();\n}\n");
}

int main(int argc, char **argv) {
    Context cx = {0};
    bool printed = argc == 4 && context_try(&cx, print_program, argv);
    if (!printed && cx.last_diagnostic) fputs(cx.last_diagnostic->rendered, stderr);
    context_release(&cx);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}
