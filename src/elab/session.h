/* Elaboration for the REPL. A session is the list of the pieces of text that were accepted: each
 * typed entry or loaded file is one piece. Every call elaborates all of them afresh, in any
 * context, so a piece that fails leaves no trace. Only the last piece gives warnings. */
#ifndef GRADC_ELAB_SESSION_H
#define GRADC_ELAB_SESSION_H

#include "elab/elab.h"

typedef VECTOR(const Source *) Pieces;

/* Whether more lines could complete the text: a bracket is open, or it ends in an operator. */
bool is_incomplete(Context *cx, const Source *piece);

typedef struct {
    /* One export, "result", with no arguments. Its results are those of the expression that ends
     * the last piece, or none. Run it even then if `has_checks`, and drop the piece if it fails. */
    Program *program;
    bool has_checks;
    /* The last piece binds or declares something, so it belongs in the session from now on. */
    bool defines;
    /* Of the expression, as "f64[3]", "(f64, i32)" or "Net"; NULL if there is none. */
    const char *type;
    /* Instead of results, for a value that is no tensor: a string, None, a function, a range. */
    const char *text;
} SessionResult;

/* `inputs` names variables whose current bindings become the export's arguments, in that order. So
 * the pieces "x = 1.0", "y = x^2" and "y, grad(y, x)" with the input "x" give the function that
 * plots y and its slope. */
typedef struct {
    Strings inputs;
    /* As well, every float variable that was last bound to a value made of literals alone. */
    bool literals_are_inputs;
} SessionQuery;

SessionResult elaborate_session(Context *cx, Pieces pieces, const ElabOptions *options,
                                SessionQuery question);

typedef struct {
    const char *name;
    const char *kind;        /* "variable", "const", "fn" or "struct" */
    const char *description; /* a variable's or const's type, or a declaration's signature */
    const char *comment;     /* or NULL */
} SessionName;

typedef VECTOR(SessionName) SessionNames;

/* What the pieces have defined, without the library. */
SessionNames session_names(Context *cx, Pieces pieces, const ElabOptions *options);

#endif
