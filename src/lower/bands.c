#include "lower/bands.h"

#include "base/extremes.h"

#include <math.h>
#include <stdlib.h>

enum { DEEPEST_POSITION = 6, LONGEST_RAMP = INT32_MAX >> (DEEPEST_POSITION + 2) };

static const int64_t FAR = (int64_t)1 << 40;

static bool is_empty(Band band) {
    return band.lowest > band.highest;
}

static bool on_same_axes(Band a, Band b) {
    return a.row_axis == b.row_axis && a.column_axis == b.column_axis;
}

Band band_union(Band a, Band b) {
    if (is_empty(a) || is_empty(b)) return is_empty(a) ? b : a;
    if (!on_same_axes(a, b)) return WHOLE_BAND;
    return (Band){a.row_axis, a.column_axis, smaller(a.lowest, b.lowest),
                  larger(a.highest, b.highest), NULL};
}

Band band_intersection(Band a, Band b) {
    if (is_empty(a) || is_empty(b)) return EMPTY_BAND;
    if (!on_same_axes(a, b)) return is_whole(a) ? b : a;
    return (Band){a.row_axis, a.column_axis, larger(a.lowest, b.lowest),
                  smaller(a.highest, b.highest), NULL};
}

Band band_on_axes(Band band, int row_axis, int column_axis) {
    if (is_empty(band) || is_whole(band)) return band;
    if (row_axis < 0 || column_axis < 0 || row_axis == column_axis) return WHOLE_BAND;
    return row_axis < column_axis
               ? (Band){row_axis, column_axis, band.lowest, band.highest, NULL}
               : (Band){column_axis, row_axis, -band.highest, -band.lowest, NULL};
}

/* The view's axis that alone moves along this one of the viewed tensor, by 1; or -1. */
static int axis_in_view(const Node *take, int axis) {
    int found = -1;
    for (int j = 0; j < take->type.rank; j++) {
        int64_t step = take->map[axis].steps[j];
        if (step && (step != 1 || found >= 0)) return -1;
        if (step) found = j;
    }
    return take->map[axis].index_operand ? -1 : found;
}

static Band shifted(Band band, int64_t by) {
    return (Band){band.row_axis, band.column_axis, band.lowest + by, band.highest + by, NULL};
}

Band band_in_view(const Node *take, Band band) {
    if (band.row_axis == band.column_axis) return band;
    int64_t shift = take->map[band.row_axis].offset - take->map[band.column_axis].offset;
    return band_on_axes(shifted(band, shift), axis_in_view(take, band.row_axis),
                        axis_in_view(take, band.column_axis));
}

Band band_under_view(const Node *take, Band band) {
    if (band.row_axis == band.column_axis) return band;
    int row = -1;
    int column = -1;
    for (int axis = 0; axis < take->operands[0]->type.rank; axis++) {
        if (axis_in_view(take, axis) == band.row_axis) row = axis;
        if (axis_in_view(take, axis) == band.column_axis) column = axis;
    }
    if (row < 0 || column < 0) return WHOLE_BAND;
    return band_on_axes(shifted(band, take->map[column].offset - take->map[row].offset), row,
                        column);
}

Band band_of_table(const Node *constant, bool of_zeros) {
    Type type = constant->type;
    if (constant->constant.is_uniform)
        return is_uniformly(constant, 0) == of_zeros ? WHOLE_BAND : EMPTY_BAND;
    if (type.rank < 2) return WHOLE_BAND;
    int64_t rows = type.dims[type.rank - 2];
    int64_t columns = type.dims[type.rank - 1];
    Band band = {type.rank - 2, type.rank - 1, FAR, -FAR, NULL};
    for (int64_t i = 0, count = element_count(type); i < count; i++) {
        Scalar element = constant->constant.elements[i];
        if ((is_float(type.dtype) ? element.real == 0 : !element.whole) != of_zeros) continue;
        int64_t diagonal = i % columns - i / columns % rows;
        band.lowest = smaller(band.lowest, diagonal);
        band.highest = larger(band.highest, diagonal);
    }
    return band.lowest == 1 - rows && band.highest == columns - 1 ? WHOLE_BAND : band;
}

/* An element is `offset` plus the sum of its position on each axis times `steps`. */
typedef struct {
    int64_t offset, steps[MAX_RANK];
} Ramp;

static bool find_table_ramp(const Node *table, Ramp *ramp) {
    ramp->offset = constant_element(table, 0).whole;
    if (llabs(ramp->offset) >= LONGEST_RAMP) return false;
    if (table->constant.is_uniform) return true;
    int64_t count = element_count(table->type);
    int axis = 0;
    while (axis < table->type.rank && table->type.dims[axis] != count) axis++;
    if (axis == table->type.rank) return false;
    ramp->steps[axis] = 1;
    for (int64_t i = 1; i < count; i++)
        if (constant_element(table, i).whole != ramp->offset + i) return false;
    return true;
}

/* False too if the numbers might overflow. */
static bool find_ramp(const Node *node, int depth, Ramp *ramp) {
    *ramp = (Ramp){0};
    if (is_float(node->type.dtype) || node->type.dtype < I32 || !depth) return false;
    for (int axis = 0; axis < node->type.rank; axis++)
        if (node->type.dims[axis] >= LONGEST_RAMP) return false;
    if (node->op == OP_CONSTANT) return find_table_ramp(node, ramp);
    if (node->op == OP_IOTA) {
        ramp->steps[0] = 1;
        return true;
    }
    bool is_sum = node->op == OP_ADD || node->op == OP_SUB;
    bool is_view = node->op == OP_TAKE && node->operand_count == 1;
    Ramp x, y;
    if ((!is_sum && !is_view) || !find_ramp(node->operands[0], depth - 1, &x)) return false;
    if (is_view) {
        ramp->offset = x.offset;
        for (int axis = 0; axis < node->operands[0]->type.rank; axis++) {
            ramp->offset += x.steps[axis] * node->map[axis].offset;
            for (int j = 0; j < node->type.rank; j++)
                ramp->steps[j] += x.steps[axis] * node->map[axis].steps[j];
        }
        return true;
    }
    if (!find_ramp(node->operands[1], depth - 1, &y)) return false;
    int sign = node->op == OP_ADD ? 1 : -1;
    ramp->offset = x.offset + sign * y.offset;
    for (int j = 0; j < node->type.rank; j++) ramp->steps[j] = x.steps[j] + sign * y.steps[j];
    return true;
}

Band band_of_comparison(const Node *comparison, bool of_zeros) {
    Ramp x, y;
    if (comparison->type.rank < 2 || !find_ramp(comparison->operands[0], DEEPEST_POSITION, &x) ||
        !find_ramp(comparison->operands[1], DEEPEST_POSITION, &y))
        return WHOLE_BAND;
    int row = -1;
    int column = -1;
    for (int axis = 0; axis < comparison->type.rank; axis++) {
        int64_t step = x.steps[axis] - y.steps[axis];
        int *role = step > 0 ? &column : &row;
        if (llabs(step) > 1 || (step && *role >= 0)) return WHOLE_BAND;
        if (step) *role = axis;
    }
    /* The two sides are equal on this diagonal, and the first is less below it. */
    int64_t level = y.offset - x.offset;
    Band band = {0, 1, level, level, NULL};
    if (comparison->op == OP_LESS || comparison->op == OP_LESS_EQUAL) {
        int64_t last = level - (comparison->op == OP_LESS);
        band = of_zeros ? (Band){0, 1, last + 1, FAR, NULL} : (Band){0, 1, -FAR, last, NULL};
    } else if (of_zeros != (comparison->op == OP_NOT_EQUAL)) {
        return WHOLE_BAND;
    }
    return band_on_axes(band, row, column);
}

Band band_of_trip(const Node *comparison) {
    if (comparison->type.rank != 1 ||
        (comparison->op != OP_LESS && comparison->op != OP_LESS_EQUAL))
        return WHOLE_BAND;
    int64_t margin = comparison->op == OP_LESS;
    for (int side = 0; side < 2; side++) {
        const Node *spread = comparison->operands[!side];
        Ramp positions;
        if (spread->op != OP_TAKE || spread->operands[0]->op != OP_COUNTER ||
            !find_ramp(comparison->operands[side], DEEPEST_POSITION, &positions) ||
            positions.steps[0] != 1)
            continue;
        return (Band){-1, 0, side ? margin - positions.offset : -FAR,
                      side ? FAR : -margin - positions.offset, spread->operands[0]};
    }
    return WHOLE_BAND;
}

/* How many elements lie on or below that diagonal. */
static double count_up_to(int64_t diagonal, int64_t rows, int64_t columns) {
    double reach = fmin(fmax((double)(diagonal + rows), 0), (double)(rows + columns));
    double past_rows = fmax(reach - (double)rows, 0);
    double past_columns = fmax(reach - (double)columns, 0);
    return (reach * (reach + 1) - past_rows * (past_rows + 1) - past_columns * (past_columns + 1)) /
           2;
}

double band_share(Band band, Type type) {
    if (is_empty(band) || is_whole(band)) return is_whole(band);
    int64_t rows = band.counter ? band.counter->region->loop.trips : type.dims[band.row_axis];
    int64_t columns = type.dims[band.column_axis];
    return (count_up_to(band.highest, rows, columns) -
            count_up_to(band.lowest - 1, rows, columns)) /
           (double)rows / (double)columns;
}
