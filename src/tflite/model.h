/* The main graph of a .tflite file, with every index in it checked. */
#ifndef GRADC_TFLITE_MODEL_H
#define GRADC_TFLITE_MODEL_H

#include "io/array.h"
#include "tflite/flatbuffer.h"

typedef struct {
    int index;
    const char *name;
    const char *port_name;     /* as callers know an input or a result */
    const char *unsupported;   /* why no operator can take it, or NULL */
    Type type;                 /* f32 stands for f16 too */
    void *data;                /* of a constant */
    Array scales, zero_points; /* f32 and i32 vectors of one length, 0 unless it is quantised */
    int scaled_axis;
} TfliteTensor;

typedef VECTOR(TfliteTensor *) TfliteTensors;

typedef struct {
    int code;
    const char *custom_name;
    TfliteTensors inputs, outputs; /* an input that is left out is NULL */
    FlatTable options;
} TfliteOperation;

typedef struct {
    TfliteTensors tensors, inputs, outputs;
    VECTOR(TfliteOperation) operations;
} TfliteModel;

TfliteModel decode_tflite(Context *cx, const char *path, Bytes bytes);

#endif
