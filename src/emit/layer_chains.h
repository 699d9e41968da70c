/* Integer layers: a function for each, which makes one row, and the loop that gives them turns. */
#ifndef GRADC_EMIT_LAYER_CHAINS_H
#define GRADC_EMIT_LAYER_CHAINS_H

#include "emit/writer.h"
#include "loops/layer_chain.h"

void define_layers(TranslationUnit *unit, const LayerChain *chain);
void write_chain(CWriter *writer, const LayerChain *chain);

#endif
