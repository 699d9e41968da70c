/* Picks an integer layer's kernel for the target, and lays its constants out for that. */
#ifndef GRADC_LOWER_PACK_LAYER_H
#define GRADC_LOWER_PACK_LAYER_H

#include "loops/layer_chain.h"
#include "loops/loop_code.h"
#include "target/target.h"

PackedLayer pack_layer(Context *cx, LoopCode *code, const IntegerLayer *layer, const char *name,
                       const Target *target);

Buffer *new_table(Context *cx, LoopCode *code, DType dtype, LayerTable table, const char *name);

#endif
