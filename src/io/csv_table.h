/* Finding the table in a CSV file: its separator, its header and the rows of its body. */
#ifndef GRADC_IO_CSV_TABLE_H
#define GRADC_IO_CSV_TABLE_H

#include "io/csv_rows.h"

typedef struct {
    const char *path;
    const char *missing; /* the number that a gap stands for, or NULL */
    char separator;
    Strings headings; /* none if it has no header */
    int header_line;
    Row *body;
    int row_count;
    int *named_columns; /* for each of the names asked for, its column or -1 */
} Table;

typedef struct {
    Strings names;
    const char *missing;
    int64_t element_count; /* of the tensor that the whole table should fill, or 0 if not known */
} TableQuery;

/* The header is the row that holds most of `names`, whatever their case, and with or without a
 * unit, "Time (s)". Failing that, the body begins at the first row that looks like data. */
Table query_table(Context *cx, const char *path, Bytes bytes, const TableQuery *query);

/* In any case. `words` ends with NULL. */
bool is_one_of(const char *cell, const char *const *words);

/* Whether the cell is empty, or a word for a missing value such as NA. */
bool is_gap(const char *cell);

/* Whether the cell is a number, a damaged one, or a word for a missing one. */
bool looks_like_value(const char *cell);

/* How much of a row is numbers. */
size_t numeral_bytes(const Row *row);

#endif
