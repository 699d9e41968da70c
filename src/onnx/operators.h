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
    convert_clip;

/* activations.c */
Converter convert_elu, convert_leaky_relu, convert_prelu, convert_hard_sigmoid, convert_gelu,
    convert_softmax, convert_batch_norm, convert_layer_norm;

/* constructors.c */
Converter convert_constant, convert_constant_of_shape, convert_shape, convert_range,
    convert_one_hot;

/* reshaping.c */
Converter convert_identity, convert_reshape, convert_flatten, convert_squeeze, convert_unsqueeze,
    convert_transpose, convert_expand, convert_tile, convert_concat;

/* indexing.c */
Converter convert_slice, convert_split, convert_gather, convert_gather_elements, convert_pad,
    convert_trilu;

/* reductions.c */
Converter convert_reduction, convert_global_pool, convert_arg_extreme, convert_cumsum;

/* products.c */
Converter convert_matmul, convert_gemm, convert_einsum;

/* conv_pool.c */
Converter convert_conv, convert_max_pool, convert_average_pool;

/* recurrent.c */
Converter convert_lstm, convert_gru;

#endif
