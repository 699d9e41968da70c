#include "cli/struct_image.h"

#include "base/limits.h"
#include "driver/port_storage.h"

#include <inttypes.h>
#include <string.h>

bool is_struct_image(const Inputs *inputs, const char *name, const char *value) {
    return has_extension(value, ".bin") && first_field(inputs, name);
}

/* `path` is that of an argument, or of a field within one. */
static const Layout *layout_at(Context *cx, Ports ports, const Layout *outer, const char *path) {
    FOR_EACH_INDEXED(i, port, ports) {
        const Layout *layout = outer ? field_layout(cx, outer, i) : port.layout;
        if (strcmp(path, port.name) == 0) return layout;
        if (is_field_of(path, port.name))
            return layout_at(cx, layout->fields, layout, path + strlen(port.name) + 1);
    }
    return NULL;
}

/* The rows that the file holds, if their number is decided at run time. */
static int64_t check_size(Context *cx, const Port *port, const char *path, int64_t bytes) {
    const Layout *layout = port->layout;
    int64_t unit = layout_bytes(layout) / (layout->length ? layout->tensor.dims[0] : 1);
    if (layout->length ? bytes % unit == 0 && bytes <= layout_bytes(layout) : bytes == unit)
        return bytes / unit;
    fail_at(
        cx, NOWHERE,
        "'%s' has %" PRId64 " bytes, but input '%s' is %s, which in C takes %" PRId64 "%s\n"
        "help: the file must hold just those bytes, from a build with the same sizes and --float",
        path, bytes, port->name, layout_text(cx, layout), unit,
        layout->length ? " for each row" : "");
}

static void check_bools(Context *cx, const char *path, const char *name, Array array) {
    for (int64_t i = 0; array.type.dtype == BOOL && i < element_count(array.type); i++) {
        int byte = ((const uint8_t *)array.data)[i];
        if (byte > 1)
            fail_at(cx, NOWHERE, "'%s' has %d for the bool %s%s, so it holds some other struct",
                    path, byte, name, position_text(cx, array.type, i));
    }
}

void read_struct_image(Context *cx, Inputs *inputs, const char *name, const char *path) {
    Bytes bytes = read_file(cx, NOWHERE, path, LIMIT_DATA_FILE_BYTES);
    const Program *program = load_unsized_model(cx, inputs->unsized_model);
    const Export *export = find_export(cx, program, unsized_model_name(inputs->unsized_model));
    Port port = {name, .layout = layout_at(cx, export->arguments, NULL, name)};
    REQUIRE(cx, port.layout);
    int64_t rows = check_size(cx, &port, path, (int64_t)bytes.length);

    PortStorage storage = {&(CParameter){.port = &port}, .leaves = port_leaves(cx, &port)};
    storage.arrays = NEW_ARRAY(cx, NamedArray, storage.leaves.count);
    allocate_port(cx, &storage, rows);
    memcpy(storage.block->aligned, bytes.data, bytes.length);
    unpack_structs(&storage);
    FOR_EACH_INDEXED(i, leaf, storage.leaves) {
        const GivenInput *own = name_get(&inputs->by_name, leaf.path);
        if (own && own->provenance == FROM_OPERAND) continue;
        check_bools(cx, path, leaf.path, storage.arrays[i].array);
        give(cx, inputs,
             (GivenInput){leaf.path, storage.arrays[i].array, path, .provenance = FROM_OPERAND});
    }
}
