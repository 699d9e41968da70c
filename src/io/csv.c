#include "io/csv.h"

#include "base/diagnostic.h"
#include "base/text.h"
#include "io/encoding.h"
#include "io/numeral.h"

#include <math.h>
#include <string.h>

typedef struct {
    bool holds_numbers;
    bool holds_text; /* before its first number */
    bool is_read;
    DecimalMark mark;
} Column;

typedef struct {
    Context *cx;
    const Table *table;
    Column *columns;
    int width;
    bool warned_of_mark, warned_of_non_finite;
} CsvReader;

/* Where a column goes: to every `stride`th element of `array`, from `first` on. */
typedef struct {
    int column;
    Array array;
    int first, stride;
} Destination;

typedef struct {
    const Row *row;
    int column;
    const char *text;
} CsvCell;

static const char *describe(const CsvReader *reader, CsvCell cell) {
    const Table *table = reader->table;
    Context *cx = reader->cx;
    const char *place =
        format(cx, "'%s', row %d, column %d", table->path, cell.row->line, cell.column + 1);
    if (cell.column < table->headings.count && *table->headings.items[cell.column])
        place = format(cx, "%s ('%s')", place, printable(cx, table->headings.items[cell.column]));
    if (!*cell.text) return format(cx, "%s: the cell", place);
    return format(cx, "%s: '%s'", place, printable(cx, cell.text));
}

/* Finds which columns hold numbers, and the decimal mark of each. */
static CsvReader scan_columns(Context *cx, const Table *table) {
    if (table->row_count == 0) fail_at(cx, NOWHERE, "'%s' has no rows of numbers", table->path);
    CsvReader reader = {.cx = cx, .table = table, .width = table->headings.count};
    for (int i = 0; i < table->row_count; i++)
        if (table->body[i].count > reader.width) reader.width = table->body[i].count;
    reader.columns = NEW_ARRAY(cx, Column, reader.width);
    for (int i = 0; i < table->row_count; i++) {
        const char *cell = table->body[i].cells;
        for (int j = 0; j < table->body[i].count; j++, cell = next_cell(cell)) {
            Column *column = &reader.columns[j];
            if (!column->holds_numbers) column->holds_numbers = is_numeral(cell);
            if (!column->holds_numbers && !column->holds_text) column->holds_text = !is_gap(cell);
            if (!column->mark) column->mark = evident_mark(cell);
        }
    }
    return reader;
}

/* A column such as "1,234", "12" takes the mark of the others, if they agree. */
static void share_marks(CsvReader *reader) {
    DecimalMark shared = DECIMAL_UNKNOWN;
    for (int j = 0; j < reader->width; j++) {
        const Column *column = &reader->columns[j];
        if (!column->mark || !column->is_read) continue;
        if (shared && shared != column->mark) return;
        shared = column->mark;
    }
    for (int j = 0; j < reader->width; j++)
        if (!reader->columns[j].mark) reader->columns[j].mark = shared;
}

/* For a column whose marks could all be decimal or all group thousands. */
static DecimalMark assumed_mark(CsvReader *reader, CsvCell cell) {
    bool has_comma = strchr(cell.text, ',');
    if (!is_numeral(cell.text) || (!has_comma && !strchr(cell.text, '.'))) return DECIMAL_POINT;
    if (reader->table->separator == ';') {
        if (!reader->warned_of_mark)
            warn_at(reader->cx, NOWHERE, "%s is read as a fraction, not as thousands",
                    describe(reader, cell));
        reader->warned_of_mark = true;
        return has_comma ? DECIMAL_COMMA : DECIMAL_POINT;
    }
    if (has_comma)
        fail_at(reader->cx, NOWHERE,
                "%s is ambiguous: the comma may be a decimal mark or group thousands\n"
                "help: save the file without thousands separators, and with decimal points",
                describe(reader, cell));
    return DECIMAL_POINT;
}

static _Noreturn void refuse_cell(const CsvReader *reader, CsvCell cell) {
    const char *fault = "is not a number";
    bool may_be_unit = cell.row == reader->table->body && reader->table->headings.count > 1 &&
                       !numeral_bytes(cell.row) && (!is_gap(cell.text) || *cell.text == '-');
    if (may_be_unit)
        fault = "is not a number\nhelp: if this row gives units, remove it or write them as (s)";
    else if (is_gap(cell.text))
        fault = *cell.text ? "is not a number\n" MISSING_HELP : "is empty\n" MISSING_HELP;
    else if (is_numeral(cell.text))
        fault = "has another decimal mark than the rest of its column";
    fail_at(reader->cx, NOWHERE, "%s %s", describe(reader, cell), fault);
}

static Scalar fill_gap(const CsvReader *reader, CsvCell cell, DType dtype) {
    const char *missing = reader->table->missing;
    Numeral numeral;
    Scalar value;
    if (!read_numeral(missing, DECIMAL_POINT, &numeral) || !numeral_value(&numeral, dtype, &value))
        fail_at(reader->cx, NOWHERE, "%s is a gap, and --missing %s does not fit %s",
                describe(reader, cell), missing, range_text(reader->cx, dtype));
    return value;
}

static Scalar read_cell(CsvReader *reader, CsvCell cell, DType dtype) {
    if (reader->table->missing && is_gap(cell.text)) return fill_gap(reader, cell, dtype);
    DecimalMark mark = reader->columns[cell.column].mark;
    Numeral numeral;
    if (!read_numeral(cell.text, mark ? mark : assumed_mark(reader, cell), &numeral))
        refuse_cell(reader, cell);
    Scalar value;
    if (!numeral_value(&numeral, dtype, &value))
        fail_at(reader->cx, NOWHERE, "%s does not fit %s", describe(reader, cell),
                range_text(reader->cx, dtype));
    if (is_float(dtype) && !isfinite(value.real) && !reader->warned_of_non_finite) {
        warn_at(reader->cx, NOWHERE, "%s is not a finite number", describe(reader, cell));
        reader->warned_of_non_finite = true;
    }
    return value;
}

/* A cell too many or too few may have moved the others out of their columns. */
static void check_width(const CsvReader *reader, const Row *row, const char **cells, int least,
                        int most) {
    if (row->written < least)
        fail_at(reader->cx, NOWHERE, "%s is missing: the row is shorter than the others",
                describe(reader, (CsvCell){row, row->written, ""}));
    if (row->count > most)
        fail_at(reader->cx, NOWHERE, "%s lies beyond the %d column%s of the header%s",
                describe(reader, (CsvCell){row, row->count - 1, cells[row->count - 1]}), most,
                most == 1 ? "" : "s",
                reader->table->separator == ','
                    ? "\nhelp: a cell with a comma in it needs quotes around it"
                    : "");
}

static void read_body(CsvReader *reader, const Destination *destinations, int count,
                      int most_cells) {
    for (int k = 0; k < count; k++) reader->columns[destinations[k].column].is_read = true;
    share_marks(reader);
    int least_cells = reader->width < most_cells ? reader->width : most_cells;
    while (least_cells && !reader->columns[least_cells - 1].holds_numbers) least_cells--;

    const char **cells = NEW_ARRAY(reader->cx, const char *, reader->width);
    for (int i = 0; i < reader->table->row_count; i++) {
        const Row *row = &reader->table->body[i];
        for (int j = 0; j < row->count; j++) cells[j] = j ? next_cell(cells[j - 1]) : row->cells;
        check_width(reader, row, cells, least_cells, most_cells);
        for (const Destination *to = destinations; to < destinations + count; to++) {
            CsvCell cell = {row, to->column, to->column < row->count ? cells[to->column] : ""};
            DType dtype = to->array.type.dtype;
            write_element(to->array.data, dtype, to->first + (int64_t)i * to->stride,
                          read_cell(reader, cell, dtype));
        }
    }
}

/* Spaces cannot mark an empty cell, nor tell a heading of two words from two headings. */
static void check_alignment(Context *cx, const Table *table) {
    for (const Row *row = table->body; row < table->body + table->row_count; row++)
        if (row->count && row->count != table->headings.count)
            fail_at(cx, NOWHERE,
                    "'%s', row %d: there are %d cells, but %d headings in row %d\n"
                    "help: separate the columns with commas or tabs, not with spaces",
                    table->path, row->line, row->count, table->headings.count, table->header_line);
}

void read_columns(Context *cx, const Table *table, TableColumn *columns, int count) {
    CsvReader reader = scan_columns(cx, table);
    if (table->separator == ' ') check_alignment(cx, table);
    Destination *destinations = NEW_ARRAY(cx, Destination, count);
    int64_t rows = table->row_count;
    for (int k = 0; k < count; k++) {
        columns[k].values = new_array(cx, tensor_type(cx, columns[k].dtype, 1, &rows));
        destinations[k] = (Destination){columns[k].position, columns[k].values, 0, 1};
    }
    read_body(&reader, destinations, count, table->headings.count);
}

static CsvCell top_cell(const Table *table, int column) {
    const char *text = column < table->body->count ? table->body->cells : "";
    for (int j = 0; j < column && column < table->body->count; j++) text = next_cell(text);
    return (CsvCell){table->body, column, text};
}

/* pandas and R write their row numbers under an empty heading. */
static bool holds_row_numbers(const CsvReader *reader, int column) {
    Strings headings = reader->table->headings;
    return column == 0 && headings.count == reader->width && reader->width > 1 &&
           (!*headings.items[0] || strcmp(headings.items[0], "Unnamed: 0") == 0);
}

/* A column with no numbers is passed over if it has a heading, or labels the rows. Any other may
 * be a damaged one. */
static bool is_wanted(const CsvReader *reader, int column) {
    const Table *table = reader->table;
    if (reader->columns[column].holds_numbers) return !holds_row_numbers(reader, column);
    if (table->missing && !reader->columns[column].holds_text) return true;
    if (table->headings.count == reader->width && reader->width > 1) return false;
    return column > 0 || table->row_count == 1 || reader->width == 1;
}

/* Only a column of plain text goes without a word. */
static void warn_of_omission(const CsvReader *reader, int column) {
    CsvCell cell = top_cell(reader->table, column);
    if (reader->columns[column].holds_numbers)
        warn_at(reader->cx, NOWHERE,
                "'%s', column 1 has no name, so it is taken for row numbers and left out",
                reader->table->path);
    else if (!*cell.text || looks_like_value(cell.text))
        warn_at(reader->cx, NOWHERE,
                "%s is not a number, nor is any below it: the column is left out",
                describe(reader, cell));
}

Array read_matrix(Context *cx, const Table *table, DType dtype) {
    CsvReader reader = scan_columns(cx, table);
    VECTOR(Destination) destinations = {0};
    for (int j = 0; j < reader.width; j++)
        if (is_wanted(&reader, j))
            PUSH(cx, destinations, (Destination){.column = j, .first = destinations.count});
        else
            warn_of_omission(&reader, j);
    if (destinations.count == 0) fail_at(cx, NOWHERE, "'%s' has no column of numbers", table->path);

    int64_t dims[] = {table->row_count, destinations.count};
    Array matrix = new_array(cx, tensor_type(cx, dtype, 2, dims));
    for (int k = 0; k < destinations.count; k++) {
        destinations.items[k].array = matrix;
        destinations.items[k].stride = destinations.count;
    }
    read_body(&reader, destinations.items, destinations.count, reader.width);
    return matrix;
}
