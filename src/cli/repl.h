/* The state of the REPL, and its commands: the lines that begin with a colon. */
#ifndef GRADC_CLI_REPL_H
#define GRADC_CLI_REPL_H

#include "cli/subprocess.h"
#include "repl/ans.h"

typedef struct {
    ReplSession session;
    const char *input_name;      /* the path of every piece that was typed */
    const char *last_expression; /* for a command that is given none; may be NULL */
    const char *unloaded_path;   /* whose :load failed, for :reload to try again */
    LastAnswer ans;
    bool has_quit;
} Repl;

typedef struct {
    Repl *repl;
    const char *operand; /* trimmed, and perhaps empty */
} ReplRequest;

typedef struct {
    const char *name, *operand, *help;
    /* One of the two: `inspect` runs in isolation on a ReplRequest, and `change` in the REPL
     * itself. */
    Work *inspect;
    Outcome (*change)(Context *cx, const ReplRequest *request);
} ReplCommand;

/* Ends with a zeroed one. */
extern const ReplCommand repl_commands[];

/* `line` follows the colon. */
Outcome run_repl_command(Context *cx, Repl *repl, const char *line);

/* "x: f64[2]", "fn f(x)" */
const char *definition_text(Context *cx, const SessionName *name);

/* :help */
Outcome print_repl_help(Context *cx, const void *subject);

/* A Completer, whose state is the Repl. */
Strings complete_in_repl(Context *cx, void *state, const char *before);

/* Expands a leading "~/", as a shell would have. */
const char *with_home(Context *cx, const char *path);

#endif
