/* What the writers of one kernel's loop nest share. */
#ifndef GRADC_EMIT_NEST_H
#define GRADC_EMIT_NEST_H

#include "emit/tile_values.h"

typedef struct {
    Tile tile;
    const char *counters[MAX_RANK];
    const CValue *accumulators; /* by copy, as numbered when they were declared */
    Tile declared;              /* the tile then */
    const char *returned;       /* the C of a scalar result */
    unsigned idle_rows;         /* of a tile that skips zeros: those without the term in hand */
} Nest;

/* Of the copy in hand: those made for each term, or else the others. */
void write_stores(Nest *nest, bool per_term);

CValue identity_of(Tile *tile);
void declare_accumulators(Nest *nest);
/* Combines the term of the copy in hand with its accumulator. */
void write_term(Nest *nest);
/* In its place, outside the band: what would have stored the term stores the identity. */
void store_absent_term(Tile *tile);
/* Adds the accumulators to the `outer` ones, which take their place again. */
void add_back(Nest *nest, const CValue *outer);
/* Finishes each total of the tile, and stores what is made from it. */
void write_totals(Nest *nest);

#endif
