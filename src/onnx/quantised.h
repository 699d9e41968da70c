/* Quantised tensors, and the layers between DequantizeLinear and QuantizeLinear.
 *
 * Such a layer is translated in floats like any other, and is also noted in its integer form. If
 * its result is quantised, that form is used, and the writer leaves out the floats. */
#ifndef GRADC_ONNX_QUANTISED_H
#define GRADC_ONNX_QUANTISED_H

#include "onnx/node.h"

/* Real numbers are `(integer - zero_point) * scale`, with the zero point as for `i8`. */
typedef struct {
    float scale;
    int zero_point;
} QuantisedGrid;

/* A layer of the library that lacks only the grid of its result. */
typedef struct {
    const char *function;
    GdCode *before[3], *after[4]; /* the arguments around the grid */
    const OnnxTensor *product[2]; /* of a dense layer that could still take a bias */
    bool takes_activation;
    double least, greatest; /* of that activation */
} PendingLayer;

/* What else is known of a tensor of integers, or of the floats that they stand for. */
typedef struct {
    GdCode *code;          /* as one of the library's quantised tensors, or NULL */
    GdCode *channels_last; /* the same in the layout of the library's layers, or NULL */
    QuantisedGrid grid;

    /* Of dequantised constants. The scales and zero points are one, or one for each along `axis`.
     */
    const OnnxTensor *integers, *scales, *zero_points;
    int axis;
    bool was_float; /* these integers were quantised at import */

    GdCode
        *unrounded; /* the floats that were quantised, where the library's tensors cannot serve */

    const PendingLayer *layer;
    bool is_channels_last; /* the result of `layer` */
} QuantisedForm;

/* Never NULL. */
const QuantisedForm *quantised_form(const Importer *im, const OnnxTensor *tensor);
const OnnxTensor *with_form(Importer *im, const OnnxTensor *tensor, QuantisedForm form);

GdCode *code_scale(Importer *im, QuantisedGrid grid);

/* Of the current node, after it was translated. */
void note_integer_layer(Importer *im);

/* Notes `y` as the convolution or the dense layer of these, if they allow. `bias` may be NULL. */
const OnnxTensor *noted_convolution(Importer *im, const OnnxTensor *y, const OnnxTensor *x,
                                    const OnnxTensor *weights, const OnnxTensor *bias);
const OnnxTensor *noted_dense(Importer *im, const OnnxTensor *y, const OnnxTensor *x,
                              const OnnxTensor *weights, int output_axis, const OnnxTensor *bias);

/* The floats `x` on that grid. */
QuantisedForm on_grid(Importer *im, const OnnxTensor *x, QuantisedGrid grid);

#endif
