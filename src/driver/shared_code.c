#include "driver/shared_code.h"

#include <string.h>

static void reserve_names(Context *cx, NameMap *taken, Ports ports) {
    FOR_EACH(port, ports) name_put(cx, taken, port.name, port.name);
}

static const char *leaf_name(Context *cx, NameMap *taken, const char *path) {
    char *name = duplicate(cx, path, strlen(path) + 1, 1);
    for (char *dot = name; (dot = strchr(dot, '.'));) *dot = '_';
    const char *unique = name;
    while (name_get(taken, unique)) unique = format(cx, "%s_", unique);
    name_put(cx, taken, unique, unique);
    return unique;
}

/* A graph sees only leaves, so it serves as well when each is a port. */
static Ports port_for_each_leaf(Context *cx, NameMap *taken, Ports ports) {
    Ports flat = {0};
    FOR_EACH(port, ports) {
        if (port.mark == MARK_PARAM) port.mark = MARK_NONE;
        if (!port.layout->struct_name) {
            PUSH(cx, flat, port);
            continue;
        }
        Leaves leaves = port_leaves(cx, &port);
        FOR_EACH(leaf, leaves) {
            Layout *layout = NEW(cx, Layout);
            *layout = (Layout){.tensor = leaf.type, .length = leaf.length};
            PUSH(cx, flat, (Port){leaf_name(cx, taken, leaf.path), layout, port.mark, port.at});
        }
    }
    return flat;
}

static Export *without_structs(Context *cx, const Export *export) {
    NameMap taken = {0};
    reserve_names(cx, &taken, export->arguments);
    reserve_names(cx, &taken, export->results);
    Export *flat = duplicate(cx, export, 1, sizeof *export);
    flat->arguments = port_for_each_leaf(cx, &taken, export->arguments);
    flat->results = port_for_each_leaf(cx, &taken, export->results);
    return flat;
}

static void mark_wanted(Context *cx, SharedCode *code, Export *flat, const uint8_t *wanted) {
    if (has_mark(flat, MARK_INOUT))
        fail_at(cx, flat->at, "'%s' has no gradient, since it has an `inout` argument", flat->name);
    FOR_EACH_INDEXED(i, result, flat->results)
        if (has_float_leaf(result.layout)) PUSH(cx, code->differentiated, code->argument_count + i);
    if (!code->differentiated.count)
        fail_at(cx, flat->at, "'%s' has no float result to differentiate", flat->name);
    FOR_EACH_INDEXED(i, argument, flat->arguments) {
        if (!wanted[i]) continue;
        if (!has_float_leaf(argument.layout))
            fail_at(cx, argument.at, "'%s' has no gradient, since it is no float", argument.name);
        flat->arguments.items[i].mark = MARK_PARAM;
        PUSH(cx, code->differentiated, i);
    }
}

SharedCode compile_shared_code(Context *cx, const Program *program, const Export *export,
                               CallOptions options, const uint8_t *wanted) {
    Export *flat = without_structs(cx, export);
    SharedCode code = {.argument_count = flat->arguments.count,
                       .tensor_count = flat->arguments.count + flat->results.count};
    options.with_gradient = false;
    for (int i = 0; wanted && i < code.argument_count; i++) options.with_gradient |= wanted[i] != 0;
    if (options.with_gradient) mark_wanted(cx, &code, flat, wanted);
    code.machine_code = load_machine_code(cx, program, flat, &options);
    code.machine_code.trampoline->measure(&code.workspace_bytes);
    return code;
}

int run_forward(const SharedCode *code, void *workspace, void *const *tensors) {
    return code->machine_code.trampoline->forward(workspace, tensors);
}

int run_backward(const SharedCode *code, void *workspace, void *const *tensors,
                 void *const *derivatives) {
    if (!code->differentiated.count) return 0;
    void *parameters[code->tensor_count + code->differentiated.count];
    memcpy(parameters, tensors, (size_t)code->argument_count * sizeof *tensors);
    FOR_EACH_INDEXED(i, tensor, code->differentiated)
        parameters[code->tensor_count + i] = derivatives[tensor];
    return code->machine_code.trampoline->backward(workspace, parameters);
}
