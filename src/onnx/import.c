/* Walks the graph once, in its own order: weights, inputs, nodes, results. */
#include "onnx/import.h"

#include "base/diagnostic.h"
#include "onnx/names.h"
#include "onnx/operators.h"
#include "onnx/tensor_data.h"
#include "onnx/write_model.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

enum { OLDEST_OPSET = 6, NEWEST_OPSET = 27 };

typedef struct {
    Importer im; /* first, so that an attempt can get back to the rest */
    const Onnx__ModelProto *model;
    NameMap used;       /* the names that a node or a result reads */
    NameMap statistics; /* those that batch normalisation takes as its running mean or variance */
    NameMap weights;    /* the initializers */
    NameMap symbols;    /* the SymbolicSize for each of the model's names for one */
    NameSet symbol_names;
    Strings trainable;
    bool *pattern_matched;
    OnnxPorts inputs, results;
} Translation;

static Translation *translation_of(Importer *im) {
    return (Translation *)im;
}

static bool is_standard_domain(const char *domain) {
    return !*or_empty(domain) || strcmp(domain, "ai.onnx") == 0;
}

static int standard_opset(Context *cx, const Onnx__ModelProto *model, const char *path) {
    int64_t opset = 0;
    for (size_t i = 0; i < model->n_opset_import; i++)
        if (is_standard_domain(model->opset_import[i]->domain))
            opset = model->opset_import[i]->version;
    if (opset == 0)
        fail_at(cx, NOWHERE, "%s names no opset of the standard operators, so it may be truncated",
                path);
    if (opset < OLDEST_OPSET || opset > NEWEST_OPSET)
        fail_at(cx, NOWHERE,
                "%s uses opset %" PRId64 ", and gradc imports opsets %d to %d\n"
                "help: export it again with opset_version=17",
                path, opset, OLDEST_OPSET, NEWEST_OPSET);
    return (int)opset;
}

static void find_uses(Translation *t) {
    Context *cx = t->im.cx;
    const Onnx__GraphProto *graph = t->model->graph;
    for (size_t i = 0; i < graph->n_output; i++)
        name_put(cx, &t->used, or_empty(graph->output[i]->name), t);
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__NodeProto *node = graph->node[i];
        bool normalises = strcmp(or_empty(node->op_type), "BatchNormalization") == 0;
        for (size_t input = 0; input < node->n_input; input++) {
            name_put(cx, &t->used, node->input[input], t);
            if (normalises && input >= 3) name_put(cx, &t->statistics, node->input[input], t);
        }
    }
}

/* So that what reads a refused value is not refused for that as well. */
static void mark_refused(Importer *im, const char *name) {
    if (*name && !name_get(&im->tensors, name))
        name_put(im->cx, &im->tensors, name, &refused_tensor);
}

static const char *subject_named(Context *cx, const char *kind, const char *name) {
    return format(cx, "%s '%s'", kind, printable(cx, name));
}

/* By its name in the model or in the .gd file, or by the name of a layer that it is in. */
static bool matches_weight(Context *cx, const char *pattern, const char *name) {
    return fnmatch(pattern, name, 0) == 0 || fnmatch(pattern, short_name(cx, name), 0) == 0 ||
           fnmatch(format(cx, "%s[./]*", pattern), name, 0) == 0;
}

static bool is_trained(Translation *t, const char *name, DType dtype) {
    if (!is_float(dtype) || name_get(&t->statistics, name)) return false;
    PUSH(t->im.cx, t->trainable, name);
    Strings patterns = t->im.options->train;
    bool trained = false;
    for (int i = 0; i < patterns.count; i++)
        if (matches_weight(t->im.cx, patterns.items[i], name))
            trained = t->pattern_matched[i] = true;
    return trained;
}

static void define_weight(Importer *im, const char *name, Array array) {
    bool trained = is_trained(translation_of(im), name, array.type.dtype);
    bool keeps_name = trained || (is_float(array.type.dtype) && array.type.rank > 0);
    const OnnxTensor *tensor = keeps_name ? weight_tensor(im, array) : constant_tensor(im, array);
    tensor->code->is_trained = trained;
    define_tensor(im, name, tensor);
}

static void read_weight(Importer *im, const void *item) {
    const Onnx__TensorProto *stored = item;
    define_weight(im, or_empty(stored->name), stored_array(im, stored));
}

static void read_weights(Translation *t) {
    Importer *im = &t->im;
    const Onnx__GraphProto *graph = t->model->graph;
    for (size_t i = 0; i < graph->n_initializer; i++) {
        const char *name = or_empty(graph->initializer[i]->name);
        name_put(im->cx, &t->weights, name, graph->initializer[i]);
        if (!name_get(&t->used, name)) continue;
        attempt(im, subject_named(im->cx, "weight", name), read_weight, graph->initializer[i]);
        mark_refused(im, name);
    }
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const Onnx__TensorProto *values = graph->sparse_initializer[i]->values;
        const char *name = values ? or_empty(values->name) : "";
        im->subject = subject_named(im->cx, "weight", name);
        add_refusal(im, "sparse weights are not supported");
        mark_refused(im, name);
    }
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
    for (size_t i = 0; i < graph->n_input; i++) {
        const char *name = or_empty(graph->input[i]->name);
        if (name_get(&t->weights, name)) continue; /* older models list their weights here too */
        attempt(&t->im, subject_named(t->im.cx, "input", name), read_input, graph->input[i]);
        mark_refused(&t->im, name);
    }
}

/* PyTorch stores weights that happen to be equal once, and gives the others their names through
 * Identity. They are separate weights, and must not be trained as one. */
static const Onnx__TensorProto *deduplicated_weight(Translation *t, const Onnx__NodeProto *node) {
    bool is_copy = strcmp(or_empty(t->model->producer_name), "pytorch") == 0 &&
                   strcmp(node->op_type, "Identity") == 0 && node->n_input == 1 &&
                   node->output[0][0] != '/';
    return is_copy ? name_get(&t->weights, node->input[0]) : NULL;
}

static void translate_node(Importer *im, const void *item) {
    const Onnx__NodeProto *node = im->node = item;
    if (!is_standard_domain(node->domain))
        refuse(im, "operators of the domain '%s' are not supported",
               printable(im->cx, node->domain));
    im->op = find_operator(or_empty(node->op_type));
    if (!im->op) refuse(im, "the operator is not supported");
    for (size_t i = 0; i < node->n_attribute; i++)
        if (word_position(im->op->attributes, or_empty(node->attribute[i]->name)) < 0)
            add_refusal(im, "the attribute '%s' is not supported",
                        printable(im->cx, node->attribute[i]->name));
    if (input_count(im) > im->op->most_inputs) refuse(im, "it has too many inputs");
    if (node->n_output == 0) refuse(im, "it has no output");

    const Onnx__TensorProto *original = deduplicated_weight(translation_of(im), node);
    if (original)
        define_weight(im, node->output[0], stored_array(im, original));
    else
        im->op->convert(im);
    for (int i = 0; i < (int)node->n_output; i++)
        if (wants_output(im, i) && !name_get(&im->tensors, node->output[i]))
            add_refusal(im, "output %d is not supported", i + 1);
}

static const char *node_subject(Context *cx, const Onnx__NodeProto *node, size_t index) {
    const char *type = printable(cx, node->op_type);
    if (*or_empty(node->name)) return format(cx, "node '%s' (%s)", printable(cx, node->name), type);
    return format(cx, "node %zu (%s, giving '%s')", index, type,
                  printable(cx, node->n_output ? node->output[0] : ""));
}

static void translate_nodes(Translation *t) {
    const Onnx__GraphProto *graph = t->model->graph;
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__NodeProto *node = graph->node[i];
        attempt(&t->im, node_subject(t->im.cx, node, i), translate_node, node);
        for (size_t output = 0; output < node->n_output; output++)
            mark_refused(&t->im, node->output[output]);
    }
    t->im.node = NULL;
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
                     .model = decode_model(cx, options->path, bytes),
                     .pattern_matched = NEW_ARRAY(cx, bool, options->train.count)};
    t.im.opset = standard_opset(cx, t.model, options->path);
    t.im.format = format(cx, "an ONNX model of opset %d", t.im.opset);
    find_uses(&t);
    read_weights(&t);
    read_inputs(&t);
    translate_nodes(&t);
    read_results(&t);
    fail_if_refused(&t.im);
    for (int i = 0; i < options->train.count; i++)
        if (!t.pattern_matched[i])
            fail_unmatched(&t.im, "weight", options->train.items[i], t.trainable);
    return write_model(&t.im, t.inputs, t.results);
}
