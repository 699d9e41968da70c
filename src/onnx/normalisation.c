/* Normalisation of batches, layers, groups and the like. */
#include "onnx/operators.h"

#include <inttypes.h>

#define USUAL_EPSILON 1e-5F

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

static const OnnxTensor *image_input(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    require_rank(im, x, 2, LIMIT_RANK);
    return x;
}

/* NULL if every one is `usual`. */
static GdCode *vector_input(Importer *im, int index, const SymbolicSize *length, int usual) {
    const OnnxTensor *values = input_like(im, index, input_at(im, 0));
    require_rank(im, values, 1, 1);
    agreed_length(im, values->shape.dims[0], length);
    return is_filled_with(values, usual) ? NULL : values->code;
}

void convert_instance_norm(Importer *im) {
    const OnnxTensor *x = image_input(im);
    set_result(im, x->dtype, x->shape,
               CALL(im, "instance_norm", x->code,
                    keyword(im, "gain", vector_input(im, 1, x->shape.dims[1], 1)),
                    keyword(im, "bias", vector_input(im, 2, x->shape.dims[1], 0)),
                    epsilon_keyword(im)));
}

/* Before opset 21, the gain and the bias have a value for each group. */
static GdCode *group_values(Importer *im, int index, const OnnxTensor *x, int64_t groups) {
    const SymbolicSize *channels = x->shape.dims[1], *count = size_of(im->cx, groups);
    int usual = index == 1;
    if (im->opset >= 21) return vector_input(im, index, channels, usual);
    GdCode *values = vector_input(im, index, count, usual);
    return values ? CALL(im, "repeat", values, code_size(im, size_divide(im->cx, channels, count)))
                  : NULL;
}

void convert_group_norm(Importer *im) {
    int64_t groups = positive_attribute(im, "num_groups");
    const OnnxTensor *x = image_input(im);
    exact_quotient(im, x->shape.dims[1], groups);
    set_result(im, x->dtype, x->shape,
               CALL(im, "group_norm", x->code, code_number(im, groups),
                    keyword(im, "gain", group_values(im, 1, x, groups)),
                    keyword(im, "bias", group_values(im, 2, x, groups)), epsilon_keyword(im)));
}

static GdCode *along(Importer *im, const char *function, GdCode *x, Numbers axes) {
    return CALL(im, function, x, keyword(im, "axis", code_numbers(im, axes)),
                keyword_flag(im, "keepdims", true, false));
}

void convert_rms_norm(Importer *im) {
    const OnnxTensor *x = float_input(im, 0), *gain = input_like(im, 1, x);
    int rank = x->shape.rank, axis = checked_axis(im, int_attribute(im, "axis", -1), rank);
    GdCode *code = CALL(im, "rms_norm", x->code, gain->code, epsilon_keyword(im));
    if (axis < rank - 1) {
        Shape rows = {2,
                      {shape_product(im->cx, &x->shape, 0, axis),
                       shape_product(im->cx, &x->shape, axis, rank)}};
        code = CALL(im, "reshape", x->code, code_shape(im, &rows));
        code = CALL(im, "rms_norm", code, epsilon_keyword(im));
        code = CALL(im, "reshape", code, code_shape(im, &x->shape));
        code = code_infix(im, code, "*", gain->code);
    }
    set_result(im, x->dtype, broadcast_shape(im, &x->shape, &gain->shape), code);
}

void convert_local_response_norm(Importer *im) {
    int64_t count = positive_attribute(im, "size");
    const OnnxTensor *x = image_input(im);
    set_result(im, x->dtype, x->shape,
               CALL(im, "local_response_norm", x->code, code_number(im, count),
                    keyword_real(im, "alpha", float_attribute(im, "alpha", 1e-4F), 1e-4F),
                    keyword_real(im, "beta", float_attribute(im, "beta", 0.75F), 0.75F),
                    keyword_real(im, "bias", float_attribute(im, "bias", 1), 1)));
}

/* Zeros stay zeros. */
void convert_lp_normalisation(Importer *im) {
    int64_t power = int_attribute(im, "p", 2);
    if (power != 1 && power != 2) refuse(im, "p must be 1 or 2, but is %" PRId64, power);
    const OnnxTensor *x = float_input(im, 0);
    int axis = checked_axis(im, int_attribute(im, "axis", -1), x->shape.rank);
    Numbers axes = number_range(im->cx, axis, axis + 1);
    GdCode *length = power == 2 ? along(im, "norm", x->code, axes)
                                : along(im, "sum", CALL(im, "abs", x->code), axes);
    GdCode *zero = code_number(im, 0);
    set_result(im, x->dtype, x->shape,
               CALL(im, "where", code_infix(im, length, "==", zero), zero,
                    code_infix(im, x->code, "/", length)));
}

void convert_mean_variance_normalisation(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    Numbers axes = static_numbers(im, "axes", NO_INPUT);
    if (axes.count == 0) {
        axes = number_range(im->cx, 1, 4);
        axes.items[0] = 0;
    }
    axes = checked_axes(im, axes, x->shape.rank);
    GdCode *centred = code_infix(im, x->code, "-", along(im, "mean", x->code, axes));
    GdCode *spread = code_infix(im, along(im, "std", x->code, axes), "+", code_real(im, 1e-9, F64));
    set_result(im, x->dtype, x->shape, code_infix(im, centred, "/", spread));
}
