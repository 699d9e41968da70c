/* Walks the graph once, in its own order: inputs, the operations that results need, results. */
#include "tflite/import.h"

#include "base/diagnostic.h"
#include "onnx/write_model.h"
#include "tflite/translation.h"

#include <fnmatch.h>
#include <string.h>

enum { CODE_DEQUANTIZE = 6, CODE_DENSE = 9, CODE_QUANTIZE = 114 };

#define FIXED_BATCH_HELP "; convert the model with a fixed batch size"

typedef struct {
    TfliteTranslation translation; /* first, so that an attempt can get back to the rest */
    OnnxPorts inputs, results;
} TfliteImport;

/* The converter joins the paths of all that it fused: "net/relu/Relu;net/conv1/Conv2D". */
static const char *keras_layer(Context *cx, const char *paths) {
    while (*paths) {
        size_t length = strcspn(paths, ";");
        const char *path = copy_string(cx, paths, length), *step = strrchr(path, '/');
        const char *layer = layer_of(cx, path), *outer = strrchr(layer, '/');
        if (step && word_position("Conv2D depthwise convolution MatMul", step + 1) >= 0)
            return short_name(cx, outer ? outer + 1 : layer);
        paths += length + (paths[length] == ';');
    }
    return NULL;
}

static void name_layer(TfliteTranslation *t) {
    Context *cx = t->im.cx;
    t->layer = t->row->layer;
    t->is_trained = false;
    if (!t->row->has_weights) return;
    const char *name = keras_layer(cx, tflite_input(t, 1)->name);
    if (!name) name = keras_layer(cx, tflite_output(t, 0)->name);
    t->layer = take_unique_name(cx, &t->layer_names, name ? name : t->row->layer);
    PUSH(cx, t->trainable, t->layer);
    FOR_EACH_INDEXED(i, pattern, t->im.options->train)
        if (fnmatch(pattern, t->layer, 0) == 0) t->is_trained = t->pattern_matched[i] = true;
}

/* What follows a trained layer stays in floats until a layer with frozen weights. So does what
 * follows the last of those, since a loss needs finer steps than a softmax's 1/256. */
static bool runs_on_integers(TfliteTranslation *t) {
    const TfliteTensor *result = tflite_output(t, 0);
    if (result->type.dtype >= I32 || t->is_trained) return false;
    if (t->row->has_weights) return true;
    FOR_EACH(input, t->operation->inputs)
        if (input && t->codes[input->index].was_made_real) return false;
    return !t->im.options->train.count || t->codes[result->index].reaches_weights;
}

static void check_types(TfliteTranslation *t) {
    DType result = tflite_output(t, 0)->type.dtype;
    int code = t->operation->code;
    if (code == CODE_QUANTIZE || code == CODE_DEQUANTIZE) return;
    if (result == U8)
        refuse(&t->im, "it computes in uint8, as TensorFlow 1 did; convert the model to int8");
    if (result != F32 && result != I8) refuse(&t->im, "only float32 and int8 are supported");
    for (int i = 0; result == F32 && i < t->operation->inputs.count; i++) {
        const TfliteTensor *input = t->operation->inputs.items[i];
        if (input && !input->unsupported && input->type.dtype < I32)
            refuse(&t->im, "it mixes float32 and 8 bits, as dynamic-range quantisation does; "
                           "convert the model with a representative dataset, or to floats");
    }
}

static void demand_known_shape(TfliteTranslation *t, const TfliteTensor *tensor) {
    if (tensor && t->codes[tensor->index].shape_is_unknown)
        refuse(&t->im, "the file has no true shape for '%s'" FIXED_BATCH_HELP,
               printable(t->im.cx, tensor->name));
}

static void translate_operation(Importer *im, const void *item) {
    TfliteTranslation *t = (TfliteTranslation *)im;
    t->operation = item;
    t->row = find_tflite_operator(t->operation->code);
    if (t->row && word_position("SHAPE SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", t->row->name) >= 0)
        refuse(im, "the operator is not supported" FIXED_BATCH_HELP);
    if (!t->row || !t->row->convert) refuse(im, "the operator is not supported");
    if (t->operation->code != CODE_DENSE && !t->row->reads_one_input)
        FOR_EACH(input, t->operation->inputs) demand_known_shape(t, input);
    check_types(t);
    name_layer(t);
    t->is_integer = runs_on_integers(t);
    int first = im->codes.count;
    t->row->convert(t);
    for (int i = first; i < im->codes.count; i++)
        if (!*im->codes.items[i]->origin) im->codes.items[i]->origin = t->layer;
}

static const char *subject_of(Context *cx, const TfliteOperation *operation, int index) {
    const TfliteOperator *row = find_tflite_operator(operation->code);
    const char *name = row                       ? row->name
                       : *operation->custom_name ? printable(cx, operation->custom_name)
                                                 : format(cx, "code %d", operation->code);
    return format(cx, "operation %d (%s)", index, name);
}

/* By position. This leaves out the arithmetic on shapes that Keras puts before a RESHAPE. */
static const bool *find_needed_operations(TfliteTranslation *t) {
    Context *cx = t->im.cx;
    const TfliteModel *model = &t->model;
    bool *is_read = NEW_ARRAY(cx, bool, model->tensors.count);
    bool *is_needed = NEW_ARRAY(cx, bool, model->operations.count);
    FOR_EACH(output, model->outputs) is_read[output->index] = true;
    for (int i = model->operations.count - 1; i >= 0; i--) {
        const TfliteOperation *operation = &model->operations.items[i];
        const TfliteOperator *row = find_tflite_operator(operation->code);
        bool reaches_weights = row && row->has_weights;
        FOR_EACH(output, operation->outputs) {
            is_needed[i] |= is_read[output->index];
            reaches_weights |= t->codes[output->index].reaches_weights;
        }
        FOR_EACH_INDEXED(position, input, operation->inputs) {
            if (!input || !is_needed[i] || (position && row && row->reads_one_input)) continue;
            is_read[input->index] = true;
            t->codes[input->index].reaches_weights |= reaches_weights;
        }
    }
    return is_needed;
}

static void translate_operations(TfliteTranslation *t) {
    const bool *is_needed = find_needed_operations(t);
    for (int i = 0; i < t->model.operations.count; i++) {
        const TfliteOperation *operation = &t->model.operations.items[i];
        if (!is_needed[i] ||
            attempt(&t->im, subject_of(t->im.cx, operation, i), translate_operation, operation))
            continue;
        FOR_EACH(output, operation->outputs) t->codes[output->index].is_refused = true;
    }
}

static OnnxPort port_of(Importer *im, const TfliteTensor *tensor, DType dtype, GdCode *code) {
    Shape shape = {0};
    for (int axis = 0; axis < tensor->type.rank; axis++)
        add_axis(im, &shape, size_of(im->cx, tensor->type.dims[axis]));
    return (OnnxPort){short_name(im->cx, tensor->port_name), new_tensor(im, dtype, shape, code)};
}

static void read_input(Importer *im, const void *item) {
    TfliteTranslation *t = (TfliteTranslation *)im;
    const TfliteTensor *tensor = usable(t, item);
    TensorCodes *codes = &t->codes[tensor->index];
    if (tensor->data || codes->real || codes->quantised) refuse(im, "it already has a value");
    GdCode *code = code_input(im, tensor->port_name);
    if (is_float(tensor->type.dtype)) {
        codes->real = code;
    } else {
        codes->quantised = as_quantised(t, tensor, code);
        codes->quantised->name = "x";
    }
    PUSH(im->cx, ((TfliteImport *)im)->inputs, port_of(im, tensor, tensor->type.dtype, code));
}

static void read_result(Importer *im, const void *item) {
    TfliteTranslation *t = (TfliteTranslation *)im;
    const TfliteTensor *tensor = usable(t, item);
    demand_known_shape(t, tensor);
    t->layer = "result";
    t->is_trained = false;
    DType dtype = im->options->train.count ? F32 : tensor->type.dtype;
    GdCode *code = is_float(dtype) ? real_code(t, tensor)
                                   : CALL(im, "quantised_values", quantised_code(t, tensor),
                                          keyword_flag(im, "unsigned", dtype == U8, false));
    PUSH(im->cx, ((TfliteImport *)im)->results, port_of(im, tensor, dtype, code));
}

static void read_ports(TfliteTranslation *t, TfliteTensors tensors, const char *kind,
                       void (*read)(Importer *im, const void *item)) {
    Context *cx = t->im.cx;
    FOR_EACH(tensor, tensors)
        if (!attempt(&t->im, format(cx, "%s '%s'", kind, printable(cx, tensor->port_name)), read,
                     tensor))
            t->codes[tensor->index].is_refused = true;
}

ImportedModel import_tflite(Context *cx, Bytes bytes, const ImportOptions *options) {
    TfliteImport import = {
        .translation = {.im = {.cx = cx, .options = options, .format = "a TFLite model"},
                        .model = decode_tflite(cx, options->path, bytes),
                        .pattern_matched = NEW_ARRAY(cx, bool, options->train.count)}};
    TfliteTranslation *t = &import.translation;
    if (!t->model.outputs.count) fail_at(cx, NOWHERE, "%s has no outputs", options->path);
    t->codes = NEW_ARRAY(cx, TensorCodes, t->model.tensors.count);
    read_ports(t, t->model.inputs, "input", read_input);
    translate_operations(t);
    read_ports(t, t->model.outputs, "output", read_result);
    fail_if_refused(&t->im);
    FOR_EACH_INDEXED(i, pattern, options->train)
        if (!t->pattern_matched[i]) fail_unmatched(&t->im, "layer", pattern, t->trainable);
    return write_model(&t->im, import.inputs, import.results);
}
