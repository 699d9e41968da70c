/* Source files, and places in them. */
#ifndef GRADC_BASE_SOURCE_H
#define GRADC_BASE_SOURCE_H

#include "base/context.h"

typedef struct {
    const char *path;
    const char *text;
    uint32_t length;
    const uint32_t *line_starts;
    int line_count;
    int lines_before; /* for a piece of a longer text, as the REPL reads it */
} Source;

/* A range of bytes. A zeroed one is nowhere. */
typedef struct {
    const Source *source;
    uint32_t begin, end;
} Span;

#define NOWHERE ((Span){0})

/* Keeps `path` and `text` without copying them. Lines end in LF, CRLF or CR. */
const Source *new_source(Context *cx, const char *path, const char *text, size_t length);

/* Both count from 1; columns count characters, not bytes. */
int span_line(Span at);
int span_column(Span at);

/* The whole line on which `at` begins, without its ending. */
Span span_whole_line(Span at);

#endif
