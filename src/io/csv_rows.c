#include "io/csv_rows.h"

#include "io/formats.h"

#include <csv.h>
#include <string.h>

/* The callbacks write to memory that is sized beforehand, so nothing unwinds through libcsv. */
typedef struct {
    struct csv_parser parser;
    bool merges_separators;
    char *end; /* of the cells so far */
    Rows rows;
    Row row;
    bool row_is_open, is_past_comments;
} RowSplitter;

static size_t space_length(const char *text, size_t length) {
    if (length >= 1 && (*text == ' ' || *text == '\t')) return 1;
    return length >= 2 && memcmp(text, "\u00A0", 2) == 0 ? 2 : 0;
}

static Bytes trimmed(Bytes text) {
    for (size_t space; (space = space_length(text.data, text.length));)
        text = (Bytes){text.data + space, text.length - space};
    for (size_t width = 1; width <= 2 && width <= text.length;) {
        bool is_space = space_length(text.data + text.length - width, width) == width;
        if (is_space) text.length -= width;
        width = is_space ? 1 : width + 1;
    }
    return text;
}

static void take_cell(void *chars, size_t length, void *state) {
    RowSplitter *splitter = state;
    Bytes cell = trimmed((Bytes){chars, length});
    if (cell.length == 0 && splitter->merges_separators) return;
    splitter->row.written++;
    if (cell.length) {
        memcpy(splitter->end, cell.data, cell.length);
        splitter->row.count = splitter->row.written;
    }
    splitter->end += cell.length + 1;
}

static void take_row(int terminator, void *state) {
    (void)terminator;
    RowSplitter *splitter = state;
    Rows *rows = &splitter->rows;
    if (splitter->row.count) {
        rows->items[rows->count++] = splitter->row;
        splitter->is_past_comments |= !splitter->row.is_comment;
    } else if (!splitter->row.is_comment) {
        rows->empty[rows->empty_count++] = splitter->row;
    }
    splitter->row_is_open = false;
}

static bool feed(RowSplitter *splitter, Bytes text) {
    return csv_parse(&splitter->parser, text.data, text.length, take_cell, take_row, splitter) ==
           text.length;
}

/* Among rows of cells, "% of total" is a label. */
static size_t comment_mark_length(RowSplitter *splitter, Bytes line) {
    if (starts_with(line, "# ")) return 2;
    if (!starts_with(line, "%")) return 0;
    char separator = (char)csv_get_delim(&splitter->parser);
    if (splitter->merges_separators || !memchr(line.data, separator, line.length)) return 1;
    for (size_t i = 0; i + 1 < line.length; i++)
        if (line.data[i] == separator && strchr("+-.0123456789", line.data[i + 1])) return 0;
    return !splitter->is_past_comments;
}

/* A stray quote, as in 5" pipe, is harmless within a line. One that runs on could swallow rows, so
 * the rest of such a row must be strictly right. */
static bool split_line(RowSplitter *splitter, Bytes line, int number) {
    csv_set_opts(&splitter->parser, CSV_REPALL_NL | (splitter->row_is_open ? CSV_STRICT : 0));
    if (!splitter->row_is_open) {
        /* The fence around a table that was copied from Markdown. */
        if (starts_with(line, "```")) return true;
        size_t mark = comment_mark_length(splitter, line);
        line = (Bytes){line.data + mark, line.length - mark};
        splitter->row = (Row){.cells = splitter->end,
                              .line = number,
                              .is_comment = mark > 0,
                              .opens_with_percent = mark == 1,
                              .opens_with_quote = starts_with(line, "\""),
                              .ends_with_quote = line.length && line.data[line.length - 1] == '"'};
        splitter->row_is_open = true;
    }
    while (splitter->merges_separators && line.length) {
        const char *tab = memchr(line.data, '\t', line.length);
        if (!tab) break;
        size_t before = (size_t)(tab - line.data);
        if (!feed(splitter, (Bytes){line.data, before}) || !feed(splitter, (Bytes){" ", 1}))
            return false;
        line = (Bytes){tab + 1, line.length - before - 1};
    }
    return feed(splitter, line) && feed(splitter, (Bytes){"\n", 1});
}

/* Takes a line off the front of `text`. */
static Bytes take_line(Bytes *text) {
    const char *data = text->data;
    size_t length = 0;
    while (length < text->length && data[length] != '\n' && data[length] != '\r') length++;
    size_t taken = length + (length < text->length);
    if (taken < text->length && data[length] == '\r' && data[taken] == '\n') taken++;
    *text = (Bytes){data + taken, text->length - taken};
    return (Bytes){data, length};
}

static bool may_be_empty(Bytes line) {
    for (size_t i = 0; i < line.length; i++)
        if (line.data[i] >= '0' && line.data[i] <= '9') return false;
    return true;
}

Rows split_rows(Context *cx, Bytes text, char separator, int most_lines) {
    int lines = 0, empty_lines = 0;
    Bytes rest = text;
    for (; rest.length && lines < most_lines; lines++)
        empty_lines += may_be_empty(take_line(&rest));

    RowSplitter splitter = {.merges_separators = separator == ' '};
    splitter.end = allocate(cx, text.length - rest.length + 1, 1);
    splitter.rows.items = NEW_ARRAY(cx, Row, lines);
    splitter.rows.empty = NEW_ARRAY(cx, Row, empty_lines);
    csv_init(&splitter.parser, 0);
    csv_set_delim(&splitter.parser, (unsigned char)separator);
    csv_set_blk_size(&splitter.parser, 1 << 16);
    for (int line = 1; line <= lines; line++)
        if (!split_line(&splitter, take_line(&text), line)) break;
    if (splitter.row_is_open) splitter.rows.bad_quote_line = splitter.row.line;
    csv_free(&splitter.parser);
    return splitter.rows;
}

const char *next_cell(const char *cell) {
    return cell + strlen(cell) + 1;
}
