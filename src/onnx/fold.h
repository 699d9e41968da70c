/* Arithmetic at import, which is how shape computations vanish. Each function gives NULL when the
 * elements are unknown, or when the answer would differ with the symbolic sizes in a way that a
 * SymbolicSize cannot say. */
#ifndef GRADC_ONNX_FOLD_H
#define GRADC_ONNX_FOLD_H

#include "onnx/tensor.h"

const OnnxTensor *fold_function(Importer *im, const OnnxTensor *x, double (*function)(double));
const OnnxTensor *fold_cast(Importer *im, const OnnxTensor *x, DType dtype);
const OnnxTensor *fold_where(Importer *im, const OnnxTensor *condition, const OnnxTensor *a,
                             const OnnxTensor *b, Shape shape);

/* `operation` is an operator of the language, "maximum" or "minimum"; on integers, "/" truncates.
 */
const OnnxTensor *fold_pair(Importer *im, const OnnxTensor *a, const char *operation,
                            const OnnxTensor *b, DType dtype, Shape shape);

#endif
