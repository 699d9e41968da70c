/* The table of operators, and the converters of those that compute. */
#include "tflite/rearranging.h"

#include <inttypes.h>

/* The numbers of the fields in each operator's options. */
enum { WINDOW_PADDING, WINDOW_STRIDES };
enum { CONV_ACTIVATION = 3, DEPTHWISE_ACTIVATION, POOL_SIZES = 3, POOL_ACTIVATION = 5 };
enum { DENSE_ACTIVATION, DENSE_FORMAT, DENSE_KEEPS_AXES };

enum { CODE_DEPTHWISE = 4, CODE_RELU = 19, CODE_PAD = 34 };
enum { PADDING_SAME };
enum { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_UNIT, ACTIVATION_RELU6 };

static int64_t activation_option(TfliteTranslation *t, int field) {
    int64_t activation = flat_integer(t->operation->options, field, 1, ACTIVATION_NONE);
    if (activation < ACTIVATION_NONE || activation > ACTIVATION_RELU6)
        refuse(&t->im, "fused activation %" PRId64 " is not supported", activation);
    return activation;
}

static GdCode *activation_keyword(TfliteTranslation *t, int64_t activation) {
    static const char *const names[] = {NULL, "\"relu\"", "[-1, 1]", "\"relu6\""};
    if (!t->is_integer || activation == ACTIVATION_NONE) return NULL;
    return keyword(&t->im, "activation", code_literal(&t->im, names[activation]));
}

/* A quantised layer has applied it already. */
static void define_activated(TfliteTranslation *t, GdCode *y, int64_t activation) {
    Importer *im = &t->im;
    if (!t->is_integer && activation == ACTIVATION_RELU) y = CALL(im, "relu", y);
    if (!t->is_integer && activation > ACTIVATION_RELU) {
        bool is_unit = activation == ACTIVATION_UNIT;
        y = CALL(im, "clip", y, code_number(im, is_unit ? -1 : 0),
                 code_number(im, is_unit ? 1 : 6));
    }
    define_result(t, 0, y);
}

static GdCode *result_scale(TfliteTranslation *t) {
    return t->is_integer ? scale_code(t, tflite_output(t, 0)) : NULL;
}

static GdCode *result_zero_point(TfliteTranslation *t) {
    return t->is_integer ? zero_point_code(t, tflite_output(t, 0)) : NULL;
}

static const char *function_of(const TfliteTranslation *t) {
    return t->is_integer ? t->row->quantised : t->row->real;
}

/* The file gives the width first. NULL if both are 1 and it has a name. */
static GdCode *pair_option(TfliteTranslation *t, const char *name, int field) {
    int64_t width = flat_integer(t->operation->options, field, 4, 1);
    int64_t height = flat_integer(t->operation->options, field + 1, 4, 1);
    if (width < 1 || height < 1) refuse(&t->im, "a size, a stride or a dilation is not positive");
    if (name && width == 1 && height == 1) return NULL;
    Numbers pair = {(int64_t[]){height, width}, .count = height == width ? 1 : 2};
    return name ? keyword(&t->im, name, code_numbers(&t->im, pair)) : code_numbers(&t->im, pair);
}

static bool pads_to_same(const TfliteTranslation *t) {
    return flat_integer(t->operation->options, WINDOW_PADDING, 1, PADDING_SAME) == PADDING_SAME;
}

static GdCode *padding_keyword(TfliteTranslation *t) {
    return pads_to_same(t) ? keyword(&t->im, "padding", code_literal(&t->im, "\"same\"")) : NULL;
}

static const TfliteTensor *image_input(TfliteTranslation *t, int position) {
    const TfliteTensor *x = tflite_input(t, position);
    if (x->type.rank != 4)
        refuse(&t->im, "input %d must have 4 axes, but is %s", position + 1,
               type_text(t->im.cx, x->type));
    return x;
}

/* Keras pads in a layer of its own, which would need a copy. Changes `x` to what was padded. */
static GdCode *absorbed_padding(TfliteTranslation *t, const TfliteTensor **x) {
    const TfliteOperation *pad = t->codes[(*x)->index].maker;
    if (!pad || pad->code != CODE_PAD || pads_to_same(t)) return padding_keyword(t);
    Numbers widths = constant_integers(t, pad->inputs.items[1]);
    const int64_t *w = widths.items;
    if (widths.count != 8 || w[0] || w[1] || w[6] || w[7]) return NULL;
    *x = pad->inputs.items[0];
    return keyword(&t->im, "padding", widths_code(t, w + 2, 2));
}

/* From [1, rows, columns, filters] to [filters, rows, columns, 1]. */
static const TfliteTensor *filters_first(TfliteTranslation *t, const TfliteTensor *w) {
    Context *cx = t->im.cx;
    const int64_t *dims = w->type.dims;
    bool has_one_scale = !w->scales.data || element_count(w->scales.type) == 1;
    if (!w->data || dims[0] != 1 || (!has_one_scale && w->scaled_axis != 3))
        refuse(&t->im, "its weights must be a constant [1, rows, columns, filters]");
    TfliteTensor *moved = duplicate(cx, w, 1, sizeof *w);
    moved->type = tensor_type(cx, w->type.dtype, 4, (int64_t[]){dims[3], dims[1], dims[2], 1});
    moved->data = new_array(cx, moved->type).data;
    moved->scaled_axis = 0;
    for (int64_t i = 0; i < element_count(w->type); i++)
        write_element(moved->data, w->type.dtype, i % dims[3] * dims[1] * dims[2] + i / dims[3],
                      read_element(w->data, w->type.dtype, i));
    return moved;
}

static GdCode *bias_argument(TfliteTranslation *t, int64_t filters) {
    GdCode *bias = bias_code(t, filters);
    return bias || !t->is_integer ? bias : code_literal(&t->im, "None");
}

static void translate_convolution(TfliteTranslation *t) {
    Importer *im = &t->im;
    bool is_depthwise = t->operation->code == CODE_DEPTHWISE;
    const TfliteTensor *x = image_input(t, 0), *w = image_input(t, 1);
    if (is_depthwise) w = filters_first(t, w);
    int64_t groups = x->type.dims[3] / w->type.dims[3];
    if (x->type.dims[3] % w->type.dims[3] || w->type.dims[0] % groups)
        refuse(im, "its weights do not fit an input of %s", type_text(im->cx, x->type));
    int field = is_depthwise ? DEPTHWISE_ACTIVATION : CONV_ACTIVATION;
    int64_t activation = activation_option(t, field);
    GdCode *padding = absorbed_padding(t, &x);
    GdCode *input = operand_code(t, x), *weights = weights_code(t, w);
    GdCode *bias = bias_argument(t, w->type.dims[0]);
    define_activated(t,
                     CALL(im, function_of(t), input, weights, bias, result_scale(t),
                          result_zero_point(t), pair_option(t, "stride", WINDOW_STRIDES), padding,
                          pair_option(t, "dilation", field + 1),
                          keyword_number(im, "groups", groups, 1),
                          activation_keyword(t, activation)),
                     activation);
}

static void translate_dense(TfliteTranslation *t) {
    Importer *im = &t->im;
    const TfliteTensor *x = tflite_input(t, 0), *w = tflite_input(t, 1);
    TfliteTensor *output = t->model.tensors.items[tflite_output(t, 0)->index];
    if (w->type.rank == 2 && !flat_integer(t->operation->options, DENSE_KEEPS_AXES, 1, 0))
        output->type =
            tensor_type(im->cx, output->type.dtype, 2,
                        (int64_t[]){element_count(x->type) / w->type.dims[1], w->type.dims[0]});
    Type result = output->type;
    if (flat_integer(t->operation->options, DENSE_FORMAT, 1, 0))
        refuse(im, "shuffled weights are not supported");
    if (w->type.rank != 2 || !result.rank || result.dims[result.rank - 1] != w->type.dims[0] ||
        element_count(result) / w->type.dims[0] * w->type.dims[1] != element_count(x->type))
        refuse(im, "its weights do not lead from %s to %s", type_text(im->cx, x->type),
               type_text(im->cx, result));
    int64_t *dims = duplicate(im->cx, result.dims, (size_t)result.rank, sizeof *dims);
    dims[result.rank - 1] = w->type.dims[1];
    GdCode *rows = reshaped_code(t, x, (Type){x->type.dtype, result.rank, dims});
    GdCode *weights = weights_code(t, w);
    GdCode *bias = bias_argument(t, w->type.dims[0]), *y;
    int64_t activation = activation_option(t, DENSE_ACTIVATION);
    if (t->is_integer) {
        y = CALL(im, "quantised_dense", rows, weights, bias, result_scale(t), result_zero_point(t),
                 activation_keyword(t, activation));
    } else {
        y = code_infix(im, rows, "@", code_transposed(im, weights));
        if (bias) y = code_infix(im, y, "+", bias);
    }
    define_activated(t, y, activation);
}

static void translate_pool(TfliteTranslation *t) {
    demand_same_scale(t, image_input(t, 0));
    int64_t activation = activation_option(t, POOL_ACTIVATION);
    define_activated(t,
                     CALL(&t->im, function_of(t), operand_code(t, tflite_input(t, 0)),
                          pair_option(t, NULL, POOL_SIZES), pair_option(t, NULL, WINDOW_STRIDES),
                          padding_keyword(t), activation_keyword(t, activation)),
                     activation);
}

static void demand_function(TfliteTranslation *t) {
    if (!function_of(t)) refuse(&t->im, "the operator is supported only on floats");
}

static void translate_arithmetic(TfliteTranslation *t) {
    demand_function(t);
    int64_t activation = activation_option(t, 0);
    GdCode *a = operand_code(t, tflite_input(t, 0)), *b = operand_code(t, tflite_input(t, 1));
    define_activated(t,
                     t->is_integer ? CALL(&t->im, function_of(t), a, b, result_scale(t),
                                          result_zero_point(t), activation_keyword(t, activation))
                                   : code_infix(&t->im, a, function_of(t), b),
                     activation);
}

static void translate_function(TfliteTranslation *t) {
    Importer *im = &t->im;
    demand_function(t);
    GdCode *x = operand_code(t, tflite_input(t, 0));
    define_result(t, 0,
                  t->is_integer ? CALL(im, "quantised_map", code_literal(im, function_of(t)), x,
                                       result_scale(t), result_zero_point(t))
                                : CALL(im, function_of(t), x));
}

static void translate_hard_swish(TfliteTranslation *t) {
    define_result(t, 0,
                  CALL(&t->im, function_of(t), operand_code(t, tflite_input(t, 0)), result_scale(t),
                       result_zero_point(t)));
}

static void translate_relu(TfliteTranslation *t) {
    int64_t activation = ACTIVATION_RELU + t->operation->code - CODE_RELU;
    GdCode *y = operand_code(t, tflite_input(t, 0));
    if (t->is_integer)
        y = CALL(&t->im, "requantise", y, result_scale(t), result_zero_point(t),
                 activation_keyword(t, activation));
    define_activated(t, y, activation);
}

static void translate_leaky_relu(TfliteTranslation *t) {
    define_result(t, 0,
                  CALL(&t->im, function_of(t), operand_code(t, tflite_input(t, 0)),
                       code_real(&t->im, flat_float(t->operation->options, 0), F32),
                       result_scale(t), result_zero_point(t)));
}

static void translate_softmax(TfliteTranslation *t) {
    Importer *im = &t->im;
    float beta = flat_float(t->operation->options, 0);
    GdCode *x = operand_code(t, tflite_input(t, 0));
    if (t->is_integer) {
        const TfliteTensor *y = tflite_output(t, 0);
        float steps = 256 * *(const float *)y->scales.data;
        if (steps < 0.999F || steps > 1.001F || *(const int32_t *)y->zero_points.data != INT8_MIN)
            refuse(im, "its result must have a scale of 1/256 and a zero point of -128");
        x = CALL(im, "quantised_softmax", x, keyword_real(im, "beta", beta, 1));
    } else {
        x = CALL(im, "softmax", beta == 1 ? x : code_infix(im, code_real(im, beta, F32), "*", x));
    }
    define_result(t, 0, x);
}

static void translate_mean(TfliteTranslation *t) {
    bool keeps_axes = flat_integer(t->operation->options, 0, 1, 0);
    define_result(t, 0,
                  CALL(&t->im, function_of(t), operand_code(t, tflite_input(t, 0)),
                       reduced_axes_code(t), result_scale(t), result_zero_point(t),
                       keyword_flag(&t->im, "keepdims", keeps_axes, false)));
}

static void translate_quantise(TfliteTranslation *t) {
    const TfliteTensor *x = tflite_input(t, 0);
    if (is_float(x->type.dtype)) t->is_integer = true;
    GdCode *y = is_float(x->type.dtype) ? real_code(t, x) : operand_code(t, x);
    if (t->is_integer)
        y = CALL(&t->im, is_float(x->type.dtype) ? "quantise" : "requantise", y, result_scale(t),
                 result_zero_point(t));
    define_result(t, 0, y);
}

static void translate_dequantise(TfliteTranslation *t) {
    const TfliteTensor *x = tflite_input(t, 0), *y = tflite_output(t, 0);
    if (y->type.dtype != F32 || !same_shape(x->type, y->type) || y->data)
        refuse(&t->im, "its result must be float32, and shaped as its input");
    GdCode *real = real_code(t, x);
    if (x->data)
        t->model.tensors.items[y->index]->data = real->array.data;
    else
        define_result(t, 0, real);
}

#define UNSUPPORTED(number, name)                                                                  \
    { name, .code = (number) }
#define MOVING(number, name, convert, layer)                                                       \
    { name, convert, layer, .code = (number) }
#define RESHAPING(number, name)                                                                    \
    { name, translate_reshape, "reshaped", .code = (number), .reads_one_input = true }
#define COMPUTING(number, name, convert, layer, real, quantised)                                   \
    { name, convert, layer, real, quantised, .code = (number) }
#define WEIGHTED(number, name, convert, layer)                                                     \
    { name, convert, layer, "conv2d_nhwc", "quantised_conv2d", (number), .has_weights = true }

static const TfliteOperator operators[] = {
    COMPUTING(0, "ADD", translate_arithmetic, "added", "+", "quantised_add"),
    COMPUTING(1, "AVERAGE_POOL_2D", translate_pool, "pooled", "avg_pool2d_nhwc",
              "quantised_avg_pool2d"),
    MOVING(2, "CONCATENATION", translate_concatenation, "joined"),
    WEIGHTED(3, "CONV_2D", translate_convolution, "conv"),
    WEIGHTED(CODE_DEPTHWISE, "DEPTHWISE_CONV_2D", translate_convolution, "depthwise"),
    MOVING(6, "DEQUANTIZE", translate_dequantise, "floats"),
    WEIGHTED(9, "FULLY_CONNECTED", translate_dense, "dense"),
    COMPUTING(14, "LOGISTIC", translate_function, "activated", "sigmoid", "sigmoid"),
    COMPUTING(17, "MAX_POOL_2D", translate_pool, "pooled", "max_pool2d_nhwc",
              "quantised_max_pool2d"),
    COMPUTING(18, "MUL", translate_arithmetic, "product", "*", "quantised_multiply"),
    MOVING(CODE_RELU, "RELU", translate_relu, "activated"),
    MOVING(20, "RELU_N1_TO_1", translate_relu, "activated"),
    MOVING(21, "RELU6", translate_relu, "activated"),
    RESHAPING(22, "RESHAPE"),
    MOVING(25, "SOFTMAX", translate_softmax, "probabilities"),
    COMPUTING(28, "TANH", translate_function, "activated", "tanh", "tanh"),
    COMPUTING(CODE_PAD, "PAD", translate_pad, "padded", "pad", "quantised_pad"),
    MOVING(39, "TRANSPOSE", translate_transpose, "transposed"),
    COMPUTING(40, "MEAN", translate_mean, "averaged", "mean", "quantised_mean"),
    COMPUTING(41, "SUB", translate_arithmetic, "difference", "-", "quantised_subtract"),
    COMPUTING(42, "DIV", translate_arithmetic, "quotient", "/", NULL),
    RESHAPING(43, "SQUEEZE"),
    MOVING(45, "STRIDED_SLICE", translate_strided_slice, "sliced"),
    COMPUTING(47, "EXP", translate_function, "exponential", "exp", "exp"),
    MOVING(49, "SPLIT", translate_split, "part"),
    MOVING(65, "SLICE", translate_slice, "sliced"),
    RESHAPING(70, "EXPAND_DIMS"),
    COMPUTING(75, "SQRT", translate_function, "root", "sqrt", NULL),
    COMPUTING(76, "RSQRT", translate_function, "root", "rsqrt", NULL),
    MOVING(82, "REDUCE_MAX", translate_reduce_max, "greatest"),
    MOVING(83, "PACK", translate_pack, "stacked"),
    MOVING(88, "UNPACK", translate_unpack, "part"),
    COMPUTING(98, "LEAKY_RELU", translate_leaky_relu, "activated", "leaky_relu",
              "quantised_leaky_relu"),
    COMPUTING(111, "ELU", translate_function, "activated", "elu", "elu"),
    MOVING(114, "QUANTIZE", translate_quantise, "integers"),
    COMPUTING(117, "HARD_SWISH", translate_hard_swish, "activated", "hard_swish",
              "quantised_hard_swish"),

    UNSUPPORTED(16, "LSTM"),
    UNSUPPORTED(23, "RESIZE_BILINEAR"),
    UNSUPPORTED(27, "SVDF"),
    UNSUPPORTED(36, "GATHER"),
    UNSUPPORTED(37, "BATCH_TO_SPACE_ND"),
    UNSUPPORTED(38, "SPACE_TO_BATCH_ND"),
    UNSUPPORTED(44, "UNIDIRECTIONAL_SEQUENCE_LSTM"),
    UNSUPPORTED(53, "CAST"),
    UNSUPPORTED(54, "PRELU"),
    UNSUPPORTED(55, "MAXIMUM"),
    UNSUPPORTED(56, "ARG_MAX"),
    UNSUPPORTED(57, "MINIMUM"),
    UNSUPPORTED(60, "PADV2"),
    UNSUPPORTED(67, "TRANSPOSE_CONV"),
    UNSUPPORTED(69, "TILE"),
    UNSUPPORTED(74, "SUM"),
    UNSUPPORTED(77, "SHAPE"),
    UNSUPPORTED(97, "RESIZE_NEAREST_NEIGHBOR"),
    UNSUPPORTED(99, "SQUARED_DIFFERENCE"),
    UNSUPPORTED(118, "IF"),
    UNSUPPORTED(119, "WHILE"),
    UNSUPPORTED(126, "BATCH_MATMUL"),
    UNSUPPORTED(150, "GELU"),
};

const TfliteOperator *find_tflite_operator(int code) {
    for (int i = 0; i < COUNT_OF(operators); i++)
        if (operators[i].code == code) return &operators[i];
    return NULL;
}
