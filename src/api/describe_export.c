#include "api/describe_export.h"

#include "base/text.h"
#include "io/array.h"

typedef struct {
    gradc_export public; /* first, so that its address is the whole's */
    VECTOR(gradc_tensor) tensors;
} Description;

static const gradc_type public_types[DTYPE_COUNT] = {
    [BOOL] = GRADC_BOOL, [I8] = GRADC_I8,   [U8] = GRADC_U8,   [I16] = GRADC_I16,
    [I32] = GRADC_I32,   [I64] = GRADC_I64, [F32] = GRADC_F32, [F64] = GRADC_F64};

static const gradc_role argument_roles[] = {
    [MARK_NONE] = GRADC_INPUT, [MARK_PARAM] = GRADC_PARAM, [MARK_INOUT] = GRADC_INOUT};

static void add_tensors(Context *cx, Description *description, const Port *port, gradc_role role) {
    const char *prefix = role == GRADC_COTANGENT || role == GRADC_GRADIENT ? "d_" : "";
    Leaves leaves = port_leaves(cx, port);
    FOR_EACH(leaf, leaves) {
        size_t row_bytes = 0;
        if (leaf.length) {
            int64_t *dims = duplicate(cx, leaf.type.dims, (size_t)leaf.type.rank, sizeof *dims);
            row_bytes = array_bytes(leaf.type) / (size_t)dims[0];
            dims[0] = 0;
            leaf.type.dims = dims;
        }
        PUSH(cx, description->tensors,
             (gradc_tensor){.name = format(cx, "%s%s", prefix, leaf.path),
                            .role = role,
                            .type = public_types[leaf.type.dtype],
                            .rank = leaf.type.rank,
                            .shape = leaf.type.dims,
                            .bytes = array_bytes(leaf.type),
                            .length = leaf.length,
                            .row_bytes = row_bytes});
    }
}

const gradc_export *describe_export(Context *cx, const Export *export) {
    Description *description = NEW(cx, Description);
    description->public = (gradc_export){.name = export->name,
                                         .comment = export->comment ? export->comment : "",
                                         .has_gradient = has_mark(export, MARK_PARAM)};
    FOR_EACH(argument, export->arguments)
        add_tensors(cx, description, &argument, argument_roles[argument.mark]);
    FOR_EACH(result, export->results) add_tensors(cx, description, &result, GRADC_RESULT);
    if (!description->public.has_gradient) return &description->public;

    FOR_EACH(result, export->results)
        if (has_float_leaf(result.layout)) add_tensors(cx, description, &result, GRADC_COTANGENT);
    FOR_EACH(argument, export->arguments)
        if (argument.mark == MARK_PARAM) add_tensors(cx, description, &argument, GRADC_GRADIENT);
    return &description->public;
}

const gradc_tensor *gradc_get_tensor(const gradc_export *exported, size_t index) {
    const Description *description = (const Description *)exported;
    return index < (size_t)description->tensors.count ? &description->tensors.items[index] : NULL;
}
