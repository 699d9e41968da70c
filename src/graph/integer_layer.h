/* A layer on 8-bit images whose every number is known at compile time. It is the callee of a call,
 * and lowering gives it a tuned kernel that makes one row of the result at a time.
 *
 * As elaboration leaves it, the call has one more operand than the layer has inputs: the library's
 * definition of the same result from primitives. */
#ifndef GRADC_GRAPH_INTEGER_LAYER_H
#define GRADC_GRAPH_INTEGER_LAYER_H

#include "graph/callee.h"

typedef enum {
    LAYER_PRODUCT, /* a convolution or a dense layer, and then requantising */
    LAYER_MAX_POOL,
    LAYER_AVERAGE_POOL,
    LAYER_TOTAL, /* the i32 sum of each channel of each image */
    LAYER_ADD,
    LAYER_TABLE,
    LAYER_COPY, /* made by lowering, so that a layer can overwrite its input */
} IntegerLayerKind;

/* [images, height, width, channels], row-major. */
typedef struct {
    int64_t images, height, width, channels;
} ImageShape;

/* Along one axis. `padding` is what comes before the input. */
typedef struct {
    int64_t size, stride, dilation, padding;
} WindowAxis;

typedef struct {
    const Scalar *elements;
    int64_t count;
} LayerTable;

struct IntegerLayer {
    IntegerLayerKind kind;
    ImageShape input, result;
    WindowAxis down, across;
    int64_t zero_points[2], result_zero_point, least, greatest;
    LayerTable
        weights; /* [filters, rows, columns, channels of a group]; or a table's 256 results */
    LayerTable bias;
    /* One for all filters or one for each; of a sum, for each input and then the result. With no
     * shifts the multipliers are floats, and halves round to even. */
    LayerTable multipliers, shifts;
};

enum { MOST_LAYER_TAPS = 64 }; /* whose addresses a kernel may keep on the stack */

static inline int layer_input_count(const IntegerLayer *layer) {
    return layer->kind == LAYER_ADD ? 2 : 1;
}

/* The products in each result of a LAYER_PRODUCT. */
static inline int64_t layer_depth(const IntegerLayer *layer) {
    return layer->weights.count / layer->result.channels;
}

static inline int64_t layer_groups(const IntegerLayer *layer) {
    return layer->down.size * layer->across.size * layer->input.channels / layer_depth(layer);
}

/* Keeps either the layers or their definitions. */
const Graph *settle_integer_layers(Context *cx, const Graph *graph, bool keeps_definitions);

#endif
