/* The text that the REPL has accepted so far, and the evaluating and compiling of its last
 * entry. */
#ifndef GRADC_REPL_REPL_SESSION_H
#define GRADC_REPL_REPL_SESSION_H

#include "driver/callable.h"
#include "driver/pipeline.h"
#include "elab/session.h"

/* It is only text, so a copy that gains a piece leaves the original as it was. */
typedef struct {
    Pieces pieces;
    const ElabOptions *model;
    CallOptions call;
} Dialogue;

Dialogue with_piece(Context *cx, Dialogue dialogue, const Source *piece);

/* The same, for text that nobody typed. */
Dialogue with_text(Context *cx, Dialogue dialogue, const char *text);

/* Binds the name to a float scalar, unless it is defined. */
Dialogue with_variable(Context *cx, Dialogue dialogue, const char *name);

typedef struct {
    Answer answer;
    NamedArrays values; /* the leaves of the expression that ends the last piece */
} Evaluation;

/* Fails if the last piece is wrong, or one of its run-time checks fails. */
Evaluation evaluate_last(Context *cx, Dialogue dialogue);

Answer elaborate_last(Context *cx, Dialogue dialogue, Question question);

/* The last piece's expression as a function of the variables in it that hold plain numbers, or the
 * export that it names: a program with that one export. */
Program *last_as_function(Context *cx, Dialogue dialogue);

/* That function as portable C. */
Emitted last_as_c(Context *cx, Dialogue dialogue);

/* That function, compiled, with each argument set to its variable's value. */
Callable *compile_last(Context *cx, Dialogue dialogue);

/* From the scalar `variable` to the value of the last piece's expression, and its slope. */
Callable *compile_curve(Context *cx, Dialogue dialogue, const char *variable);

SessionNames defined_names(Context *cx, Dialogue dialogue);

#endif
