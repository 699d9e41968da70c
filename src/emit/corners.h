/* The C for a choice among the corners of a square of scalars. AVX has an instruction that does
 * the work of all three selections. */
#ifndef GRADC_EMIT_CORNERS_H
#define GRADC_EMIT_CORNERS_H

#include "emit/tile_values.h"

bool permutes_corners(const Tile *tile, const KernelExpr *expr);
CValue permute_corners(Tile *tile, const KernelExpr *expr);

#endif
