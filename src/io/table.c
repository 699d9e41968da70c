#include "io/table.h"

#include "base/diagnostic.h"
#include "base/text.h"
#include "io/encoding.h"
#include "io/numeral.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

/* The header, and enough data to tell the separator by, must lie within these. */
enum { SAMPLED_LINES = 500 };

/* In order of preference. */
static const char SEPARATORS[] = "\t;,| ";

typedef enum { UNLIKE, ALIKE_BUT_FOR_UNIT, ALIKE, SAME } Likeness;

/* "(s)" or "[m/s]", but not an index, "[0]". */
static bool is_unit(const char *text) {
    const char *close = strpbrk(text, ")]");
    return (*text == '(' || *text == '[') && close && !close[1] &&
           strspn(text + 1, "0123456789") < (size_t)(close - text - 1);
}

static Likeness likeness(const char *heading, const char *name) {
    if (strcmp(heading, name) == 0) return SAME;
    heading += *heading == '#';
    for (; *name; name++, heading++) {
        bool joins_words = (*name == '_' || *name == '.') && (*heading == ' ' || *heading == '-');
        if (!joins_words && tolower((unsigned char)*heading) != tolower((unsigned char)*name))
            return UNLIKE;
    }
    if (!*heading) return ALIKE;
    return is_unit(heading + strspn(heading, " ")) ? ALIKE_BUT_FOR_UNIT : UNLIKE;
}

static bool is_named(const char *heading, Strings names, Likeness least) {
    FOR_EACH(name, names)
        if (likeness(heading, name) >= least) return true;
    return false;
}

static int count_named(const Row *row, Strings names) {
    int count = 0;
    const char *cell = row->cells;
    for (int i = 0; i < row->count; i++, cell = next_cell(cell))
        count += is_named(cell, names, ALIKE_BUT_FOR_UNIT);
    return count;
}

size_t numeral_bytes(const Row *row) {
    size_t bytes = 0;
    const char *cell = row->cells;
    for (int i = 0; i < row->count; i++, cell = next_cell(cell))
        if (is_numeral(cell)) bytes += strlen(cell);
    return bytes;
}

/* How well a separator explains the start of a file. */
typedef struct {
    char separator;
    int header; /* a row, if `named` */
    int named;  /* how many names the header holds */
    size_t numeral_bytes;
} Reading;

static Reading try_separator(Context *cx, Bytes text, char separator, Strings names) {
    Rows rows = split_rows(cx, text, separator, SAMPLED_LINES);
    Reading reading = {.separator = separator};
    bool data_has_begun = false;
    for (int i = 0; i < rows.count; i++) {
        const Row *row = &rows.items[i];
        size_t bytes = numeral_bytes(row);
        int named = count_named(row, names);
        /* Of equals the last before the data wins, since a title may hold a name too. */
        data_has_begun |= bytes > 0;
        if (named > reading.named || (named && named == reading.named && !data_has_begun)) {
            reading.header = i;
            reading.named = named;
            reading.numeral_bytes = 0;
            data_has_begun = false;
        } else if (row->count > 1 || (reading.named && rows.items[reading.header].count == 1)) {
            /* A lone "1,5" is one number only under a lone heading. */
            reading.numeral_bytes += bytes;
        }
    }
    /* Prose cut at its spaces may hold a name, but then no numbers follow. */
    if (separator == ' ' && reading.numeral_bytes == 0) reading.named = 0;
    return reading;
}

static Reading best_reading(Context *cx, Bytes text, Strings names) {
    Reading best = {.separator = ','};
    for (const char *separator = SEPARATORS; *separator; separator++) {
        Reading reading = try_separator(cx, text, *separator, names);
        if (reading.named > best.named ||
            (reading.named == best.named && reading.numeral_bytes > best.numeral_bytes))
            best = reading;
    }
    return best;
}

static bool is_one_of(const char *cell, const char *const *words) {
    for (; *words; words++)
        if (strcasecmp(cell, *words) == 0) return true;
    return false;
}

bool looks_like_value(const char *cell) {
    static const char *const MISSING[] = {"na", "n/a", "null", "none", "-", "?", NULL};
    if (is_one_of(cell, MISSING)) return true;
    bool is_spreadsheet_error = cell[0] == '#' && strpbrk(cell, "!?/");
    return is_spreadsheet_error || isdigit((unsigned char)cell[strspn(cell, "+-.(")]) ||
           is_numeral(cell);
}

/* Whether its cells from `first` on are 0, 1, 2, ..., as pandas heads columns that have no names.
 */
static bool numbers_columns(Context *cx, const Row *row, int first) {
    const char *cell = row->cells;
    for (int i = 0; i < row->count; i++, cell = next_cell(cell))
        if (strcmp(cell, i < first ? "" : format(cx, "%d", i - first)) != 0) return false;
    return true;
}

/* A damaged or missing value must not pass for a heading, or its row would be dropped. */
static int first_data_row(Context *cx, Rows rows) {
    if (numbers_columns(cx, rows.items, 1)) return 1;
    int width = rows.items[rows.count - 1].count;
    for (int i = 0; i < rows.count; i++) {
        const Row *row = &rows.items[i];
        if (row->is_comment) continue;
        if (looks_like_value(row->cells) || (row->count >= width && numeral_bytes(row))) return i;
    }
    return rows.count;
}

static bool holds_units(const Row *row) {
    const char *cell = row->cells;
    for (int i = 0; i < row->count; i++, cell = next_cell(cell))
        if (*cell && (!is_unit(cell) || looks_like_value(cell))) return false;
    return true;
}

static void take_header(Context *cx, Table *table, const Row *header) {
    table->header_line = header->line;
    const char *cell = header->cells;
    for (int i = 0; i < header->count; i++, cell = next_cell(cell)) {
        /* Between spaces, neither the label in "Data: t y" nor the unit in "t (s) y" is a column.
         */
        bool is_label = i == 0 && *cell && cell[strlen(cell) - 1] == ':';
        if (table->separator != ' ' || !(is_label || is_unit(cell)))
            PUSH(cx, table->headings, cell);
    }
}

/* In a table of one column, a blank row may be a missing value. */
static void warn_of_gap(Context *cx, const char *path, Rows rows, int first) {
    for (const Row *row = rows.items + first; row + 1 < rows.items + rows.count; row++) {
        if (row[0].written > 1 || row[1].written > 1) return;
        if (row[1].line == row[0].line + 1) continue;
        warn_at(cx, NOWHERE, "'%s', row %d, column 1: the row is blank, and is left out", path,
                row->line + 1);
        return;
    }
}

/* With no name to find it by, the header is only a guess. */
static void warn_of_doubtful_header(Context *cx, const char *path, Rows rows, int first) {
    const Row *row = rows.items + first;
    if (first == 0 && rows.count > 1 && row->count > 1 && numbers_columns(cx, row, 0))
        warn_at(cx, NOWHERE,
                "'%s', row %d is read as data, though it may only number the columns\n"
                "help: if so, remove it; pandas leaves it out with header=False",
                path, row->line);
    if (first < 2 || row[-2].is_comment || row[-1].is_comment || holds_units(row - 1)) return;
    if (row[-2].count == row[-1].count && row[-2].line + 1 == row[-1].line)
        warn_at(cx, NOWHERE, "'%s', row %d holds no numbers, and is left out like the row above it",
                path, row[-1].line);
}

/* The cell that labels the row as a spreadsheet's sum of the others, or NULL. */
static const char *summary_label(const Row *row) {
    static const char *const LABELS[] = {"total", "total:",  "totals", "grand total", "subtotal",
                                         "sum",   "average", "mean",   NULL};
    const char *cell = row->cells;
    for (int i = 0; i < row->count && !is_numeral(cell); i++, cell = next_cell(cell))
        if (is_one_of(cell, LABELS)) return cell;
    return NULL;
}

/* If the first row has such a label too, it is only a word in a column of text. */
static void refuse_summary(Context *cx, const Table *table) {
    if (table->row_count == 0 || summary_label(table->body)) return;
    for (const Row *row = table->body; row < table->body + table->row_count; row++)
        if (summary_label(row))
            fail_at(cx, NOWHERE,
                    "'%s', row %d: '%s' marks a summary of other rows, not data\n"
                    "help: remove the row, or if it is data, label it otherwise",
                    table->path, row->line, summary_label(row));
}

static void take_body(Context *cx, Table *table, Rows rows, int first) {
    if (first < rows.count && holds_units(&rows.items[first])) first++;
    warn_of_gap(cx, table->path, rows, first);
    table->body = rows.items + first;
    for (int i = first; i < rows.count; i++)
        if (!rows.items[i].is_comment) table->body[table->row_count++] = rows.items[i];
}

static int find_column(Context *cx, const Table *table, const char *name, Strings names) {
    for (Likeness wanted = SAME; wanted > UNLIKE; wanted--) {
        int found = -1;
        FOR_EACH(heading, table->headings) {
            if (likeness(heading, name) != wanted) continue;
            if (wanted != SAME && is_named(heading, names, SAME)) continue;
            if (found >= 0)
                fail_at(cx, NOWHERE, "'%s', row %d: columns %d and %d both name '%s'", table->path,
                        table->header_line, found + 1, heading_at + 1, name);
            found = heading_at;
        }
        if (found >= 0) return found;
    }
    return -1;
}

Table find_table(Context *cx, const char *path, Bytes bytes, Strings names) {
    Bytes text = decode_text(cx, path, bytes);
    Reading reading = best_reading(cx, text, names);
    Rows rows = split_rows(cx, text, reading.separator, INT_MAX);
    if (rows.bad_quote_line)
        fail_at(cx, NOWHERE, "'%s', row %d: a quote is not closed", path, rows.bad_quote_line);
    if (rows.count == 0) fail_at(cx, NOWHERE, "'%s' is empty", path);

    Table table = {.path = path, .separator = reading.separator};
    int first = reading.named ? reading.header + 1 : first_data_row(cx, rows);
    if (first > 0) take_header(cx, &table, &rows.items[first - 1]);
    if (!reading.named) warn_of_doubtful_header(cx, path, rows, first);
    take_body(cx, &table, rows, first);
    refuse_summary(cx, &table);
    table.named_columns = NEW_ARRAY(cx, int, names.count);
    FOR_EACH(name, names) table.named_columns[name_at] = find_column(cx, &table, name, names);
    return table;
}
