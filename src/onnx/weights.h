/* The model's stored tensors: which are parameters, what they are called, and which are trained. */
#ifndef GRADC_ONNX_WEIGHTS_H
#define GRADC_ONNX_WEIGHTS_H

#include "onnx/node.h"

/* A named tensor of the network as its author wrote it. */
typedef struct {
    const char *name;
    Strings aliases;  /* other names by which --train finds it */
    int place;        /* among the fields of the struct of trained weights */
    bool is_buffer;   /* only its exact name trains it */
    bool is_lost;     /* a constant in the file depends on it */
    bool is_rescaled; /* a batch norm was folded into it */
    bool is_unused;   /* that is the only reason why no node may read it */
    const OnnxTensor *tensor;
} OnnxParameter;

typedef VECTOR(OnnxParameter *) OnnxParameters;

typedef enum { STORED_AS_IS, STORED_TRANSPOSED, STORED_WITH_UNIT_AXES } StoredLayout;

/* A name that nodes read, and what it stands for. */
typedef struct {
    const char *name;
    const Onnx__TensorProto *stored;
    OnnxParameter *parameter; /* NULL for a constant */
    StoredLayout layout;
    bool may_be_constant; /* if its elements are all alike, as constants' are apt to be */
} WeightUse;

typedef VECTOR(WeightUse) WeightUses;

/* Defines the weights that the graph reads, and points its nodes at them. */
void read_weights(Importer *im, const Onnx__ModelProto *model);

/* The float weight to use in place of the integer weight `of`, or NULL if that is not trained.
 * `values` is called only if it is. */
const OnnxTensor *trained_stand_in(Importer *im, const GdCode *of, Array (*values)(Importer *im));

/* Fails for a pattern of --train that matched nothing, and warns of what one matched in vain. */
void check_training(Importer *im);

#endif
