/* The text that the REPL has accepted so far, and the evaluating and compiling of its last
 * entry. */
#ifndef GRADC_REPL_REPL_SESSION_H
#define GRADC_REPL_REPL_SESSION_H

#include "driver/callable.h"
#include "driver/pipeline.h"
#include "repl/dependences.h"
#include "syntax/ast.h"

/* It is only text, so a copy that gains a piece leaves the original as it was. */
typedef struct {
    Pieces pieces;
    const ElabOptions *model;
    CallOptions call;
} ReplSession;

ReplSession with_piece(Context *cx, ReplSession session, const Source *piece);

/* The same, for text that nobody typed. */
ReplSession with_text(Context *cx, ReplSession session, const char *text);

/* Gives no warnings, which belong to the elaboration of the piece. */
Stmts parse_again(Context *cx, const Source *piece);

/* Binds the name to a float scalar, unless it is defined. */
ReplSession with_variable(Context *cx, ReplSession session, const char *name);

typedef struct {
    SessionResult answer;
    NamedArrays values; /* the leaves of the expression that ends the last piece */
} Evaluation;

/* Fails if the last piece is wrong, or one of its run-time checks fails. */
Evaluation evaluate_last(Context *cx, ReplSession session);

/* The same, from just the pieces that it needs. `earlier` indexes all before the last. */
Evaluation evaluate_entry(Context *cx, ReplSession session, const PieceIndex *earlier);

SessionResult elaborate_last(Context *cx, ReplSession session, SessionQuery question);

/* The last piece's expression as a function of the variables in it that hold plain numbers, or the
 * export that it names: a program with that one export. */
Program *last_as_function(Context *cx, ReplSession session);

/* That function as portable C. */
Emitted last_as_c(Context *cx, ReplSession session);

/* That function, compiled, with each argument set to its variable's value. */
Callable *compile_last(Context *cx, ReplSession session);

typedef struct {
    Callable *callable; /* from the variable to the expression's value, and its slope */
    int64_t element;    /* of its argument, which is to be varied; the others are set */
} Curve;

/* The last piece's expression along `axis`: a scalar variable, or an element such as "w[1, 0]". */
Curve compile_curve(Context *cx, ReplSession session, const char *axis);

SessionNames defined_names(Context *cx, ReplSession session);

#endif
