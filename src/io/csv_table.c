#include "io/csv_table.h"

#include "base/diagnostic.h"
#include "base/text.h"
#include "io/csv_body.h"
#include "io/encoding.h"
#include "io/numeral.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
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
} SeparatorScore;

static SeparatorScore try_separator(Context *cx, Bytes text, char separator, Strings names) {
    Rows rows = split_rows(cx, text, separator, SAMPLED_LINES);
    SeparatorScore reading = {.separator = separator};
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

static SeparatorScore best_reading(Context *cx, Bytes text, Strings names) {
    SeparatorScore best = {.separator = ','};
    for (const char *separator = SEPARATORS; *separator; separator++) {
        SeparatorScore reading = try_separator(cx, text, *separator, names);
        if (reading.named > best.named ||
            (reading.named == best.named && reading.numeral_bytes > best.numeral_bytes))
            best = reading;
    }
    return best;
}

bool is_one_of(const char *cell, const char *const *words) {
    for (; *words; words++)
        if (strcasecmp(cell, *words) == 0) return true;
    return false;
}

bool is_gap(const char *cell) {
    static const char *const WORDS[] = {"",     "na",   "n/a", "#n/a", "<na>",
                                        "null", "none", "-",   "?",    NULL};
    return is_one_of(cell, WORDS);
}

bool looks_like_value(const char *cell) {
    if (*cell && is_gap(cell)) return true;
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

static bool holds_numbers_and_gaps(const Row *row) {
    const char *cell = row->cells;
    for (int i = 0; i < row->count; i++, cell = next_cell(cell))
        if (!is_gap(cell) && !is_numeral(cell)) return false;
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
        bool precedes_data = i + 1 == rows.count || numeral_bytes(row + 1);
        if (row->written >= width && precedes_data && holds_numbers_and_gaps(row)) return i;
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

/* pandas writes every float with a point or an exponent, and its headings with neither. */
static bool has_only_floats(Rows rows, int first) {
    for (const Row *row = rows.items + first; row < rows.items + rows.count; row++) {
        const char *cell = row->cells;
        for (int i = 0; i < row->count; i++, cell = next_cell(cell))
            if (*cell && !strpbrk(cell, ".,ein")) return false;
    }
    return true;
}

/* Whether a first row 0, 1, 2, ... is pandas' header. "0" and "0,1" also begin much real data. */
static bool has_numbered_header(Context *cx, const char *path, Rows rows, int64_t element_count) {
    const Row *row = rows.items;
    if (rows.count < 2 || !numbers_columns(cx, row, 0)) return false;
    if (element_count == (int64_t)rows.count * row->count) return false;
    if (element_count == (int64_t)(rows.count - 1) * row->count) return true;
    bool stands_out = has_only_floats(rows, 1), is_header = stands_out && row->count > 2;
    if (is_header)
        warn_at(cx, NOWHERE,
                "'%s', row %d only numbers the columns, as pandas does, and is left out\n"
                "help: if it is data, write 0.0 for its 0",
                path, row->line);
    else if (stands_out || row->count > 1)
        warn_at(
            cx, NOWHERE,
            "'%s', row %d is read as data, though it may only number the columns\n"
            "help: if so, remove it, as pandas does with header=False; if not, write 0.0 for its 0",
            path, row->line);
    return is_header;
}

/* With no name to find it by, the header is only a guess. */
static void warn_of_doubtful_header(Context *cx, const char *path, Rows rows, int first) {
    const Row *row = rows.items + first;
    if (first < 2 || row[-2].is_comment || row[-1].is_comment || holds_units(row - 1)) return;
    if (row[-2].count == row[-1].count && row[-2].line + 1 == row[-1].line)
        warn_at(cx, NOWHERE, "'%s', row %d holds no numbers, and is left out like the row above it",
                path, row[-1].line);
}

/* R's write.table gives its row names no heading. A row that is too long for another reason must
 * not pass for that, or its cells would move to the wrong columns. */
static bool has_row_names(Context *cx, const Table *table, const Row *header, bool is_named) {
    bool are_quoted = header->opens_with_quote;
    bool are_counted = header->opens_with_quote || (is_named && table->separator != ',');
    /* Or what passed for a comment's mark heads a column of percentages. */
    bool is_percent = header->opens_with_percent && is_named && table->separator == ' ';
    for (int i = 0; i < table->row_count; i++) {
        const Row *row = &table->body[i];
        if (row->count != table->headings.count + 1) return false;
        are_quoted &= row->opens_with_quote && !row->ends_with_quote;
        char *end;
        are_counted &= strtol(row->cells, &end, 10) == i + 1 && !*end &&
                       row->opens_with_quote == header->opens_with_quote;
    }
    if (table->row_count == 0 || !(are_quoted || are_counted || is_percent)) return false;
    if (!header->opens_with_quote)
        warn_at(cx, NOWHERE,
                "'%s', row %d has a heading too few, so column 1 is taken to have none",
                table->path, header->line);
    return true;
}

static void align_headings(Context *cx, Table *table, const Row *header, bool is_named) {
    Strings *headings = &table->headings;
    if (has_row_names(cx, table, header, is_named)) {
        Strings shifted = {0};
        PUSH(cx, shifted, "");
        FOR_EACH(heading, *headings) PUSH(cx, shifted, heading);
        *headings = shifted;
    } else if (header->is_comment && !*header->cells && table->row_count &&
               headings->count == table->body->written + 1) {
        /* A separator followed the comment's mark. */
        *headings = (Strings){headings->items + 1, headings->count - 1, headings->count - 1};
    }
}

static int find_column(Context *cx, const Table *table, const char *name, Strings names) {
    for (Likeness wanted = SAME; wanted > UNLIKE; wanted--) {
        int found = -1;
        FOR_EACH_INDEXED(heading_index, heading, table->headings) {
            if (likeness(heading, name) != wanted) continue;
            if (wanted != SAME && is_named(heading, names, SAME)) continue;
            if (found >= 0)
                fail_at(cx, NOWHERE, "'%s', row %d: columns %d and %d both name '%s'", table->path,
                        table->header_line, found + 1, heading_index + 1, name);
            found = heading_index;
        }
        if (found >= 0) return found;
    }
    return -1;
}

Table query_table(Context *cx, const char *path, Bytes bytes, const TableQuery *query) {
    Strings names = query->names;
    Bytes text = decode_text(cx, path, bytes);
    SeparatorScore reading = best_reading(cx, text, names);
    Rows rows = split_rows(cx, text, reading.separator, INT_MAX);
    if (rows.bad_quote_line)
        fail_at(cx, NOWHERE, "'%s', row %d: a quote is not closed", path, rows.bad_quote_line);
    if (rows.count == 0) fail_at(cx, NOWHERE, "'%s' is empty", path);

    Table table = {.path = path, .missing = query->missing, .separator = reading.separator};
    int first = reading.named ? reading.header + 1 : first_data_row(cx, rows);
    if (first == 0 && has_numbered_header(cx, path, rows, query->element_count)) first = 1;
    const Row *header = first > 0 ? &rows.items[first - 1] : NULL;
    if (header) take_header(cx, &table, header);
    if (!reading.named) warn_of_doubtful_header(cx, path, rows, first);
    if (first < rows.count && holds_units(&rows.items[first])) first++;
    take_body(cx, &table, rows, first);
    if (header) align_headings(cx, &table, header, reading.named > 0);
    table.named_columns = NEW_ARRAY(cx, int, names.count);
    FOR_EACH_INDEXED(name_index, name, names)
        table.named_columns[name_index] = find_column(cx, &table, name, names);
    return table;
}
