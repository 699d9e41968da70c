#include "emit/band_limits.h"

#include <inttypes.h>
#include <stdlib.h>

/* The least and greatest diagonal that some terms lie on, apart from what counters add. */
typedef struct {
    int64_t least, most;
    bool moves; /* with a counter */
} DiagonalRange;

typedef enum { OUTER_AXES, ALL_TERMS, ONE_COPY } TermExtent;

static void extend(DiagonalRange *range, int64_t step, int64_t first, int64_t count) {
    range->least += step * (step > 0 ? first : first + count - 1);
    range->most += step * (step > 0 ? first + count - 1 : first);
}

static DiagonalRange range_of(const Tile *tile, KernelBand band, int level, TermExtent extent) {
    const Kernel *kernel = tile->kernel;
    const Index *diagonal = &band.diagonal->flat;
    DiagonalRange range = {diagonal->offset, diagonal->offset, diagonal->run_time.count};
    for (int at = 0; at < kernel->rank; at++) {
        int axis = kernel->schedule.order[at];
        const TileAxis *place = &tile->places[axis];
        int64_t step = diagonal->steps[axis];
        int64_t width = axis == tile->vector_axis ? tile->lanes : 1;
        if (at >= level) {
            if (extent == ALL_TERMS) extend(&range, step, 0, kernel->dims[axis]);
        } else if (extent == ONE_COPY) {
            extend(&range, step, place->start + place->copy * width, width);
        } else {
            extend(&range, step, place->start, place->copies * width);
        }
        range.moves |= at < level && step && place->counter;
    }
    return range;
}

static bool misses_a_band(const Tile *tile, int level, TermExtent extent) {
    FOR_EACH(band, tile->kernel->bands) {
        DiagonalRange range = range_of(tile, band, level, extent);
        if (!range.moves && (range.most < band.lowest || range.least > band.highest)) return true;
    }
    return false;
}

bool is_copy_outside_band(const Tile *tile) {
    return misses_a_band(tile, tile->kernel->rank, ONE_COPY);
}

/* A kernel that stores its terms visits them all, and only the work on each may be left out. */
bool is_tile_outside_band(const Tile *tile, int level) {
    return !stores_its_terms(tile->kernel) && misses_a_band(tile, level, ALL_TERMS);
}

/* `sign` times what the counters add to the diagonal, plus a number. */
static const char *counted_text(Tile *tile, KernelBand band, int level, int sign, int64_t number) {
    const Kernel *kernel = tile->kernel;
    Index index = {0};
    add_index(tile->writer->cx, &index, &band.diagonal->flat, sign);
    index.offset = number;
    Tile counted = *tile;
    for (int at = 0; at < kernel->rank; at++) {
        TileAxis *place = &counted.places[kernel->schedule.order[at]];
        *place = (TileAxis){at < level ? place->counter : NULL, .copies = 1};
    }
    begin_values(&counted);
    const char *text = index_text(&counted, &index);
    return *text ? text : "0";
}

/* 1 or -1 if the band's last axis is at that level, and is summed; otherwise 0. */
static int direction_at(const Kernel *kernel, KernelBand band, int level) {
    const int64_t *steps = band.diagonal->flat.steps;
    for (int at = level + 1; at < kernel->rank; at++)
        if (steps[kernel->schedule.order[at]]) return 0;
    int axis = kernel->schedule.order[level];
    return has_axis(kernel->combined, axis) && llabs(steps[axis]) == 1 ? (int)steps[axis] : 0;
}

typedef struct {
    const char *text; /* NULL if there is none */
    bool moves;
    int64_t position; /* if not */
} BandEdge;

/* The first or last position on the axis at which the tile meets a band. */
static BandEdge edge_at(Tile *tile, int level, bool is_last) {
    const Kernel *kernel = tile->kernel;
    if (stores_its_terms(kernel)) return (BandEdge){0};
    FOR_EACH(band, kernel->bands) {
        int direction = direction_at(kernel, band, level);
        bool is_highest = is_last == (direction > 0);
        if (!direction || (is_highest ? band.is_open_above : band.is_open_below)) continue;
        DiagonalRange range = range_of(tile, band, level, OUTER_AXES);
        int64_t position =
            direction * (is_highest ? band.highest - range.least : band.lowest - range.most);
        int64_t last = kernel->dims[kernel->schedule.order[level]] - 1;
        if (range.moves || (is_last ? position < last : position > 0))
            return (BandEdge){counted_text(tile, band, level, -direction, position), range.moves,
                              position};
    }
    return (BandEdge){0};
}

const char *first_in_band(Tile *tile, int level, int64_t span) {
    BandEdge first = edge_at(tile, level, false);
    if (!first.text) return NULL;
    Context *cx = tile->writer->cx;
    if (!first.moves) return format(cx, "%" PRId64, first.position / span * span);
    const char *rounded = span == 1
                              ? first.text
                              : format(cx, "(%s) / %" PRId64 " * %" PRId64, first.text, span, span);
    return format(cx, "%s > 0 ? %s : 0", first.text, rounded);
}

const char *stays_in_band(Tile *tile, int level, const char *counter) {
    BandEdge last = edge_at(tile, level, true);
    return last.text ? format(tile->writer->cx, "%s <= %s", counter, last.text) : NULL;
}

const char *meets_band(Tile *tile, int level) {
    Context *cx = tile->writer->cx;
    const Kernel *kernel = tile->kernel;
    Strings tests = {0};
    if (stores_its_terms(kernel) != (level == kernel->rank)) return NULL;
    unsigned unopened = level == kernel->rank ? 0 : kernel->combined;
    FOR_EACH(band, kernel->bands) {
        DiagonalRange range = range_of(tile, band, level, OUTER_AXES);
        if (band.diagonal->varies & unopened || !range.moves) continue;
        const char *counted = counted_text(tile, band, level, 1, 0);
        if (!band.is_open_below)
            PUSH(cx, tests, format(cx, "%s >= %" PRId64, counted, band.lowest - range.most));
        if (!band.is_open_above)
            PUSH(cx, tests, format(cx, "%s <= %" PRId64, counted, band.highest - range.least));
    }
    return tests.count ? join(cx, tests, " && ") : NULL;
}
