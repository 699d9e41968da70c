/* Splits delimited text into rows and cells, without interpreting them. */
#ifndef GRADC_IO_CSV_ROWS_H
#define GRADC_IO_CSV_ROWS_H

#include "base/vector.h"
#include "io/file.h"

typedef struct {
    const char *cells; /* one after another, each ended by a NUL, unquoted and trimmed */
    int count;         /* up to the last that is not empty */
    int written;       /* with the empty ones after that */
    int line;
    bool is_comment; /* it began with "# " or MATLAB's "%", which is not in its cells */
    bool opens_with_percent, opens_with_quote, ends_with_quote;
} Row;

typedef struct {
    Row *items; /* those that hold something */
    int count;
    Row *empty; /* the others */
    int empty_count;
    int bad_quote_line; /* where a quoted cell that does not end properly begins, or 0 */
} Rows;

/* The `separator` ' ' stands for any run of spaces and tabs. Stops after `most_lines`. */
Rows split_rows(Context *cx, Bytes text, char separator, int most_lines);

const char *next_cell(const char *cell);

#endif
