/* Columns that share no row get one colour, and one forward product gives them all. A long row
 * would need a colour for each of its entries, so the longest are left to reverse products instead.
 */
#include "sparse/linear_map.h"

#include <stdlib.h>

enum { NO_COLOUR = -1, COLOURS_IN_A_ROUND = 64, COST_OF_REVERSE = 2 };

/* A pattern by rows, or by columns. */
typedef struct {
    int count;
    int *starts;
    int32_t *members;
} Lines;

static int line_length(Lines lines, int line) {
    return lines.starts[line + 1] - lines.starts[line];
}

static Lines list_rows(Sparsifier *s, Context *cx, const Cells *cells, SparseEntries *room) {
    const IndexSets *sets = rules_of(s->dependence)->sets;
    Lines rows = {(int)cells->count, .starts = NEW_ARRAY(cx, int, cells->count + 1)};
    int64_t total = 0;
    for (int i = 0; i < rows.count; i++) total += set_size(sets, cell_set(cell_at(cells, i)));
    *room = new_entries(s, total);
    int32_t *end = rows.members = NEW_ARRAY(cx, int32_t, total);
    for (int i = 0; i < rows.count; i++) {
        end = list_members(sets, cell_set(cell_at(cells, i)), end);
        rows.starts[i + 1] = (int)(end - rows.members);
    }
    return rows;
}

static int compare_descending(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x < y) - (x > y);
}

/* The longest row to leave to forward products. The longest line of each side bounds its colours.
 */
static int longest_forward_row(Context *cx, Lines rows, int columns) {
    int64_t *order = NEW_ARRAY(cx, int64_t, rows.count + 1);
    for (int i = 0; i < rows.count; i++) order[i] = (int64_t)line_length(rows, i) << 32 | i;
    qsort(order, (size_t)rows.count, sizeof *order, compare_descending);
    int *heights = NEW_ARRAY(cx, int, columns);
    int best = 0, tallest = 0;
    int64_t least_cost = INT64_MAX;
    for (int k = 0; k <= rows.count; k++) {
        int length = (int)(order[k] >> 32), row = (int)(order[k] & INT32_MAX);
        int64_t cost = length + (int64_t)COST_OF_REVERSE * tallest;
        if ((!k || length != order[k - 1] >> 32) && cost < least_cost) {
            least_cost = cost;
            best = length;
        }
        for (int i = 0; i < length; i++) {
            int height = ++heights[rows.members[rows.starts[row] + i]];
            if (height > tallest) tallest = height;
        }
    }
    return best;
}

static Lines short_rows_by_column(Context *cx, Lines rows, int longest, int count) {
    Lines columns = {count, NEW_ARRAY(cx, int, count + 2),
                     NEW_ARRAY(cx, int32_t, rows.starts[rows.count])};
    for (int fills = 0; fills < 2; fills++) {
        for (int row = 0; row < rows.count; row++) {
            if (line_length(rows, row) > longest) continue;
            for (int i = rows.starts[row]; i < rows.starts[row + 1]; i++) {
                if (fills)
                    columns.members[columns.starts[rows.members[i] + 1]++] = row;
                else
                    columns.starts[rows.members[i] + 2]++;
            }
        }
        for (int j = 0; !fills && j < count; j++) columns.starts[j + 2] += columns.starts[j + 1];
    }
    return columns;
}

typedef struct {
    int32_t *of_line;
    int count;
} Colours;

/* Gives each line over `shortest` the first colour that no line with a member in common has. */
static Colours colour_lines(Context *cx, Lines lines, int shortest, int member_count) {
    Colours colours = {.of_line = NEW_ARRAY(cx, int32_t, lines.count)};
    uint64_t *taken = NEW_ARRAY(cx, uint64_t, member_count);
    VECTOR(int) left = {0};
    for (int line = 0; line < lines.count; line++) {
        colours.of_line[line] = NO_COLOUR;
        if (line_length(lines, line) > shortest) PUSH(cx, left, line);
    }
    for (int first = 0, kept = 0; left.count; first += COLOURS_IN_A_ROUND, left.count = kept) {
        for (int i = kept = 0; i < member_count; i++) taken[i] = 0;
        FOR_EACH(line, left) {
            const int32_t *members = lines.members + lines.starts[line];
            uint64_t open = ~(uint64_t)0;
            for (int i = 0; open && i < line_length(lines, line); i++) open &= ~taken[members[i]];
            if (!open) {
                left.items[kept++] = line;
                continue;
            }
            for (int i = 0; i < line_length(lines, line); i++) taken[members[i]] |= open & -open;
            colours.of_line[line] = first + __builtin_ctzll(open);
            if (colours.of_line[line] >= colours.count) colours.count = colours.of_line[line] + 1;
        }
    }
    return colours;
}

/* The source that stacks the product for each colour. */
static int stack_colours(Sparsifier *s, DerivativeKind kind, Node *value, Node *seed,
                         Colours colours) {
    if (!colours.count) return SOURCE_OF_ONES;
    Builder *b = s->b;
    Type type = (kind == DERIVATIVE_JVP ? seed : value)->type;
    Node *table = build_table(s, colours.of_line, (int)element_count(type));
    if (!table->name && table->op != OP_CONSTANT) table->name = "colours";
    Node *colour = begin_loop(b, (LoopSpec){.trips = colours.count, .is_basis = true})->counter;
    colour->name = "colour";
    Node *is_seeded =
        build_binary(b, OP_EQUAL, build_reshape(b, table, type.rank, type.dims), colour);
    Node *operands[] = {value, seed, build_convert(b, is_seeded, type.dtype)};
    Node *product = build_part(b, build_derivative(b, (Derivative){kind, 1, 1}, operands), 0);
    return add_source(s, build_stack(b, end_loop(b), product), NULL);
}

SparseEntries *compress_map(Sparsifier *s, Nodes values, Node *seed) {
    Context *cx = open_scratch(s->cx);
    Nodes parts = {0};
    FOR_EACH(value, values) PUSH(cx, parts, build_flat(s->b, value, seed->type.dtype));
    Node *all = build_concat(s->b, parts.items, parts.count, 0);
    make_seed(s->dependence, seed);
    SparseEntries entries;
    Lines rows = list_rows(s, cx, cells_of(s->dependence, all), &entries);
    int width = (int)element_count(seed->type), longest = longest_forward_row(cx, rows, width);
    Colours of_columns =
        colour_lines(cx, short_rows_by_column(cx, rows, longest, width), 0, rows.count);
    Colours of_rows = colour_lines(cx, rows, longest, width);
    int forward = stack_colours(s, DERIVATIVE_JVP, all, seed, of_columns);
    int reverse = stack_colours(s, DERIVATIVE_VJP, all, seed, of_rows);

    SparseEntries *matrices = NEW_ARRAY(s->cx, SparseEntries, values.count);
    for (int k = 0, row = 0; k < values.count; k++) {
        matrices[k].items = entries.items + rows.starts[row];
        for (int64_t i = 0; i < parts.items[k]->type.dims[0]; i++, row++) {
            for (int at = rows.starts[row]; at < rows.starts[row + 1]; at++) {
                int32_t column = rows.members[at];
                SparseEntry value = {0, forward, of_columns.of_line[column] * rows.count + row};
                if (of_rows.of_line[row] != NO_COLOUR)
                    value = (SparseEntry){0, reverse, of_rows.of_line[row] * width + column};
                add_entry(&matrices[k], i * width + column, value);
            }
        }
    }
    close_scratch(cx);
    return matrices;
}
