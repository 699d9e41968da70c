/* Fields that are newer than the onnx.proto of some systems. They are read by their numbers, which
 * works whether or not the generated code knows them. */
#ifndef GRADC_ONNX_METADATA_H
#define GRADC_ONNX_METADATA_H

#include "base/vector.h"
#include "onnx/decode.h"

/* The value under `key`, or NULL. */
const char *graph_metadata(Context *cx, const Onnx__GraphProto *graph, const char *key);
const char *node_metadata(Context *cx, const Onnx__NodeProto *node, const char *key);
const char *value_metadata(Context *cx, const Onnx__ValueInfoProto *value, const char *key);

/* What tells apart local functions of one name, or "". */
const char *node_overload(Context *cx, const Onnx__NodeProto *node);
const char *function_overload(Context *cx, const Onnx__FunctionProto *function);

typedef VECTOR(const Onnx__AttributeProto *) OnnxAttributes;
OnnxAttributes function_defaults(Context *cx, const Onnx__FunctionProto *function);

#endif
