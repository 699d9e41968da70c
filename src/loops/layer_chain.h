/* Integer layers that run together, taking turns to make a row each. What passes between them is
 * never whole: a ring in the chain's scratch holds its latest rows. */
#ifndef GRADC_LOOPS_LAYER_CHAIN_H
#define GRADC_LOOPS_LAYER_CHAIN_H

#include "graph/integer_layer.h"
#include "loops/loop_code.h"

/* How a LAYER_PRODUCT runs. */
typedef enum {
    PRODUCT_PIXELS,    /* a pixel at a time, by four filters */
    PRODUCT_TILES,     /* a filter at a time, by several pixels that are widened to 16 bits */
    PRODUCT_DEPTHWISE, /* four channels at a time */
    PRODUCT_GROUPS,    /* any groups, in plain C */
} ProductMethod;

/* A layer's kernel, and its constants in the order in which that reads them. */
typedef struct {
    ProductMethod method;
    int tile;           /* pixels; or the channels of a depthwise layer, if not four */
    int64_t depth;      /* of a patch, with the zeros that fill its last vector */
    bool gathers;       /* or reads each patch where it lies */
    int64_t work_bytes; /* for patches, while it makes a row */
    int tap_count;      /* of the addresses that it keeps */
    bool only_shifts_right;
    Buffer *weights, *numbers, *padding; /* each may be NULL */
} PackedLayer;

typedef struct {
    Buffer *buffer;    /* NULL for a ring */
    int64_t offset;    /* of a ring, in the scratch */
    int64_t ring_rows; /* 0 if it is whole */
} RowStore;

typedef struct {
    const IntegerLayer *layer;
    const char *name;
    Span at;
    RowStore inputs[2], result;
    PackedLayer packed;
} ChainLink;

struct LayerChain {
    VECTOR(ChainLink) links;
    Buffer *order;   /* the link that makes each next row; NULL if there is only one link */
    Buffer *scratch; /* the patches of whichever link is running, then the rings; or NULL */
    Buffer *overwritten, *overwriter; /* an argument and a result that may share memory, or NULL */
};

/* A total takes a turn for each row of its input. */
static inline int64_t layer_turns(const IntegerLayer *layer) {
    return layer->input.images * (layer->kind == LAYER_TOTAL ? layer->input : layer->result).height;
}

static inline double chain_operations(const LayerChain *chain) {
    double count = 0;
    FOR_EACH(link, chain->links) {
        const IntegerLayer *layer = link.layer;
        int64_t each = layer->kind == LAYER_PRODUCT ? 2 * layer_depth(layer)
                                                    : layer->down.size * layer->across.size;
        count += (double)layer_turns(layer) *
                 (double)(layer->result.width * layer->result.channels) * (double)each;
    }
    return count;
}

#endif
