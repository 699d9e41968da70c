/* A session as a model: its declarations, and its statements as the body of one function. */
#ifndef GRADC_REPL_SAVE_H
#define GRADC_REPL_SAVE_H

#include "repl/repl_session.h"

/* The text for a file at `path`. It holds the loaded files too, and of a name that was declared
 * twice only the last declaration. */
const char *session_as_model(Context *cx, ReplSession session, const char *path);

/* A file as a piece of a session. In one that was saved, the function's statements stand alone
 * again, on the lines where they are in the file. */
const Source *read_piece(Context *cx, const char *path);

/* The files that a saved session will go on reading, by `import` or `load`. */
Strings files_imported(Context *cx, ReplSession session);

/* Fails if the saved file is no sound model. False, with a warning, if it gives a variable another
 * value than the session does. */
bool check_saved(Context *cx, ReplSession session, const char *path);

#endif
