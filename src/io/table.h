/* Finding the table in a CSV file: its separator, its header and the rows of its body. */
#ifndef GRADC_IO_TABLE_H
#define GRADC_IO_TABLE_H

#include "io/rows.h"

typedef struct {
    const char *path;
    char separator;
    Strings headings; /* none if it has no header */
    int header_line;
    Row *body;
    int row_count;
    int *named_columns; /* for each of the names asked for, its column or -1 */
} Table;

/* The header is the row that holds most of `names`, whatever their case, and with or without a
 * unit, "Time (s)". Failing that, the body begins at the first row that looks like data. */
Table find_table(Context *cx, const char *path, Bytes bytes, Strings names);

/* Whether the cell is a number, a damaged one, or a word for a missing one. */
bool looks_like_value(const char *cell);

/* How much of a row is numbers. */
size_t numeral_bytes(const Row *row);

#endif
