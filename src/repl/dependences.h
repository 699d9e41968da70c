/* Which earlier pieces of a session a piece depends on, so that a new entry costs what it uses, and
 * not the length of the session. */
#ifndef GRADC_REPL_DEPENDENCES_H
#define GRADC_REPL_DEPENDENCES_H

#include "base/map.h"
#include "elab/session.h"

typedef struct IndexedPiece IndexedPiece;
typedef VECTOR(const IndexedPiece *) IndexedPieces;

/* A zeroed one is empty. */
typedef struct {
    Pieces pieces;
    IndexedPieces declaring;
    NameMap variables;
} PieceIndex;

/* Brings the index up to `pieces`, which have been accepted. It reads only those that are new,
 * unless one has been dropped or replaced. */
void index_pieces(Context *cx, PieceIndex *index, Pieces pieces);

/* The indexed pieces that give `entry` the meaning that it has after all of them; then `entry`. */
Pieces pieces_needed(Context *cx, const PieceIndex *index, const Source *entry);

#endif
