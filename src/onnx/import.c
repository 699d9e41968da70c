/* Walks the graph once: weights, inputs, nodes, results. */
#include "onnx/import.h"

#include "base/diagnostic.h"
#include "onnx/graph.h"
#include "onnx/names.h"
#include "onnx/tensor_data.h"
#include "onnx/weights.h"
#include "onnx/write_model.h"

#include <inttypes.h>
#include <string.h>

enum { OLDEST_OPSET = 1, NEWEST_OPSET = 27 };

typedef struct {
    Importer im; /* first, so that an attempt can get back to the rest */
    const Onnx__ModelProto *model;
    NameMap symbols; /* the SymbolicSize for each of the model's names for one */
    NameSet symbol_names;
    OnnxPorts inputs, results;
} Translation;

static Translation *translation_of(Importer *im) {
    return (Translation *)im;
}

/* Or `otherwise`, if the list has none. */
static int64_t opset_among(Onnx__OperatorSetIdProto *const *opsets, size_t count,
                           int64_t otherwise) {
    for (size_t i = 0; i < count; i++)
        if (is_standard_domain(opsets[i]->domain)) return opsets[i]->version;
    return otherwise;
}

/* A model that uses only other domains has none, and its nodes are refused for that. */
static int standard_opset(Context *cx, const Onnx__ModelProto *model, const char *path) {
    int64_t opset = model->n_opset_import ? NEWEST_OPSET : 0;
    for (size_t i = 0; i < model->graph->n_node; i++)
        if (is_standard_domain(model->graph->node[i]->domain)) opset = 0;
    for (size_t i = 0; i < model->n_functions; i++)
        opset = opset_among(model->functions[i]->opset_import, model->functions[i]->n_opset_import,
                            opset);
    opset = opset_among(model->opset_import, model->n_opset_import, opset);
    if (opset == 0)
        fail_at(cx, NOWHERE, "%s names no opset of the standard operators, so it may be truncated",
                path);
    if (opset < OLDEST_OPSET || opset > NEWEST_OPSET)
        fail_at(cx, NOWHERE,
                "%s uses opset %" PRId64 ", and gradc imports opsets %d to %d\n"
                "help: export it again with opset_version=20",
                path, opset, OLDEST_OPSET, NEWEST_OPSET);
    return (int)opset;
}

static const SymbolicSize *new_symbol(Translation *t, const char *name) {
    const char *unique = take_unique_name(t->im.cx, &t->symbol_names, clean_name(t->im.cx, name));
    PUSH(t->im.cx, t->im.symbols, unique);
    return size_symbol(t->im.cx, unique);
}

static bool is_fixed_dimension(const Onnx__TensorShapeProto__Dimension *dim) {
    return dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE &&
           dim->dim_value >= 0;
}

static const SymbolicSize *input_length(Translation *t, const char *input, size_t axis,
                                        const Onnx__TensorShapeProto__Dimension *dim) {
    Context *cx = t->im.cx;
    if (is_fixed_dimension(dim)) return size_of(cx, dim->dim_value);
    bool is_named = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM &&
                    *dim->dim_param && strcmp(dim->dim_param, "?") != 0;
    if (!is_named) return new_symbol(t, format(cx, "%s_size%zu", input, axis));
    if (!name_get(&t->symbols, dim->dim_param))
        name_put(cx, &t->symbols, dim->dim_param, new_symbol(t, dim->dim_param));
    return name_get(&t->symbols, dim->dim_param);
}

/* NULL for a sequence, a map or the like, and for no type at all. */
static const Onnx__TypeProto__Tensor *declared_type(const Onnx__ValueInfoProto *value) {
    bool is_tensor = value->type && value->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    return is_tensor ? value->type->tensor_type : NULL;
}

static void read_input(Importer *im, const void *item) {
    const Onnx__ValueInfoProto *value = item;
    const Onnx__TypeProto__Tensor *type = declared_type(value);
    const char *name = or_empty(value->name);
    if (!type) refuse(im, "only tensors are supported");
    DType dtype = dtype_of_onnx(im, type->elem_type);
    if (!type->shape) refuse(im, "the model does not say how many axes it has");
    Shape shape = {0};
    for (size_t axis = 0; axis < type->shape->n_dim; axis++)
        add_axis(im, &shape, input_length(translation_of(im), name, axis, type->shape->dim[axis]));
    OnnxPort port = {name, new_tensor(im, dtype, shape, code_input(im, name))};
    define_tensor(im, name, port.tensor);
    PUSH(im->cx, translation_of(im)->inputs, port);
}

static void read_inputs(Translation *t) {
    const Onnx__GraphProto *graph = t->model->graph;
    NameMap weights = {0};
    for (size_t i = 0; i < graph->n_initializer; i++)
        name_put(t->im.cx, &weights, or_empty(graph->initializer[i]->name), graph);
    for (size_t i = 0; i < graph->n_input; i++) {
        const char *name = or_empty(graph->input[i]->name);
        if (name_get(&weights, name)) continue; /* older models list their weights here too */
        attempt(&t->im, subject_named(t->im.cx, "input", name), read_input, graph->input[i]);
        mark_refused(&t->im, name);
    }
}

static bool fits_declared_shape(const Shape *shape, const Onnx__TensorShapeProto *declared) {
    if (!declared || declared->n_dim == 0) return true;
    if (declared->n_dim != (size_t)shape->rank) return false;
    for (int axis = 0; axis < shape->rank; axis++)
        if (is_fixed_dimension(declared->dim[axis]) && is_fixed(shape->dims[axis]) &&
            declared->dim[axis]->dim_value != shape->dims[axis]->number)
            return false;
    return true;
}

static void read_result(Importer *im, const void *item) {
    const Onnx__ValueInfoProto *value = item;
    OnnxPort port = {or_empty(value->name), find_tensor(im, or_empty(value->name))};
    const Onnx__TypeProto__Tensor *type = declared_type(value);
    if (type && ((type->elem_type && dtype_of_onnx(im, type->elem_type) != port.tensor->dtype) ||
                 !fits_declared_shape(&port.tensor->shape, type->shape)))
        refuse(im, "the nodes give %s, but the model declares another type",
               tensor_type_text(im->cx, port.tensor));
    PUSH(im->cx, translation_of(im)->results, port);
}

static void read_results(Translation *t) {
    const Onnx__GraphProto *graph = t->model->graph;
    if (graph->n_output == 0) fail_at(t->im.cx, NOWHERE, "%s has no outputs", t->im.options->path);
    for (size_t i = 0; i < graph->n_output; i++)
        attempt(&t->im, subject_named(t->im.cx, "output", graph->output[i]->name), read_result,
                graph->output[i]);
}

ImportedModel import_onnx(Context *cx, Bytes bytes, const ImportOptions *options) {
    Translation t = {.im = {.cx = cx, .options = options},
                     .model = decode_model(cx, options->path, bytes)};
    t.im.opset = standard_opset(cx, t.model, options->path);
    t.im.format = format(cx, "an ONNX model of opset %d", t.im.opset);
    t.im.is_from_pytorch = strcmp(or_empty(t.model->producer_name), "pytorch") == 0;
    declare_functions(&t.im, t.model);
    read_weights(&t.im, t.model);
    read_inputs(&t);
    translate_nodes(&t.im, t.model->graph->node, t.model->graph->n_node);
    read_results(&t);
    fail_if_refused(&t.im);
    check_training(&t.im);
    return write_model(&t.im, t.inputs, t.results);
}
