/* Lines from standard input: on a terminal with editing, history and completion. */
#ifndef GRADC_CLI_LINE_EDITOR_H
#define GRADC_CLI_LINE_EDITOR_H

#include "base/vector.h"

typedef struct Editor Editor;

/* The words that could stand after the text `before` on a line. */
typedef Strings Completer(Context *cx, void *state, const char *before);

Editor *open_editor(Context *cx, Completer *completer, void *state);

bool is_interactive(const Editor *editor);

typedef enum { LINE_READ, LINE_CANCELLED, LINES_ENDED } LineStatus;

/* The line comes without its ending. Only a terminal shows the prompt. */
LineStatus read_line(Editor *editor, const char *prompt, const char **line);

#endif
