/* Activations that have options. */
#include "onnx/operators.h"

static void apply(Importer *im, const char *function, GdCode *first_option, GdCode *second_option) {
    const OnnxTensor *x = float_input(im, 0);
    set_result(im, x->dtype, x->shape, CALL(im, function, x->code, first_option, second_option));
}

void convert_elu(Importer *im) {
    apply(im, im->op->function, keyword_real(im, "alpha", float_attribute(im, "alpha", 1), 1),
          NULL);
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

void convert_selu(Importer *im) {
    const float alpha = 1.67326319F, scale = 1.05070102F;
    apply(im, "selu", keyword_real(im, "alpha", float_attribute(im, "alpha", alpha), alpha),
          keyword_real(im, "scale", float_attribute(im, "gamma", scale), scale));
}

void convert_shrink(Importer *im) {
    apply(im, "shrink", keyword_real(im, "threshold", float_attribute(im, "lambd", 0.5F), 0.5F),
          keyword_real(im, "bias", float_attribute(im, "bias", 0), 0));
}

void convert_swish(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    float alpha = float_attribute(im, "alpha", 1);
    GdCode *gate = CALL(im, "sigmoid", code_infix(im, code_real(im, alpha, F32), "*", x->code));
    set_result(im, x->dtype, x->shape,
               alpha == 1 ? CALL(im, "silu", x->code) : code_infix(im, x->code, "*", gate));
}

void convert_thresholded_relu(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    GdCode *passes =
        code_infix(im, x->code, ">", code_real(im, float_attribute(im, "alpha", 1), F32));
    set_result(im, x->dtype, x->shape, CALL(im, "where", passes, x->code, code_number(im, 0)));
}

/* In training mode it would need a seed, for which `predict` has no argument. */
void convert_dropout(Importer *im) {
    const OnnxTensor *x = input_at(im, 0), *ratio = optional_input(im, 1),
                     *trains = optional_input(im, 2);
    bool may_drop =
        im->opset < 7 ? !int_attribute(im, "is_test", 0) : trains && !is_filled_with(trains, 0);
    if (may_drop && !(ratio && is_filled_with(ratio, 0)))
        refuse(im, "training mode is not supported: export the model after model.eval()");
    set_output(im, 0, x);
    DType of_mask = im->opset < 10 ? x->dtype : BOOL;
    Element one = is_float(of_mask) ? (Element){.real = 1} : (Element){.size = size_of(im->cx, 1)};
    set_output(im, 1, filled_tensor(im, of_mask, x->shape, one));
}
