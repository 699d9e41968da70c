/* Arithmetic at import, which is how shape computations vanish. Each function gives NULL when the
 * elements are unknown, or when the answer would differ with the symbolic sizes in a way that a
 * Size cannot say. */
#ifndef GRADC_ONNX_FOLD_H
#define GRADC_ONNX_FOLD_H

#include "onnx/tensor.h"

const Tensor *fold_function(Importer *im, const Tensor *x, double (*function)(double));
const Tensor *fold_cast(Importer *im, const Tensor *x, DType dtype);
const Tensor *fold_where(Importer *im, const Tensor *condition, const Tensor *a, const Tensor *b,
                         Shape shape);

/* `operation` is an operator of the language, "maximum" or "minimum"; on integers, "/" truncates.
 */
const Tensor *fold_pair(Importer *im, const Tensor *a, const char *operation, const Tensor *b,
                        DType dtype, Shape shape);

#endif
