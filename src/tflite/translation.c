#include "tflite/translation.h"

enum { UNSIGNED_OFFSET = 128, BIAS_POSITION = 2 };

const TfliteTensor *usable(TfliteTranslation *t, const TfliteTensor *tensor) {
    if (t->codes[tensor->index].is_refused) abandon_subject(&t->im);
    if (tensor->unsupported)
        refuse(&t->im, "the tensor '%s' %s", printable(t->im.cx, tensor->name),
               tensor->unsupported);
    return tensor;
}

const TfliteTensor *tflite_input(TfliteTranslation *t, int position) {
    TfliteTensors inputs = t->operation->inputs;
    if (position >= inputs.count || !inputs.items[position])
        refuse(&t->im, "input %d is missing", position + 1);
    return usable(t, inputs.items[position]);
}

const TfliteTensor *tflite_output(TfliteTranslation *t, int position) {
    if (position >= t->operation->outputs.count)
        refuse(&t->im, "output %d is missing", position + 1);
    return usable(t, t->operation->outputs.items[position]);
}

Numbers constant_integers(TfliteTranslation *t, const TfliteTensor *tensor) {
    if (!tensor->data || is_float(tensor->type.dtype))
        refuse(&t->im, "'%s' must be constant integers", printable(t->im.cx, tensor->name));
    Numbers numbers = {0};
    for (int64_t i = 0; i < element_count(tensor->type); i++) {
        Scalar number = read_element(tensor->data, tensor->type.dtype, i);
        if (!value_fits(number, I64, I32))
            refuse(&t->im, "'%s' is out of range", printable(t->im.cx, tensor->name));
        PUSH(t->im.cx, numbers, number.whole);
    }
    return numbers;
}

static int64_t scale_count(const TfliteTensor *tensor) {
    return tensor->scales.data ? element_count(tensor->scales.type) : 0;
}

static double scale_at(const TfliteTensor *tensor, int64_t index) {
    return read_element(tensor->scales.data, F32, index).real;
}

static int64_t zero_point_at(const TfliteTensor *tensor, int64_t index) {
    return read_element(tensor->zero_points.data, I32, index).whole;
}

static void demand_one_scale(TfliteTranslation *t, const TfliteTensor *tensor) {
    if (tensor->type.dtype >= I32 || scale_count(tensor) != 1)
        refuse(&t->im, "'%s' must be 8-bit with one scale, but is %s with %d",
               printable(t->im.cx, tensor->name), type_text(t->im.cx, tensor->type),
               (int)scale_count(tensor));
}

GdCode *scale_code(TfliteTranslation *t, const TfliteTensor *tensor) {
    demand_one_scale(t, tensor);
    return code_real(&t->im, scale_at(tensor, 0), F32);
}

GdCode *zero_point_code(TfliteTranslation *t, const TfliteTensor *tensor) {
    demand_one_scale(t, tensor);
    int64_t offset = tensor->type.dtype == U8 ? UNSIGNED_OFFSET : 0;
    return code_number(&t->im, zero_point_at(tensor, 0) - offset);
}

bool same_quantisation(const TfliteTensor *a, const TfliteTensor *b) {
    return scale_count(a) == 1 && scale_count(b) == 1 && scale_at(a, 0) == scale_at(b, 0) &&
           zero_point_at(a, 0) == zero_point_at(b, 0);
}

static GdCode *named_weight(TfliteTranslation *t, Array array, const char *role) {
    GdCode *code = code_weight(&t->im, array);
    code->name = format(t->im.cx, "%s_%s", t->layer, role);
    code->is_trained = t->is_trained;
    return code;
}

GdCode *as_quantised(TfliteTranslation *t, const TfliteTensor *tensor, GdCode *values) {
    GdCode *scale = scale_code(t, tensor);
    return CALL(&t->im, "quantised", values, scale, code_number(&t->im, zero_point_at(tensor, 0)));
}

static Array real_array(TfliteTranslation *t, const TfliteTensor *tensor) {
    Type type = tensor->type;
    if (is_float(type.dtype)) return (Array){type, tensor->data};
    if (!scale_count(tensor))
        refuse(&t->im, "arithmetic on plain integers, such as '%s', is not supported",
               printable(t->im.cx, tensor->name));
    Array real = new_array(t->im.cx, with_dtype(type, F32));
    int64_t run = 1;
    for (int axis = tensor->scaled_axis + 1; axis < type.rank; axis++) run *= type.dims[axis];
    for (int64_t i = 0; i < element_count(type); i++) {
        int64_t which = i / run % scale_count(tensor);
        double steps = (double)read_element(tensor->data, type.dtype, i).whole -
                       (double)zero_point_at(tensor, which);
        write_element(real.data, F32, i, (Scalar){steps * scale_at(tensor, which)});
    }
    return real;
}

static TensorCodes *defined_codes(TfliteTranslation *t, const TfliteTensor *tensor) {
    TensorCodes *codes = &t->codes[tensor->index];
    if (!codes->real && !codes->quantised)
        refuse(&t->im, "nothing before it computes '%s'", printable(t->im.cx, tensor->name));
    return codes;
}

GdCode *real_code(TfliteTranslation *t, const TfliteTensor *tensor) {
    if (tensor->data) return named_weight(t, real_array(t, tensor), "constant");
    TensorCodes *codes = defined_codes(t, tensor);
    if (!codes->real) {
        codes->real = CALL(&t->im, "dequantise", codes->quantised);
        codes->real->origin = format(t->im.cx, "%s_input", t->layer);
    }
    return codes->real;
}

GdCode *quantised_code(TfliteTranslation *t, const TfliteTensor *tensor) {
    if (tensor->data)
        return as_quantised(t, tensor,
                            named_weight(t, (Array){tensor->type, tensor->data}, "constant"));
    TensorCodes *codes = defined_codes(t, tensor);
    if (!codes->quantised) {
        GdCode *scale = scale_code(t, tensor);
        codes->quantised = CALL(&t->im, "quantise", codes->real, scale, zero_point_code(t, tensor));
        codes->quantised->name = format(t->im.cx, "%s_input", t->layer);
    }
    return codes->quantised;
}

GdCode *operand_code(TfliteTranslation *t, const TfliteTensor *tensor) {
    return t->is_integer ? quantised_code(t, tensor) : real_code(t, tensor);
}

void define_result(TfliteTranslation *t, int position, GdCode *code) {
    const TfliteTensor *tensor = tflite_output(t, position);
    TensorCodes *codes = &t->codes[tensor->index];
    if (codes->real || codes->quantised || tensor->data)
        refuse(&t->im, "'%s' already has a value", printable(t->im.cx, tensor->name));
    if (!code->name) code->name = t->layer;
    *(t->is_integer ? &codes->quantised : &codes->real) = code;
    codes->was_made_real = !t->is_integer;
    codes->maker = t->operation;
}

GdCode *weights_code(TfliteTranslation *t, const TfliteTensor *tensor) {
    Importer *im = &t->im;
    if (!tensor->data) refuse(im, "its weights must be constant");
    if (!t->is_integer) return named_weight(t, real_array(t, tensor), "weights");
    if (tensor->type.dtype != I8 || tensor->scaled_axis != 0)
        refuse(im, "its weights must be int8, with one scale or one for each filter");
    for (int64_t i = 0; i < scale_count(tensor); i++)
        if (zero_point_at(tensor, i)) refuse(im, "the zero point of its weights must be 0");
    GdCode *values = named_weight(t, (Array){tensor->type, tensor->data}, "weights");
    return CALL(im, "quantised", values,
                scale_count(tensor) > 1 ? named_weight(t, tensor->scales, "scales")
                                        : scale_code(t, tensor));
}

GdCode *bias_code(TfliteTranslation *t, int64_t filters) {
    Context *cx = t->im.cx;
    TfliteTensors inputs = t->operation->inputs;
    /* The converter drops a bias of zeros, which training may well want back. */
    if (inputs.count <= BIAS_POSITION || !inputs.items[BIAS_POSITION])
        return t->is_trained
                   ? named_weight(t, new_array(cx, tensor_type(cx, F32, 1, &filters)), "bias")
                   : NULL;
    TfliteTensor bias = *tflite_input(t, BIAS_POSITION);
    if (!bias.data || element_count(bias.type) != filters ||
        (t->is_integer && bias.type.dtype != I32))
        refuse(&t->im, "its bias must be a constant%s for each filter",
               t->is_integer ? " int32" : "");
    bias.type = tensor_type(cx, bias.type.dtype, 1, &filters);
    bias.scaled_axis = 0;
    return named_weight(t, t->is_integer ? (Array){bias.type, bias.data} : real_array(t, &bias),
                        "bias");
}
