/* The C for a chain of integer layers: a function for each layer, which computes one row, and the
 * loop that interleaves their calls. */
#ifndef GRADC_EMIT_LAYER_CHAINS_H
#define GRADC_EMIT_LAYER_CHAINS_H

#include "emit/writer.h"
#include "loops/layer_chain.h"

void define_layers(TranslationUnit *unit, const LayerChain *chain);
void write_chain(CWriter *writer, const LayerChain *chain);

#endif
