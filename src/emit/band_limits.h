/* Which terms of a banded product a register tile may leave out. */
#ifndef GRADC_EMIT_BAND_LIMITS_H
#define GRADC_EMIT_BAND_LIMITS_H

#include "emit/tile_values.h"

/* Whether that is known of the copy in hand, before the code runs. */
bool is_copy_outside_band(const Tile *tile);

/* These take the tile as it is once the loops outside `level` are open. */

/* Likewise, of all the terms from that level in. */
bool is_tile_outside_band(const Tile *tile, int level);

/* For a loop at that level, by `span` terms: its first counter, and what must hold of `counter`
 * besides its own bound. Either may be NULL. */
const char *first_in_band(Tile *tile, int level, int64_t span);
const char *stays_in_band(Tile *tile, int level, const char *counter);

/* Under which the tile's results are needed; or, inside all the loops of a kernel that stores its
 * terms, under which those must be computed. NULL if there is nothing to test. */
const char *meets_band(Tile *tile, int level);

#endif
