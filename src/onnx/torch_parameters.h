/* Recovers a PyTorch model's parameters from the exporter's metadata, undoing its optimiser.
 *
 * The optimiser transposes and reshapes small weights ahead of time, stores equal tensors once and
 * drops biases that are zero. But the graph's metadata lists every parameter, that of a folded
 * tensor names its sources, and that of a node has the PyTorch call that it came from. */
#ifndef GRADC_ONNX_TORCH_PARAMETERS_H
#define GRADC_ONNX_TORCH_PARAMETERS_H

#include "onnx/weights.h"

/* Makes each node read a use of the parameter that it meant, or of a constant. Returns false, and
 * changes nothing, if the graph has no such metadata. */
bool trace_torch_parameters(Context *cx, Onnx__GraphProto *graph, OnnxParameters *parameters,
                            WeightUses *uses);

/* The one whose `forward` made the node, such as "encoder.fc", or NULL. */
const char *torch_module(Context *cx, const Onnx__NodeProto *node);

#endif
