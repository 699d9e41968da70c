/* `ans`, the last expression that was shown. It joins the session only when an entry names it, so
 * that an expression which is never used again costs later lines nothing. */
#ifndef GRADC_REPL_ANS_H
#define GRADC_REPL_ANS_H

#include "repl/repl_session.h"

/* A zeroed one has seen no expression. */
typedef struct {
    Span expression; /* if "ans = ..." has yet to join the session */
    int position;    /* among the pieces, where it belongs */
    bool is_taken;   /* by a variable of the user's own */
} LastAnswer;

/* After `entry` went well, and has joined the session if it defines anything. */
void note_entry(Context *cx, LastAnswer *last, ReplSession session, const Source *entry);

/* The session in which `text` is to be read. */
ReplSession with_ans(Context *cx, LastAnswer *last, ReplSession session, const char *text);

#endif
