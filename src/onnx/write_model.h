/* The translated model as .gd text and the arrays that it loads. */
#ifndef GRADC_ONNX_WRITE_MODEL_H
#define GRADC_ONNX_WRITE_MODEL_H

#include "onnx/tensor.h"

/* An input or a result of the graph. */
typedef struct {
    const char *name;
    const OnnxTensor *tensor;
} OnnxPort;

typedef VECTOR(OnnxPort) OnnxPorts;

ImportedModel write_model(Importer *im, OnnxPorts inputs, OnnxPorts results);

#endif
