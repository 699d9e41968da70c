/* Register tiles whose shape follows from the kernel, so that they need no search. Each function
 * sets the tile and returns true, if the kernel is of its kind. */
#ifndef GRADC_LOWER_FIXED_TILES_H
#define GRADC_LOWER_FIXED_TILES_H

#include "loops/kernel.h"
#include "target/target.h"

enum { MOST_OPERATIONS_IN_A_TILE = 96 };

bool tile_for_transposing(Kernel *kernel);
bool tile_for_skipping(Kernel *kernel, const Target *target);
bool tile_for_sliding(Kernel *kernel, const Target *target);

/* Whether it lists its nonzero terms, and all the lanes of a vector have the same ones. */
bool can_skip_zeros(const Kernel *kernel);

#endif
