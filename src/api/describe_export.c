#include "api/describe_export.h"

#include "base/text.h"
#include "io/array.h"

#include <string.h>

typedef struct {
    gradc_export public; /* first, so that its address is the whole's */
    VECTOR(gradc_tensor) tensors;
} Description;

static const gradc_type public_types[DTYPE_COUNT] = {
    [BOOL] = GRADC_BOOL, [I8] = GRADC_I8,   [U8] = GRADC_U8,   [I16] = GRADC_I16,
    [I32] = GRADC_I32,   [I64] = GRADC_I64, [F32] = GRADC_F32, [F64] = GRADC_F64};

static const gradc_role argument_roles[] = {
    [MARK_NONE] = GRADC_INPUT, [MARK_PARAM] = GRADC_PARAM, [MARK_INOUT] = GRADC_INOUT};

static const gradc_pattern *public_pattern(Context *cx, const SparsityPattern *pattern) {
    if (!pattern) return NULL;
    gradc_pattern described = {pattern->row_count, pattern->column_count, pattern->column_starts,
                               pattern->rows};
    return duplicate(cx, &described, 1, sizeof described);
}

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
                            .row_bytes = row_bytes,
                            .pattern = public_pattern(cx, port->layout->pattern)});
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

static Mark mark_of(Ports arguments, const char *path) {
    size_t length = strcspn(path, ".");
    FOR_EACH(argument, arguments)
        if (strncmp(argument.name, path, length) == 0 && !argument.name[length])
            return argument.mark;
    return MARK_NONE;
}

static const gradc_export *describe_outline(Context *cx, const ExportOutline *outline) {
    Description *description = NEW(cx, Description);
    description->public = (gradc_export){.name = outline->name,
                                         .comment = outline->comment ? outline->comment : "",
                                         .declaration = outline->declaration};
    FOR_EACH(leaf, outline->leaves) {
        Mark mark = mark_of(outline->arguments, leaf.path);
        description->public.has_gradient |= mark == MARK_PARAM;
        int64_t *dims = duplicate(cx, leaf.type.dims, (size_t)leaf.type.rank, sizeof *dims);
        if (leaf.length) dims[0] = 0;
        PUSH(cx, description->tensors,
             (gradc_tensor){.name = leaf.path,
                            .role = argument_roles[mark],
                            .type = public_types[leaf.type.dtype],
                            .rank = leaf.type.rank,
                            .shape = dims,
                            .length = leaf.length});
    }
    return &description->public;
}

const gradc_outline *describe_model(Context *cx, const Source *source, const ElabOptions *options) {
    ModelOutline model = outline_model(cx, source, options);
    const gradc_export **exports = NEW_ARRAY(cx, const gradc_export *, model.exports.count);
    FOR_EACH_INDEXED(i, export, model.exports) exports[i] = describe_outline(cx, &export);
    gradc_outline *outline = NEW(cx, gradc_outline);
    *outline =
        (gradc_outline){copy_string(cx, source->text, source->length),
                        model.comment ? model.comment : "", (size_t)model.exports.count, exports};
    return outline;
}

const gradc_tensor *gradc_get_tensor(const gradc_export *exported, size_t index) {
    const Description *description = (const Description *)exported;
    return index < (size_t)description->tensors.count ? &description->tensors.items[index] : NULL;
}
