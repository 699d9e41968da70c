/* Activations that have options, and normalisation. */
#include "onnx/operators.h"

#define USUAL_EPSILON 1e-5F

static void apply(Importer *im, const char *function, GdCode *first_option, GdCode *second_option) {
    const OnnxTensor *x = float_input(im, 0);
    set_result(im, x->dtype, x->shape, CALL(im, function, x->code, first_option, second_option));
}

void convert_elu(Importer *im) {
    apply(im, "elu", keyword_real(im, "alpha", float_attribute(im, "alpha", 1), 1), NULL);
}

void convert_leaky_relu(Importer *im) {
    apply(im, "leaky_relu", keyword_real(im, "slope", float_attribute(im, "alpha", 0.01F), 0.01F),
          NULL);
}

void convert_hard_sigmoid(Importer *im) {
    apply(im, "hard_sigmoid",
          keyword_real(im, "slope", float_attribute(im, "alpha", 0.2F), 1.0F / 6),
          keyword_real(im, "offset", float_attribute(im, "beta", 0.5F), 0.5F));
}

void convert_gelu(Importer *im) {
    apply(im, choice_attribute(im, "approximate", "none tanh") ? "gelu_tanh" : "gelu", NULL, NULL);
}

void convert_prelu(Importer *im) {
    const OnnxTensor *x = input_at(im, 0), *slope = input_like(im, 1, x);
    /* Before opset 7, a vector holds one slope for each channel. */
    if (im->opset < 7 && slope->shape.rank == 1)
        slope = unsqueezed_tensor(im, slope, number_range(im->cx, 1, x->shape.rank - 1));
    set_result(im, x->dtype, broadcast_shape(im, &x->shape, &slope->shape),
               CALL(im, "leaky_relu", x->code, slope->code));
}

/* Before opset 13, the axis is 1 unless given, and all the axes from it on count as one. */
void convert_softmax(Importer *im) {
    bool flattens = im->opset < 13;
    int rank = input_at(im, 0)->shape.rank;
    int axis = checked_axis(im, int_attribute(im, "axis", flattens ? 1 : -1), rank);
    apply(im, im->op->function, keyword_number(im, "axis", axis, rank - 1),
          keyword_flag(im, "flatten", flattens && axis < rank - 1, false));
}

static GdCode *epsilon_of(Importer *im) {
    return code_real(im, float_attribute(im, "epsilon", USUAL_EPSILON), F32);
}

static GdCode *epsilon_keyword(Importer *im) {
    return keyword_real(im, "eps", float_attribute(im, "epsilon", USUAL_EPSILON), USUAL_EPSILON);
}

/* A float input with one value for each channel of `x`, in the type of `x`. */
static GdCode *per_channel(Importer *im, int index, const OnnxTensor *x) {
    const OnnxTensor *values = float_input(im, index);
    require_rank(im, values, 1, 1);
    agreed_length(im, values->shape.dims[0],
                  x->shape.rank > 1 ? x->shape.dims[1] : size_of(im->cx, 1));
    return values->dtype == x->dtype ? values->code : code_cast(im, values->code, x->dtype);
}

/* The batch's own statistic, which output `index` blends with the running one. */
static GdCode *batch_statistic(Importer *im, const char *function, const OnnxTensor *x, int index) {
    require_rank(im, x, 2, LIMIT_RANK);
    Numbers axes = number_range(im->cx, 1, x->shape.rank);
    axes.items[0] = 0;
    GdCode *current = CALL(im, function, x->code, keyword(im, "axis", code_numbers(im, axes)));

    const OnnxTensor *running = input_at(im, index + 2);
    float momentum = float_attribute(im, "momentum", 0.9F);
    GdCode *kept = code_infix(im, code_real(im, momentum, F32), "*", running->code);
    GdCode *added = code_infix(im, code_real(im, 1 - momentum, F32), "*", current);
    GdCode *blend = code_infix(im, kept, "+", added);
    if (running->dtype != x->dtype) blend = code_cast(im, blend, running->dtype);
    set_output(im, index, new_tensor(im, running->dtype, running->shape, blend));
    return current;
}

void convert_batch_norm(Importer *im) {
    if (!int_attribute(im, "spatial", 1)) refuse(im, "the attribute spatial = 0 is not supported");
    if (im->opset < 7 && !int_attribute(im, "is_test", 0))
        refuse(im, "the attribute is_test = 0 is not supported");
    const OnnxTensor *x = float_input(im, 0);
    require_rank(im, x, 1, LIMIT_RANK);
    GdCode *gain = per_channel(im, 1, x), *bias = per_channel(im, 2, x);
    GdCode *mean = per_channel(im, 3, x), *variance = per_channel(im, 4, x);
    if (int_attribute(im, "training_mode", 0)) {
        mean = batch_statistic(im, "mean", x, 1);
        variance = batch_statistic(im, "var", x, 2);
    }
    set_result(im, x->dtype, x->shape,
               CALL(im, "batch_norm", x->code, mean, variance, gain, bias, epsilon_keyword(im)));
}

/* The optional outputs: the mean, and the reciprocal of the standard deviation. */
static void set_layer_statistics(Importer *im, const OnnxTensor *x, int axis) {
    Shape shape = x->shape;
    for (int reduced = axis; reduced < shape.rank; reduced++)
        shape.dims[reduced] = size_of(im->cx, 1);
    GdCode *axes = keyword(im, "axis", code_numbers(im, number_range(im->cx, axis, shape.rank)));
    GdCode *keeps = keyword_flag(im, "keepdims", true, false);
    GdCode *variance = code_infix(im, CALL(im, "var", x->code, axes, keeps), "+", epsilon_of(im));
    GdCode *statistics[] = {CALL(im, "mean", x->code, axes, keeps), CALL(im, "rsqrt", variance)};
    for (int i = 0; i < COUNT_OF(statistics); i++) {
        GdCode *code = x->dtype == F32 ? statistics[i] : code_cast(im, statistics[i], F32);
        set_output(im, i + 1, new_tensor(im, F32, shape, code));
    }
}

void convert_layer_norm(Importer *im) {
    if (int_attribute(im, "stash_type", 1) != 1) refuse(im, "only stash_type = 1 is supported");
    const OnnxTensor *x = float_input(im, 0), *gain = input_like(im, 1, x);
    const OnnxTensor *bias = optional_input_like(im, 2, x);
    int axis = checked_axis(im, int_attribute(im, "axis", -1), x->shape.rank);
    Shape shape = broadcast_shape(im, &x->shape, &gain->shape);
    if (bias) shape = broadcast_shape(im, &shape, &bias->shape);

    GdCode *code;
    if (axis == x->shape.rank - 1) {
        code =
            CALL(im, "layer_norm", x->code, gain->code, optional_code(bias), epsilon_keyword(im));
    } else {
        Shape rows = {2,
                      {shape_product(im->cx, &x->shape, 0, axis),
                       shape_product(im->cx, &x->shape, axis, x->shape.rank)}};
        code = CALL(im, "reshape", x->code, code_shape(im, &rows));
        code = CALL(im, "layer_norm", code, epsilon_keyword(im));
        code =
            code_infix(im, CALL(im, "reshape", code, code_shape(im, &x->shape)), "*", gain->code);
        if (bias) code = code_infix(im, code, "+", bias->code);
    }
    set_result(im, x->dtype, shape, code);
    set_layer_statistics(im, x, axis);
}
