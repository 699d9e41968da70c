/* The operators that can be imported. Each converter reads the importer's current node, works out
 * the types of its results, and gives them code. */
#ifndef GRADC_ONNX_OPERATORS_H
#define GRADC_ONNX_OPERATORS_H

#include "onnx/node.h"

typedef void Converter(Importer *im);

struct OnnxOperator {
    const char *name;
    Converter *convert;
    int most_inputs;
    const char *attributes; /* those of every opset, with spaces between */
    const char *function;   /* or operator symbol, for a converter that serves several rows */
    double (*fold)(double); /* that function, if arithmetic on sizes is apt to use it */
};

/* NULL if there is none. */
const OnnxOperator *find_operator(const char *name);

/* elementwise.c */
Converter convert_function, convert_signed_function, convert_negation, convert_not,
    convert_reciprocal, convert_arithmetic, convert_comparison, convert_logic, convert_divide,
    convert_modulo, convert_power, convert_variadic, convert_mean, convert_where, convert_cast,
    convert_cast_like, convert_clip, convert_is_nan, convert_is_inf;

/* activations.c */
Converter convert_elu, convert_leaky_relu, convert_prelu, convert_hard_sigmoid, convert_gelu,
    convert_selu, convert_shrink, convert_swish, convert_thresholded_relu, convert_softmax,
    convert_dropout;

/* normalisation.c */
Converter convert_batch_norm, convert_layer_norm, convert_instance_norm, convert_group_norm,
    convert_rms_norm, convert_local_response_norm, convert_lp_normalisation,
    convert_mean_variance_normalisation;

/* constructors.c */
Converter convert_constant, convert_constant_of_shape, convert_shape, convert_range,
    convert_one_hot, convert_size, convert_eye_like;

/* reshaping.c */
Converter convert_identity, convert_reshape, convert_flatten, convert_squeeze, convert_unsqueeze,
    convert_transpose, convert_expand, convert_tile, convert_concat;
const OnnxTensor *joined_tensor(Importer *im, OnnxTensors parts, int64_t axis);
const OnnxTensor *stacked_tensor(Importer *im, OnnxTensors parts, int64_t axis);

/* indexing.c */
Converter convert_slice, convert_split, convert_gather, convert_gather_elements, convert_pad,
    convert_trilu;
OnnxTensors split_tensor(Importer *im, const OnnxTensor *x, int axis, SymbolicSizes lengths);

/* With zeros before and after each axis, or cropped where a width is negative. */
const OnnxTensor *bordered_tensor(Importer *im, const OnnxTensor *x,
                                  const SymbolicSize *const *before,
                                  const SymbolicSize *const *after);

/* scattering.c */
Converter convert_gather_nd, convert_scatter_nd, convert_scatter_elements, convert_top_k,
    convert_hardmax, convert_nll_loss, convert_cross_entropy;

/* reductions.c */
Converter convert_reduction, convert_global_pool, convert_arg_extreme, convert_cumulative,
    convert_sum_of_magnitudes, convert_sum_of_squares, convert_log_of_sum;

/* products.c */
Converter convert_matmul, convert_gemm, convert_einsum, convert_determinant;
const OnnxTensor *matrix_product(Importer *im, const OnnxTensor *a, const OnnxTensor *b);

/* conv_pool.c */
Converter convert_conv, convert_max_pool, convert_average_pool, convert_lp_pool,
    convert_conv_transpose;
const OnnxTensor *convolved(Importer *im, const OnnxTensor *x, const OnnxTensor *weights,
                            const OnnxTensor *bias);

/* The current node's window, as arguments of the layers that take channels last. */
typedef struct {
    GdCode *size, *stride, *padding, *dilation;
    bool pads_whole_windows;
} WindowOptions;
WindowOptions window_options(Importer *im, const OnnxTensor *x, const OnnxTensor *weights);

/* recurrent.c */
Converter convert_lstm, convert_gru, convert_rnn;

/* resampling.c */
Converter convert_resize, convert_depth_to_space, convert_space_to_depth;

/* spectra.c */
Converter convert_hann_window, convert_hamming_window, convert_dft, convert_stft;

/* attention.c */
Converter convert_attention, convert_rotary_embedding;

/* sequences.c */
Converter convert_sequence_construct, convert_sequence_length, convert_sequence_at,
    convert_sequence_insert, convert_sequence_erase, convert_split_to_sequence,
    convert_concat_from_sequence;

/* control_flow.c */
Converter convert_if, convert_scan;

/* quantised.c */
Converter convert_quantise, convert_dequantise, convert_dynamic_quantise, convert_integer_matmul,
    convert_integer_conv, convert_quantised_matmul, convert_quantised_conv;

#endif
