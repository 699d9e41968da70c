/* The C by which a register tile visits only the terms that its kernel's `nonzeros` list. */
#ifndef GRADC_EMIT_NONZERO_TERMS_H
#define GRADC_EMIT_NONZERO_TERMS_H

#include "emit/tile_values.h"

/* Returns, for each of the tile's rows, a variable with a bit for each term. */
Strings declare_nonzeros(Tile *tile);

/* Opens a loop over the terms that the `idle` rows lack and all the others have. */
void open_nonzero_terms(Tile *tile, Strings rows, unsigned idle, const char *counter);

#endif
