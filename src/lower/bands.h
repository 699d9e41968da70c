/* The band of a matrix: its diagonals from `lowest` to `highest`, counted as column less row. */
#ifndef GRADC_LOWER_BANDS_H
#define GRADC_LOWER_BANDS_H

#include "graph/graph.h"

/* Of a tensor, along two of its axes. The first is the lower-numbered. If they are one, it holds
 * every element, or none. */
typedef struct {
    int row_axis, column_axis;
    int64_t lowest, highest;
    const Node *counter; /* of a loop, that stands for the row; then `row_axis` is -1 */
} Band;

static const Band WHOLE_BAND = {0};
static const Band EMPTY_BAND = {.lowest = 1};

static inline bool is_whole(Band band) {
    return band.row_axis == band.column_axis && band.lowest <= band.highest;
}

/* Each of these may hold more elements than it must, and never fewer. */
Band band_union(Band a, Band b);
Band band_intersection(Band a, Band b);

/* The same band, if its axes are those. */
Band band_on_axes(Band band, int row_axis, int column_axis);

/* From the viewed tensor to the TAKE, and back. */
Band band_in_view(const Node *take, Band band);
Band band_under_view(const Node *take, Band band);

/* Where a constant is not 0 or false; or with `of_zeros`, where it is. */
Band band_of_table(const Node *constant, bool of_zeros);

/* Where a comparison of positions is true; or with `of_zeros`, where it is false. */
Band band_of_comparison(const Node *comparison, bool of_zeros);

/* Where a vector of positions compares true with a loop's counter, as if that were the row. */
Band band_of_trip(const Node *comparison);

/* Of the elements of a tensor of that type. */
double band_share(Band band, Type type);

#endif
