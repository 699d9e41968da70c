/* Finds the integer form of a layer whose inputs were dequantised. */
#include "onnx/graph.h"
#include "onnx/operators.h"
#include "onnx/quantised.h"
#include "onnx/tensor_data.h"

#include <math.h>

const QuantisedForm *quantised_form(const Importer *im, const OnnxTensor *tensor) {
    static const QuantisedForm none = {0};
    const QuantisedForm *form = tensor ? map_get(&im->quantised_forms, tensor) : NULL;
    return form ? form : &none;
}

const OnnxTensor *with_form(Importer *im, const OnnxTensor *tensor, QuantisedForm form) {
    map_put(im->cx, &im->quantised_forms, tensor, duplicate(im->cx, &form, 1, sizeof form));
    return tensor;
}

GdCode *code_scale(Importer *im, QuantisedGrid grid) {
    return code_real(im, grid.scale, F32);
}

static GdCode *transposed(Importer *im, GdCode *quantised, const char *order) {
    return as_inline(CALL(im, "quantised_transpose", quantised, code_literal(im, order)));
}

static GdCode *channels_last(Importer *im, const QuantisedForm *x) {
    return x->channels_last ? x->channels_last : transposed(im, x->code, "[0, 2, 3, 1]");
}

static QuantisedForm from_channels_last(Importer *im, GdCode *code, QuantisedGrid grid) {
    return (QuantisedForm){transposed(im, code, "[0, 3, 1, 2]"), code, .grid = grid};
}

static GdCode *activation_code(Importer *im, const PendingLayer *layer) {
    if (!layer->takes_activation || (isinf(layer->least) && isinf(layer->greatest))) return NULL;
    if (layer->least == 0 && (layer->greatest == 6 || isinf(layer->greatest)))
        return keyword_word(im, "activation", layer->greatest == 6 ? "relu6" : "relu", "");
    const char *limits = format(im->cx, "[%s, %s]", code_real(im, layer->least, F32)->pattern,
                                code_real(im, layer->greatest, F32)->pattern);
    return keyword(im, "activation", code_literal(im, limits));
}

QuantisedForm on_grid(Importer *im, const OnnxTensor *x, QuantisedGrid grid) {
    const QuantisedForm *form = quantised_form(im, x);
    const PendingLayer *layer = form->layer;
    GdCode *scale = code_scale(im, grid), *zero_point = code_number(im, grid.zero_point), *code;
    bool is_channels_last = layer ? form->is_channels_last : form->channels_last != NULL;
    if (layer)
        code = CALL(im, layer->function, layer->before[0], layer->before[1], layer->before[2],
                    scale, zero_point, layer->after[0], layer->after[1], layer->after[2],
                    layer->after[3], activation_code(im, layer));
    else if (!form->code)
        code = CALL(im, "quantise", x->code, scale, zero_point,
                    keyword_word(im, "rounding", "onnx", ""));
    else if (form->grid.scale == grid.scale && form->grid.zero_point == grid.zero_point)
        return (QuantisedForm){form->code, form->channels_last, .grid = grid};
    else
        code = CALL(im, "requantise", is_channels_last ? form->channels_last : form->code, scale,
                    zero_point);
    code->name = layer ? x->code->name : format(im->cx, "%s_quantised", or_empty(x->code->name));
    return is_channels_last ? from_channels_last(im, code, grid)
                            : (QuantisedForm){code, .grid = grid};
}

static const OnnxTensor *noted(Importer *im, const OnnxTensor *y, PendingLayer layer,
                               bool is_channels_last) {
    return with_form(im, y,
                     (QuantisedForm){.layer = duplicate(im->cx, &layer, 1, sizeof layer),
                                     .is_channels_last = is_channels_last});
}

static PendingLayer plain_layer(const char *function, GdCode *first, GdCode *second,
                                GdCode *third) {
    return (PendingLayer){function,
                          {first, second, third},
                          .takes_activation = true,
                          .least = -INFINITY,
                          .greatest = INFINITY};
}

static double scale_at(Importer *im, const OnnxTensor *scales, int64_t index) {
    Array array = value_at_import(im, scales);
    return read_element(array.data, array.type.dtype, element_count(array.type) == 1 ? 0 : index)
        .real;
}

static bool is_all_zero(Importer *im, const OnnxTensor *x) {
    Array array = value_at_import(im, x);
    for (int64_t i = 0; i < element_count(array.type); i++)
        if (read_element(array.data, array.type.dtype, i).whole) return false;
    return true;
}

/* With the filters first and axis `last` last, or NULL if the library's layers cannot take them. */
static GdCode *filter_code(Importer *im, const OnnxTensor *weights, int output_axis, int last) {
    const QuantisedForm *w = quantised_form(im, weights);
    if (!w->integers || (w->integers->dtype != I8 && w->integers->dtype != U8) ||
        (w->scales->shape.rank && w->axis != output_axis))
        return NULL;
    GdCode *values =
        code_weight(im, with_axis_last(im->cx, value_at_import(im, w->integers), last));
    values->name = w->integers->code->name;
    GdCode *zero_points =
        w->zero_points && !is_all_zero(im, w->zero_points) ? w->zero_points->code : NULL;
    return as_inline(CALL(im, "quantised", values, w->scales->code, zero_points,
                          keyword_word(im, "rounding", "onnx", "")));
}

/* NULL unless it is in the units of the sums of products, or absent. */
static GdCode *bias_code(Importer *im, const OnnxTensor *bias, const OnnxTensor *x,
                         const OnnxTensor *weights, int output_axis) {
    const QuantisedForm *b = quantised_form(im, bias);
    if (!bias) return code_literal(im, "None");
    const SymbolicSize *count = weights->shape.dims[output_axis];
    if (!b->integers || b->integers->dtype != I32 || bias->shape.rank != 1 ||
        !size_equals(bias->shape.dims[0], count) ||
        (b->zero_points && !is_all_zero(im, b->zero_points)))
        return NULL;
    for (int64_t i = 0; b->scales && i < count->number; i++) {
        double unit = quantised_form(im, x)->grid.scale *
                      scale_at(im, quantised_form(im, weights)->scales, i);
        if (!(fabs(scale_at(im, b->scales, i) - unit) <= 1e-6 * unit)) return NULL;
    }
    return b->integers->code;
}

const OnnxTensor *noted_convolution(Importer *im, const OnnxTensor *y, const OnnxTensor *x,
                                    const OnnxTensor *weights, const OnnxTensor *bias) {
    if (!quantised_form(im, x)->code || x->shape.rank != 4) return y;
    GdCode *filters = filter_code(im, weights, 0, 1);
    GdCode *added = filters ? bias_code(im, bias, x, weights, 0) : NULL;
    if (!added) return y;
    PendingLayer layer =
        plain_layer("quantised_conv2d", channels_last(im, quantised_form(im, x)), filters, added);
    WindowOptions window = window_options(im, x, weights);
    layer.after[0] = window.stride;
    layer.after[1] = window.padding;
    layer.after[2] = window.dilation;
    layer.after[3] = keyword_number(im, "groups", int_attribute(im, "group", 1), 1);
    return noted(im, y, layer, true);
}

const OnnxTensor *noted_dense(Importer *im, const OnnxTensor *y, const OnnxTensor *x,
                              const OnnxTensor *weights, int output_axis, const OnnxTensor *bias) {
    if (!quantised_form(im, x)->code || weights->shape.rank != 2) return y;
    GdCode *filters = filter_code(im, weights, output_axis, 1 - output_axis);
    GdCode *added = filters ? bias_code(im, bias, x, weights, output_axis) : NULL;
    if (!added) return y;
    PendingLayer layer =
        plain_layer("quantised_dense", quantised_form(im, x)->code, filters, added);
    if (!bias && output_axis == 1) {
        layer.product[0] = x;
        layer.product[1] = weights;
    }
    return noted(im, y, layer, false);
}

static void note_pair(Importer *im, const OnnxTensor *y, const char *function) {
    const QuantisedForm *a = quantised_form(im, input_at(im, 0)),
                        *b = quantised_form(im, input_at(im, 1));
    if (a->layer && a->layer->product[0] && is_operator(im->node, "Add"))
        noted_dense(im, y, a->layer->product[0], a->layer->product[1], 1, input_at(im, 1));
    else if (a->channels_last && b->channels_last)
        noted(im, y, plain_layer(function, a->channels_last, b->channels_last, NULL), true);
    else if (a->code && b->code && im->opset >= 7)
        noted(im, y, plain_layer(function, a->code, b->code, NULL), false);
}

/* False if it is not known at import. */
static bool read_limit(Importer *im, int index, double *limit) {
    const OnnxTensor *given = optional_input(im, index);
    if (given && given->fill && !given->fill->size) *limit = given->fill->real;
    return !given || (given->fill && !given->fill->size);
}

static void note_activation(Importer *im, const OnnxTensor *y, const QuantisedForm *x) {
    double least = is_operator(im->node, "Relu") ? 0 : -INFINITY, greatest = INFINITY;
    if (im->node->n_attribute || !read_limit(im, 1, &least) || !read_limit(im, 2, &greatest) ||
        !(least < greatest))
        return;
    if (!x->layer && !x->code) return;
    PendingLayer layer =
        x->layer
            ? *x->layer
            : plain_layer("requantise", x->channels_last ? x->channels_last : x->code, NULL, NULL);
    if (!layer.takes_activation || !isinf(layer.least) || !isinf(layer.greatest)) return;
    layer.least = least;
    layer.greatest = greatest;
    layer.product[0] = NULL;
    noted(im, y, layer, x->layer ? x->is_channels_last : x->channels_last != NULL);
}

static void note_mean(Importer *im, const OnnxTensor *y, const QuantisedForm *x) {
    PendingLayer layer = {"quantised_mean",
                          {channels_last(im, x), code_literal(im, "[1, 2]")},
                          .after = {keyword_flag(im, "keepdims", y->shape.rank == 4, false)}};
    noted(im, y, layer, y->shape.rank == 4);
}

static bool is_mean_of_planes(Importer *im) {
    if (!is_operator(im->node, "ReduceMean")) return is_operator(im->node, "GlobalAveragePool");
    Numbers axes = checked_axes(im, static_numbers(im, "axes", 1), 4);
    return axes.count == 2 && has_number(axes, 2) && has_number(axes, 3);
}

/* These keep the grid, so they need no QuantizeLinear after them. */
static void note_selection(Importer *im, const OnnxTensor *y, const QuantisedForm *x) {
    const OnnxTensor *input = input_at(im, 0);
    if (is_operator(im->node, "Flatten Reshape Squeeze Unsqueeze")) {
        GdCode *code = CALL(im, "quantised_reshape", x->code, code_shape(im, &y->shape));
        with_form(im, y, (QuantisedForm){as_inline(code), .grid = x->grid});
    } else if (is_operator(im->node, "MaxPool") && input->shape.rank == 4) {
        WindowOptions window = window_options(im, input, NULL);
        if (window.dilation || window.pads_whole_windows) return;
        GdCode *code = CALL(im, "quantised_max_pool2d", channels_last(im, x), window.size,
                            window.stride, window.padding);
        code->name = y->code->name;
        with_form(im, y, from_channels_last(im, code, x->grid));
    }
}

void note_integer_layer(Importer *im) {
    const Onnx__NodeProto *node = im->node;
    if (im->quantised_forms.count == 0 || !wants_output(im, 0) ||
        !is_operator(node, "Add Clip Conv Flatten Gemm GlobalAveragePool MatMul MaxPool Mul "
                           "ReduceMean Relu Reshape Squeeze Sub Unsqueeze"))
        return;
    const OnnxTensor *x = input_at(im, 0), *y = find_tensor(im, node->output[0]);
    const QuantisedForm *form = quantised_form(im, x);
    if (y->dtype != F32 || map_get(&im->quantised_forms, y)) return;
    if (is_operator(node, "Conv")) {
        noted_convolution(im, y, x, input_at(im, 1), optional_input(im, 2));
    } else if (is_operator(node, "Gemm MatMul")) {
        if (!int_attribute(im, "transA", 0) && float_attribute(im, "alpha", 1) == 1 &&
            float_attribute(im, "beta", 1) == 1)
            noted_dense(im, y, x, input_at(im, 1), !int_attribute(im, "transB", 0),
                        optional_input(im, 2));
    } else if (is_operator(node, "Add Sub Mul")) {
        note_pair(im, y,
                  is_operator(node, "Add")   ? "quantised_add"
                  : is_operator(node, "Sub") ? "quantised_subtract"
                                             : "quantised_multiply");
    } else if (is_operator(node, "Relu Clip")) {
        note_activation(im, y, form);
    } else if (form->code && x->shape.rank == 4 && is_mean_of_planes(im)) {
        note_mean(im, y, form);
    } else if (form->code) {
        note_selection(im, y, form);
    }
}
