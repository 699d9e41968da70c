/* A backward slice by names. A piece needs the last piece before it to bind each of its variables,
 * and every declaration, since a function looks up the names in its body when it is called. */
#include "repl/dependences.h"

#include "base/text.h"
#include "elab/name_usage.h"
#include "syntax/parse.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const IndexedPiece *last_binder;
    /* A derivative by a variable fixes its type wherever it is bound, so one such piece is kept. */
    const IndexedPiece *first_derivative;
} SessionVariable;

struct IndexedPiece {
    const Source *source;
    int position;
    IndexedPieces binders;
    VECTOR(const SessionVariable *) variables;
};

typedef struct {
    NameUsage usage;
    bool declares;
    bool only_assigns; /* so a name that it binds and does not read owes nothing to the past */
} PieceSummary;

static PieceSummary summarise(Context *cx, const Source *source) {
    Stmts statements = parse(cx, source, PARSE_PIECE)->statements;
    PieceSummary summary = {.only_assigns = true};
    note_block(cx, &summary.usage, statements);
    FOR_EACH(stmt, statements) {
        summary.declares |= stmt->kind == STMT_DECLARE;
        summary.only_assigns &= stmt->kind == STMT_ASSIGN && stmt->update == OPERATOR_NONE;
    }
    return summary;
}

static IndexedPiece *link_piece(Context *cx, const PieceIndex *index, const Source *source,
                                const PieceSummary *summary) {
    IndexedPiece *piece = NEW(cx, IndexedPiece);
    *piece = (IndexedPiece){source, .position = index->pieces.count};
    FOR_EACH(use, summary->usage.uses) {
        const SessionVariable *variable = name_get(&index->variables, use->name);
        if (!variable) continue;
        PUSH(cx, piece->variables, variable);
        if (variable->last_binder && (use->is_read || !summary->only_assigns))
            PUSH(cx, piece->binders, variable->last_binder);
    }
    return piece;
}

static void add_piece(Context *cx, PieceIndex *index, const Source *source) {
    Context *scratch = open_scratch(cx);
    Diagnostic *before = cx->last_diagnostic;
    PieceSummary summary = summarise(scratch, source);
    keep_diagnostics_to(cx, before); /* its warnings were given when it was entered */
    FOR_EACH(use, summary.usage.uses)
        if (!name_get(&index->variables, use->name))
            name_put(cx, &index->variables, format(cx, "%s", use->name), NEW(cx, SessionVariable));
    const IndexedPiece *piece = link_piece(cx, index, source, &summary);
    FOR_EACH(use, summary.usage.uses) {
        SessionVariable *variable = name_get(&index->variables, use->name);
        if (use->is_bound) variable->last_binder = piece;
        if (use->is_varied && !variable->first_derivative) variable->first_derivative = piece;
    }
    if (summary.declares) PUSH(cx, index->declaring, piece);
    PUSH(cx, index->pieces, source);
    close_scratch(scratch);
}

void index_pieces(Context *cx, PieceIndex *index, Pieces pieces) {
    size_t bytes = (size_t)index->pieces.count * sizeof(Source *);
    if (index->pieces.count > pieces.count ||
        (bytes && memcmp(index->pieces.items, pieces.items, bytes) != 0))
        *index = (PieceIndex){0};
    while (index->pieces.count < pieces.count)
        add_piece(cx, index, pieces.items[index->pieces.count]);
}

typedef struct {
    IndexedPieces pieces;
    Map held;
} PieceSet;

static void require_piece(Context *cx, PieceSet *set, const IndexedPiece *piece) {
    if (!piece || map_get(&set->held, piece)) return;
    map_put(cx, &set->held, piece, piece);
    PUSH(cx, set->pieces, piece);
}

static int earliest_first(const void *a, const void *b) {
    return (*(const IndexedPiece *const *)a)->position -
           (*(const IndexedPiece *const *)b)->position;
}

Pieces pieces_needed(Context *cx, const PieceIndex *index, const Source *entry) {
    Diagnostic *before = cx->last_diagnostic;
    PieceSummary summary = summarise(cx, entry);
    keep_diagnostics_to(cx, before); /* elaboration gives its warnings */
    PieceSet needed = {0};
    require_piece(cx, &needed, link_piece(cx, index, entry, &summary));
    FOR_EACH(piece, index->declaring) require_piece(cx, &needed, piece);
    FOR_EACH(piece, needed.pieces) {
        FOR_EACH(binder, piece->binders) require_piece(cx, &needed, binder);
        FOR_EACH(variable, piece->variables) require_piece(cx, &needed, variable->first_derivative);
    }
    REQUIRE(cx, needed.pieces.items);
    qsort(needed.pieces.items, (size_t)needed.pieces.count, sizeof(IndexedPiece *), earliest_first);
    Pieces sources = {0};
    FOR_EACH(piece, needed.pieces) PUSH(cx, sources, piece->source);
    return sources;
}
