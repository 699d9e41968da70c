#include "cli/print_array.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_SHOWN_WHOLE = 400, EDGE_ITEMS = 3, LINE_WIDTH = 100, INDENT = 2 };

/* The widths of a column's numbers before their points, and from there on. */
typedef struct {
    int before, after;
} Width;

typedef struct {
    Context *cx;
    Array array;
    int edge;      /* how many items show at each end of a long axis; 0 to show all */
    Strings cells; /* the elements that show */
    int columns;   /* how many of them make a row */
    Width *widths; /* for each column, or one for all if rows wrap */
    int per_line;
    int next_cell;
} Grid;

/* Fewer digits than read back exactly, so that 0.1 + 0.2 is 0.3. */
static const char *element_text(Context *cx, Array array, int64_t index) {
    DType dtype = array.type.dtype;
    Scalar value = read_element(array.data, dtype, index);
    if (!is_float(dtype) || !isfinite(value.real)) return scalar_text(cx, value, dtype);
    int wide_digits = array.type.rank ? 9 : 15;
    const char *text = format(cx, "%.*g", dtype == F32 ? 7 : wide_digits, value.real);
    return strpbrk(text, ".e") ? text : format(cx, "%s.0", text);
}

static bool is_abridged(const Grid *grid, int axis) {
    return grid->edge && grid->array.type.dims[axis] > 2 * grid->edge;
}

static int64_t shown_count(const Grid *grid, int axis) {
    return is_abridged(grid, axis) ? 2 * grid->edge : grid->array.type.dims[axis];
}

static void choose_edge(Grid *grid) {
    if (element_count(grid->array.type) <= MOST_SHOWN_WHOLE) return;
    for (grid->edge = EDGE_ITEMS; grid->edge > 1; grid->edge--) {
        int64_t shown = 1;
        for (int axis = 0; axis < grid->array.type.rank; axis++) shown *= shown_count(grid, axis);
        if (shown <= MOST_SHOWN_WHOLE) return;
    }
}

static void gather_cells(Grid *grid, int axis, int64_t index) {
    if (axis == grid->array.type.rank) {
        PUSH(grid->cx, grid->cells, element_text(grid->cx, grid->array, index));
        return;
    }
    int64_t size = grid->array.type.dims[axis];
    int64_t shown = shown_count(grid, axis);
    for (int64_t i = 0; i < shown; i++)
        gather_cells(grid, axis + 1, index * size + (i < grid->edge ? i : i + size - shown));
}

static Width width_of(const char *cell) {
    int before = (int)strspn(cell, "-0123456789");
    if (isalpha((unsigned char)cell[*cell == '-']))
        before++; /* a word begins in the units' place */
    return (Width){before, (int)strlen(cell) - before};
}

static void widen(Width *width, Width other) {
    if (other.before > width->before) width->before = other.before;
    if (other.after > width->after) width->after = other.after;
}

static void measure_columns(Grid *grid) {
    grid->widths = NEW_ARRAY(grid->cx, Width, grid->columns);
    FOR_EACH_INDEXED(cell_index, cell, grid->cells)
        widen(&grid->widths[cell_index % grid->columns], width_of(cell));
    int room = LINE_WIDTH - INDENT - 2 * grid->array.type.rank;
    int needed = 0;
    Width widest = {0};
    for (int j = 0; j < grid->columns; j++) {
        needed += grid->widths[j].before + grid->widths[j].after + 2;
        widen(&widest, grid->widths[j]);
    }
    grid->per_line = grid->columns;
    if (needed <= room) return;
    grid->per_line = room / (widest.before + widest.after + 2);
    for (int j = 0; j < grid->columns; j++) grid->widths[j] = widest;
}

/* Padding goes after the comma, so that no line ends in spaces. */
static void print_row(Grid *grid) {
    int rank = grid->array.type.rank;
    int padding = 0;
    for (int j = 0; j < grid->columns; j++) {
        if (j) printf(",");
        if (j == grid->edge && is_abridged(grid, rank - 1)) {
            printf("%*s ...,", padding, "");
            padding = 0;
        }
        if (j && j % grid->per_line == 0)
            printf("\n%*s", INDENT + rank, "");
        else if (j)
            printf("%*s ", padding, "");
        const char *cell = grid->cells.items[grid->next_cell++];
        Width width = width_of(cell);
        printf("%*s%s", grid->widths[j].before - width.before, "", cell);
        padding = grid->widths[j].after - width.after;
    }
}

static void print_axis(Grid *grid, int axis) {
    int rank = grid->array.type.rank;
    const char *gap = axis < rank - 2 ? ",\n\n" : ",\n";
    printf("[");
    if (axis == rank - 1) print_row(grid);
    for (int64_t i = 0; axis < rank - 1 && i < shown_count(grid, axis); i++) {
        if (i == grid->edge && is_abridged(grid, axis))
            printf("%s%*s...", gap, INDENT + axis + 1, "");
        if (i) printf("%s%*s", gap, INDENT + axis + 1, "");
        print_axis(grid, axis + 1);
    }
    printf("]");
}

static void print_tensor(Context *cx, Array array) {
    Grid grid = {.cx = cx, .array = array};
    choose_edge(&grid);
    gather_cells(&grid, 0, 0);
    grid.columns = (int)shown_count(&grid, array.type.rank - 1);
    measure_columns(&grid);
    if (grid.cells.count > grid.per_line)
        printf("\n%*s", INDENT, "");
    else
        printf(" ");
    print_axis(&grid, 0);
}

void print_array(Context *cx, const char *name, Array array) {
    if (name) printf("%s: ", name);
    printf("%s =", type_text(cx, array.type));
    if (array.type.rank == 0)
        printf(" %s", element_text(cx, array, 0));
    else if (element_count(array.type) == 0)
        printf(" []");
    else
        print_tensor(cx, array);
    printf("\n");
}

const char *duration_text(Context *cx, double seconds) {
    static const char *const UNITS[] = {"s", "ms", "us", "ns"};
    int unit = 0;
    for (; seconds < 1 && unit + 1 < COUNT_OF(UNITS); unit++) seconds *= 1000;
    return format(cx, "%.*f %s", seconds < 10 ? 2 : seconds < 100, seconds, UNITS[unit]);
}
