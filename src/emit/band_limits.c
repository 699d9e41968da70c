#include "emit/band_limits.h"

#include <inttypes.h>
#include <stdlib.h>

/* The least and greatest diagonal that some terms lie on, apart from what counters add. */
typedef struct {
    int64_t least, most;
    bool moves; /* with a counter */
} DiagonalRange;

static void extend(DiagonalRange *range, int64_t step, int64_t first, int64_t count) {
    range->least += step * (step > 0 ? first : first + count - 1);
    range->most += step * (step > 0 ? first + count - 1 : first);
}

/* Axes from `level` in are whole if `spans_inner`, and otherwise left out. */
static DiagonalRange range_of(const Tile *tile, int level, bool spans_inner, bool is_one_copy) {
    const Kernel *kernel = tile->kernel;
    const Index *diagonal = &kernel->band.diagonal->flat;
    DiagonalRange range = {diagonal->offset, diagonal->offset, diagonal->run_time.count};
    for (int at = 0; at < kernel->rank; at++) {
        int axis = kernel->schedule.order[at];
        const TileAxis *place = &tile->places[axis];
        int64_t step = diagonal->steps[axis];
        int64_t width = axis == tile->vector_axis ? tile->lanes : 1;
        if (at >= level) {
            if (spans_inner) extend(&range, step, 0, kernel->dims[axis]);
        } else if (is_one_copy) {
            extend(&range, step, place->start + place->copy * width, width);
        } else {
            extend(&range, step, place->start, place->copies * width);
        }
        range.moves |= at < level && step && place->counter;
    }
    return range;
}

static bool misses(const Kernel *kernel, DiagonalRange range) {
    return !range.moves && (range.most < kernel->band.lowest || range.least > kernel->band.highest);
}

bool is_copy_outside_band(const Tile *tile) {
    const Kernel *kernel = tile->kernel;
    return kernel->band.diagonal && misses(kernel, range_of(tile, kernel->rank, false, true));
}

bool is_tile_outside_band(const Tile *tile, int level) {
    return tile->kernel->band.diagonal && misses(tile->kernel, range_of(tile, level, true, false));
}

/* `sign` times what the counters add to the diagonal, plus a number. */
static const char *counted_text(Tile *tile, int level, int sign, int64_t number) {
    const Kernel *kernel = tile->kernel;
    Index index = {0};
    add_index(tile->writer->cx, &index, &kernel->band.diagonal->flat, sign);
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
static int direction_at(const Kernel *kernel, int level) {
    if (!kernel->band.diagonal) return 0;
    const int64_t *steps = kernel->band.diagonal->flat.steps;
    for (int at = level + 1; at < kernel->rank; at++)
        if (steps[kernel->schedule.order[at]]) return 0;
    int axis = kernel->schedule.order[level];
    return has_axis(kernel->combined, axis) && llabs(steps[axis]) == 1 ? (int)steps[axis] : 0;
}

/* The first or last position on the axis at which the tile meets the band; NULL if it is open. */
static const char *limit_text(Tile *tile, int level, bool is_last) {
    const Kernel *kernel = tile->kernel;
    int direction = direction_at(kernel, level);
    if (!direction) return NULL;
    DiagonalRange range = range_of(tile, level, false, false);
    bool is_highest = is_last == (direction > 0);
    if (is_highest ? kernel->band.is_open_above : kernel->band.is_open_below) return NULL;
    int64_t room =
        is_highest ? kernel->band.highest - range.least : kernel->band.lowest - range.most;
    if (!range.moves &&
        (is_last ? direction * room >= kernel->dims[kernel->schedule.order[level]] - 1
                 : direction * room <= 0))
        return NULL;
    return counted_text(tile, level, -direction, direction * room);
}

const char *first_in_band(Tile *tile, int level, int64_t span) {
    const char *first = limit_text(tile, level, false);
    if (!first) return NULL;
    Context *cx = tile->writer->cx;
    if (!range_of(tile, level, false, false).moves)
        return format(cx, "%lld", strtoll(first, NULL, 10) / span * span);
    const char *rounded =
        span == 1 ? first : format(cx, "(%s) / %" PRId64 " * %" PRId64, first, span, span);
    return format(cx, "%s > 0 ? %s : 0", first, rounded);
}

const char *stays_in_band(Tile *tile, int level, const char *counter) {
    const char *last = limit_text(tile, level, true);
    return last ? format(tile->writer->cx, "%s <= %s", counter, last) : NULL;
}

const char *meets_band(Tile *tile, int level) {
    const Kernel *kernel = tile->kernel;
    if (!kernel->band.diagonal || kernel->band.diagonal->varies & kernel->combined) return NULL;
    DiagonalRange range = range_of(tile, level, false, false);
    if (!range.moves) return NULL;
    Context *cx = tile->writer->cx;
    const char *counted = counted_text(tile, level, 1, 0);
    Strings tests = {0};
    if (!kernel->band.is_open_below)
        PUSH(cx, tests, format(cx, "%s >= %" PRId64, counted, kernel->band.lowest - range.most));
    if (!kernel->band.is_open_above)
        PUSH(cx, tests, format(cx, "%s <= %" PRId64, counted, kernel->band.highest - range.least));
    return join(cx, tests, " && ");
}
