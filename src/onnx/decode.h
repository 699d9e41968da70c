/* The protobuf encoding of a model. */
#ifndef GRADC_ONNX_DECODE_H
#define GRADC_ONNX_DECODE_H

#include "io/file.h"
#include "onnx/onnx.pb-c.h"

/* A model that has a graph, in the context's memory. Errors name `path`. */
const Onnx__ModelProto *decode_model(Context *cx, const char *path, Bytes bytes);

/* protobuf-c leaves an absent string NULL, which ONNX treats as the empty one. */
static inline const char *or_empty(const char *text) {
    return text ? text : "";
}

/* NULL if the bytes are not such a message. */
const void *decode_message(Context *cx, const ProtobufCMessageDescriptor *type, Bytes bytes);

#endif
