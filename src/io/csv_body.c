#include "io/csv_body.h"

#include "base/diagnostic.h"
#include "io/encoding.h"
#include "io/numeral.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

static const char *const SUMS[] = {"total", "total:",  "totals", "grand total", "subtotal",
                                   "sum",   "average", "mean",   NULL};

/* These may also be names, or the start of one. */
static const char *const STATISTICS[] = {"total",
                                         "totals",
                                         "subtotal",
                                         "sum",
                                         "average",
                                         "avg",
                                         "mean",
                                         "median",
                                         "max",
                                         "maximum",
                                         "min",
                                         "minimum",
                                         "std",
                                         "stdev",
                                         "stddev",
                                         "sd",
                                         "standard deviation",
                                         "var",
                                         "variance",
                                         "count",
                                         "all",
                                         "overall",
                                         "summary",
                                         NULL};

static bool is_sum(const char *cell) {
    return is_one_of(cell, SUMS);
}

static bool is_statistic(const char *cell) {
    for (const char *const *word = STATISTICS; *word; word++)
        if (strncasecmp(cell, *word, strlen(*word)) == 0 &&
            !isalnum((unsigned char)cell[strlen(*word)]))
            return true;
    return false;
}

/* The cell, before any number, that labels the row so; or NULL. */
static const char *label_of(const Row *row, bool (*is_label)(const char *cell)) {
    const char *cell = row->cells;
    for (int i = 0; i < row->count && !is_numeral(cell); i++, cell = next_cell(cell))
        if (is_label(cell)) return cell;
    return NULL;
}

/* If the first row has such a label too, it is only a word in a column of text. */
static const Row *labelled_row(const Table *table, bool (*is_label)(const char *cell)) {
    if (table->row_count == 0 || label_of(table->body, is_label)) return NULL;
    for (const Row *row = table->body; row < table->body + table->row_count; row++)
        if (label_of(row, is_label)) return row;
    return NULL;
}

static void check_summaries(Context *cx, const Table *table) {
    const Row *row = labelled_row(table, is_sum);
    if (row)
        fail_at(cx, NOWHERE,
                "'%s', row %d: '%s' marks a summary of other rows, not data\n"
                "help: remove the row, or if it is data, label it otherwise",
                table->path, row->line, label_of(row, is_sum));
    row = labelled_row(table, is_statistic);
    if (row)
        warn_at(cx, NOWHERE,
                "'%s', row %d is read as data, though '%s' may mark a summary of other rows\n"
                "help: if so, remove the row",
                table->path, row->line, printable(cx, label_of(row, is_statistic)));
}

/* Between spaces, any remark with a number in it might look like a row. */
static void warn_of_comment(Context *cx, const Table *table, Rows rows, int first) {
    if (table->separator == ' ' || table->row_count == 0) return;
    /* With no header, the first row of data may have passed for one. */
    int start = first > 0 && numeral_bytes(&rows.items[first - 1]) ? first - 1 : first;
    for (const Row *row = rows.items + start; row < rows.items + rows.count; row++) {
        if (!row->is_comment || row->written < 2 || row->written < table->body->count ||
            !numeral_bytes(row))
            continue;
        warn_at(cx, NOWHERE,
                "'%s', row %d has the cells of a row of data, but is left out as a comment\n"
                "help: if it is data, put quotes around its first cell",
                table->path, row->line);
        return;
    }
}

/* A blank line holds an empty cell only in a table of one column. */
static bool is_row_of_gaps(const Row *row, bool is_one_column, int first_line, int last_line) {
    return row->written > 0 || (is_one_column && row->line > first_line && row->line < last_line);
}

static void warn_of_empty_row(Context *cx, const Table *table, const Row *row, bool is_last) {
    const char *place = row->written > 1 ? ": the row is empty" : ", column 1: the row is blank";
    if (table->missing && !is_last)
        warn_at(cx, NOWHERE, "'%s', row %d%s, and is read as %s", table->path, row->line, place,
                table->missing);
    else
        warn_at(cx, NOWHERE, "'%s', row %d%s, and is left out%s", table->path, row->line, place,
                is_last ? ", as no data follows"
                        : "\nhelp: if it is a gap in the data, add --missing nan");
}

void take_body(Context *cx, Table *table, Rows rows, int first) {
    table->body = rows.items + first;
    if (first == rows.count) return;
    bool is_one_column = true;
    for (int i = first; i < rows.count; i++)
        is_one_column &= rows.items[i].is_comment || rows.items[i].written == 1;
    int first_line = rows.items[first].line, last_line = rows.items[rows.count - 1].line;
    int header_line = first ? rows.items[first - 1].line : 0;

    table->body = NEW_ARRAY(cx, Row, rows.count - first + rows.empty_count);
    const Row *empty = rows.empty, *empty_end = rows.empty + rows.empty_count;
    bool has_warned = false;
    for (int i = first; i <= rows.count; i++) {
        bool is_last = i == rows.count;
        for (; empty < empty_end && (is_last || empty->line < rows.items[i].line); empty++) {
            if (empty->line < header_line ||
                !is_row_of_gaps(empty, is_one_column, first_line, last_line))
                continue;
            if (!has_warned || is_last) warn_of_empty_row(cx, table, empty, is_last);
            has_warned = true;
            if (is_last) break;
            if (table->missing)
                table->body[table->row_count++] =
                    (Row){.cells = "", .written = INT_MAX, .line = empty->line};
        }
        if (!is_last && !rows.items[i].is_comment) table->body[table->row_count++] = rows.items[i];
    }
    warn_of_comment(cx, table, rows, first);
    check_summaries(cx, table);
}
