/* The element types and the stored tensors of a model. */
#ifndef GRADC_ONNX_TENSOR_DATA_H
#define GRADC_ONNX_TENSOR_DATA_H

#include "onnx/importer.h"

/* Refuses a type that the language lacks. */
DType dtype_of_onnx(Importer *im, int64_t data_type);

/* From raw bytes, typed fields or an external file. May share the message's memory. */
Array stored_array(Importer *im, const Onnx__TensorProto *stored);

/* With `axis` moved to the end. */
Array with_axis_last(Context *cx, Array array, int axis);

/* float16 or bfloat16, which become f32. */
bool is_half(int64_t data_type);

#endif
