#include "onnx/weights.h"

#include "base/diagnostic.h"
#include "onnx/graph.h"
#include "onnx/names.h"
#include "onnx/tensor_data.h"
#include "onnx/torch_parameters.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT_HELP                                                                                \
    "help: export with torch.onnx.export(..., optimize=False), which keeps every parameter"

struct OnnxWeights {
    OnnxParameters parameters;
    NameMap settings; /* the names of statistics and scales, which no gradient should move */
    NameMap stand_ins;
    Strings trainable;
    bool *pattern_matched;
};

/* By its name in the model or in the .gd file, or by the name of a layer that it is in. */
static bool matches_name(Context *cx, const char *pattern, const char *name) {
    return fnmatch(pattern, name, 0) == 0 || fnmatch(pattern, short_name(cx, name), 0) == 0 ||
           fnmatch(format(cx, "%s[./]*", pattern), name, 0) == 0;
}

static bool matches(Context *cx, const char *pattern, const OnnxParameter *parameter) {
    if (parameter->is_buffer)
        return strcmp(pattern, parameter->name) == 0 ||
               strcmp(pattern, short_name(cx, parameter->name)) == 0;
    FOR_EACH(alias, parameter->aliases)
        if (matches_name(cx, pattern, alias)) return true;
    return matches_name(cx, pattern, parameter->name);
}

static bool is_trained(Importer *im, const OnnxParameter *parameter) {
    if (name_get(&im->weights->settings, parameter->name)) return false;
    if (!parameter->is_buffer) PUSH(im->cx, im->weights->trainable, parameter->name);
    bool trained = false;
    FOR_EACH_INDEXED(i, pattern, im->options->train)
        if (matches(im->cx, pattern, parameter)) trained = im->weights->pattern_matched[i] = true;
    return trained;
}

static const OnnxTensor *parameter_tensor(Importer *im, const char *name, Array array,
                                          bool trained) {
    bool keeps_name = trained || (is_float(array.type.dtype) && array.type.rank > 0);
    const OnnxTensor *tensor = keeps_name ? weight_tensor(im, array) : constant_tensor(im, array);
    tensor->code->is_trained = trained;
    tensor->code->name = name;
    return tensor;
}

static bool is_uniform(Array array) {
    size_t width = (size_t)dtypes[array.type.dtype].bytes, bytes = array_bytes(array.type);
    return bytes == 0 || memcmp(array.data, (const char *)array.data + width, bytes - width) == 0;
}

static Array restored(Context *cx, Array stored, StoredLayout layout) {
    int64_t count = element_count(stored.type);
    if (layout == STORED_TRANSPOSED) return with_axis_last(cx, stored, 0);
    if (layout == STORED_WITH_UNIT_AXES)
        stored.type = tensor_type(cx, stored.type.dtype, 1, &count);
    return stored;
}

static bool holds_array(const OnnxTensor *tensor, Array array) {
    if (tensor->code->kind != CODE_WEIGHT) return false;
    Array held = tensor->code->array;
    return same_type(held.type, array.type) &&
           memcmp(held.data, array.data, array_bytes(array.type)) == 0;
}

/* NULL if the use is not of a parameter after all. */
static const OnnxTensor *parameter_as_stored(Importer *im, const WeightUse *use, Array stored) {
    OnnxParameter *parameter = use->parameter;
    if (!parameter || (use->may_be_constant && is_uniform(stored))) return NULL;
    Array array = restored(im->cx, stored, use->layout);
    if (!parameter->tensor) {
        bool trained = is_float(array.type.dtype) && is_trained(im, parameter);
        parameter->tensor = parameter_tensor(im, parameter->name, array, trained);
    } else if (!holds_array(parameter->tensor, array)) {
        parameter->is_lost = true;
        return NULL;
    }
    const OnnxTensor *tensor = parameter->tensor;
    Shape shape = shape_of_array(im, stored);
    if (use->layout != STORED_TRANSPOSED) return reshaped_to(im, tensor, shape);
    return new_tensor(im, tensor->dtype, shape, code_transposed(im, tensor->code));
}

static void define_use(Importer *im, const void *item) {
    const WeightUse *use = item;
    Array stored = stored_array(im, use->stored);
    const OnnxTensor *tensor = parameter_as_stored(im, use, stored);
    define_tensor(im, use->name, tensor ? tensor : constant_tensor(im, stored));
    /* Putting it back as it was stored is a step of the node that reads it. */
    if (tensor && tensor != use->parameter->tensor) {
        tensor->code->name = NULL;
        tensor->code->origin = use->parameter->name;
    }
}

static bool is_setting(const Onnx__NodeProto *node, size_t input) {
    if (is_operator(node, "BatchNormalization")) return input >= 3;
    return is_operator(node, "QLinearConv QLinearMatMul") ||
           (input > 0 && is_operator(node, "QuantizeLinear DequantizeLinear Resize Upsample"));
}

/* The first node that reads each name, or an empty one for a result. */
static NameMap first_readers(Importer *im, const Onnx__GraphProto *graph, Strings *in_order) {
    static const Onnx__NodeProto no_node = ONNX__NODE_PROTO__INIT;
    NameMap readers = {0};
    for (size_t i = 0; i < graph->n_node + graph->n_output; i++) {
        const Onnx__NodeProto *node = i < graph->n_node ? graph->node[i] : &no_node;
        Strings names = names_read_by(im->cx, node);
        if (node == &no_node) PUSH(im->cx, names, or_empty(graph->output[i - graph->n_node]->name));
        FOR_EACH_INDEXED(input, name, names) {
            if (is_setting(node, (size_t)input))
                name_put(im->cx, &im->weights->settings, name, node);
            if (name_get(&readers, name)) continue;
            name_put(im->cx, &readers, name, node);
            PUSH(im->cx, *in_order, name);
        }
    }
    return readers;
}

/* PyTorch's older exporter stores weights that happen to be equal once, and gives the others their
 * names through Identity. They are separate weights, and must not be trained as one. */
static void separate_equal_weights(Context *cx, Onnx__GraphProto *graph, NameMap *stored) {
    size_t kept = 0;
    for (size_t i = 0; i < graph->n_node; i++) {
        Onnx__NodeProto *node = graph->node[i];
        if (is_operator(node, "Identity") && node->n_input == 1 && node->n_output == 1 &&
            node->output[0][0] != '/' && name_get(stored, node->input[0]) &&
            !name_get(stored, node->output[0]))
            name_put(cx, stored, node->output[0], name_get(stored, node->input[0]));
        else
            graph->node[kept++] = node;
    }
    graph->n_node = kept;
}

/* A weight that the older exporter changed is called "onnx::Conv_25", but its node still has the
 * layer's path: "/features/features.0/Conv". */
static const char *name_from_layer(Context *cx, const Onnx__NodeProto *reader, const char *name) {
    Strings steps = {0};
    char *rest =
        (char *)layer_of(cx, *or_empty(reader->name) || !reader->n_output ? or_empty(reader->name)
                                                                          : reader->output[0]);
    for (const char *step; (step = strsep(&rest, "/"));) {
        size_t length = steps.count ? strlen(LAST(steps)) : 0;
        if (length && strncmp(step, LAST(steps), length) == 0 && step[length] == '.') steps.count--;
        if (*step) PUSH(cx, steps, step);
    }
    bool is_bias = reader->n_input == 3 && strcmp(reader->input[2], name) == 0;
    PUSH(cx, steps, is_bias ? "bias" : "weight");
    return join(cx, steps, ".");
}

/* With no word from the exporter, every stored tensor is a parameter. Where PyTorch puts one in the
 * file depends on its values, so there they take the order in which they are read. */
static WeightUses plain_uses(Importer *im, Onnx__GraphProto *graph, NameMap *stored) {
    Context *cx = im->cx;
    if (im->is_from_pytorch) separate_equal_weights(cx, graph, stored);
    Strings names = {0};
    NameMap readers = first_readers(im, graph, &names);
    if (!im->is_from_pytorch) names.count = 0;
    for (size_t i = 0; !im->is_from_pytorch && i < graph->n_initializer; i++)
        PUSH(cx, names, or_empty(graph->initializer[i]->name));
    WeightUses uses = {0};
    FOR_EACH(name, names) {
        if (!name_get(stored, name) || !name_get(&readers, name)) continue;
        OnnxParameter *parameter = NEW(cx, OnnxParameter);
        *parameter = (OnnxParameter){.name = name, .place = uses.count};
        if (strncmp(name, "onnx::", strlen("onnx::")) == 0)
            PUSH(cx, parameter->aliases, name_from_layer(cx, name_get(&readers, name), name));
        PUSH(cx, uses, (WeightUse){name, name_get(stored, name), .parameter = parameter});
    }
    return uses;
}

static int by_place(const void *first, const void *second) {
    const WeightUse *a = first, *b = second;
    int difference =
        (a->parameter ? a->parameter->place : -1) - (b->parameter ? b->parameter->place : -1);
    if (difference == 0) difference = (int)a->layout - (int)b->layout;
    return difference ? difference : strcmp(a->name, b->name);
}

static WeightUses exported_uses(Importer *im, Onnx__GraphProto *graph, WeightUses all) {
    Strings names = {0};
    NameMap readers = first_readers(im, graph, &names), *settings = &im->weights->settings;
    WeightUses uses = {0};
    FOR_EACH(use, all) {
        if (name_get(&readers, use.name)) PUSH(im->cx, uses, use);
        /* The name that the exporter made up, which is all that a viewer of the file shows. */
        if (use.parameter && strncmp(or_empty(use.stored->name), "val_", strlen("val_")) == 0)
            PUSH(im->cx, use.parameter->aliases, use.stored->name);
        if (use.parameter && name_get(settings, use.name))
            name_put(im->cx, settings, use.parameter->name, use.parameter);
    }
    if (uses.count) qsort(uses.items, (size_t)uses.count, sizeof *uses.items, by_place);
    return uses;
}

void read_weights(Importer *im, const Onnx__ModelProto *model) {
    Context *cx = im->cx;
    Onnx__GraphProto *graph = model->graph;
    im->weights = NEW(cx, OnnxWeights);
    im->weights->pattern_matched = NEW_ARRAY(cx, bool, im->options->train.count);
    NameMap stored = {0};
    for (size_t i = 0; i < graph->n_initializer; i++)
        name_put(cx, &stored, or_empty(graph->initializer[i]->name), graph->initializer[i]);

    WeightUses uses = {0};
    uses = trace_torch_parameters(cx, graph, &im->weights->parameters, &uses)
               ? exported_uses(im, graph, uses)
               : plain_uses(im, graph, &stored);
    FOR_EACH(use, uses) {
        attempt(im, subject_named(cx, "weight", use.stored->name), define_use, &use);
        mark_refused(im, use.name);
    }
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const Onnx__TensorProto *values = graph->sparse_initializer[i]->values;
        const char *name = values ? or_empty(values->name) : "";
        im->subject = subject_named(cx, "weight", name);
        add_refusal(im, "sparse weights are not supported");
        mark_refused(im, name);
    }
}

const OnnxTensor *trained_stand_in(Importer *im, const GdCode *of, Array (*values)(Importer *im)) {
    static const char suffix[] = "_quantized";
    if (!of->name) return NULL;
    const char *end = strstr(of->name, suffix);
    const char *name = end && !end[strlen(suffix)]
                           ? copy_string(im->cx, of->name, (size_t)(end - of->name))
                           : of->name;
    const OnnxTensor *tensor = name_get(&im->weights->stand_ins, name);
    if (tensor || !is_trained(im, &(OnnxParameter){.name = name})) return tensor;
    tensor = parameter_tensor(im, name, values(im), true);
    name_put(im->cx, &im->weights->stand_ins, name, tensor);
    return tensor;
}

static bool is_missing(const Importer *im, const OnnxParameter *parameter) {
    if (parameter->is_buffer || name_get(&im->weights->stand_ins, parameter->name)) return false;
    return parameter->is_lost || (!parameter->tensor && !parameter->is_unused);
}

static bool is_rescaled(const Importer *im, const OnnxParameter *parameter) {
    (void)im;
    return parameter->is_rescaled && parameter->tensor;
}

/* The names of those that pass `test` and match any of `patterns`, or NULL for none. */
static const char *names_where(const Importer *im, Strings patterns,
                               bool (*test)(const Importer *, const OnnxParameter *)) {
    Strings names = {0};
    FOR_EACH(parameter, im->weights->parameters) {
        bool is_wanted = false;
        FOR_EACH(pattern, patterns) is_wanted |= matches(im->cx, pattern, parameter);
        if (is_wanted && test(im, parameter))
            PUSH(im->cx, names, printable(im->cx, parameter->name));
    }
    return names.count ? join(im->cx, names, ", ") : NULL;
}

void check_training(Importer *im) {
    FOR_EACH_INDEXED(i, pattern, im->options->train) {
        if (im->weights->pattern_matched[i]) continue;
        const char *lost = names_where(im, (Strings){.items = &pattern, .count = 1}, is_missing);
        if (!lost) fail_unmatched(im, "weight", pattern, im->weights->trainable);
        fail_at(
            im->cx, NOWHERE,
            "--train '%s' matches only what the exporter of %s folded or dropped: %s\n" EXPORT_HELP,
            pattern, im->options->path, lost);
    }
    const char *lost = names_where(im, im->options->train, is_missing);
    const char *rescaled = names_where(im, im->options->train, is_rescaled);
    if (lost)
        warn_at(im->cx, NOWHERE,
                "the exporter folded or dropped these parameters, so they will not train as in "
                "PyTorch: %s%s",
                lost, rescaled ? "" : "\n" EXPORT_HELP);
    if (rescaled)
        warn_at(im->cx, NOWHERE,
                "the exporter folded batch norms into these parameters, so their values and "
                "gradients are not PyTorch's: %s\n" EXPORT_HELP,
                rescaled);
}
