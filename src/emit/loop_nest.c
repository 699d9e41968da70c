/* The C for a kernel's loop nest. Along each axis, whole tiles run in a loop and the remainder is
 * unrolled after it. */
#include "emit/band_limits.h"
#include "emit/nest.h"
#include "emit/nonzero_terms.h"
#include "graph/ops.h"

#include <inttypes.h>
#include <stdlib.h>

/* The error of an f32 sum grows with the number of additions into one accumulator. A product may
 * make more, since its tile leaves no registers for a second set; libtcc has no such tile. */
enum { LONGEST_PLAIN_SUM = 256, LONGEST_PLAIN_PRODUCT = 4096, TRIPS_OF_A_RUN = 64 };

static void write_level(Nest *nest, int level);

static bool is_copy_idle(const Nest *nest) {
    const Tile *tile = &nest->tile;
    return nest->idle_rows &&
           nest->idle_rows >> tile->places[axis_of_nonzeros(tile->kernel)].copy & 1;
}

static void write_copies(Nest *nest, bool is_in_band) {
    begin_values(&nest->tile);
    do {
        if (!nest->tile.kernel->term)
            write_stores(nest, false);
        else if (!is_in_band || is_copy_outside_band(&nest->tile))
            store_absent_term(&nest->tile);
        else if (!is_copy_idle(nest))
            write_term(nest);
    } while (next_copy(&nest->tile));
}

static void write_innermost(Nest *nest) {
    CWriter *writer = nest->tile.writer;
    const char *is_in_band = meets_band(&nest->tile, nest->tile.kernel->rank);
    if (is_in_band) open_block(writer, format(writer->cx, "if (%s)", is_in_band));
    write_copies(nest, true);
    if (!is_in_band) return;
    open_else(writer);
    write_copies(nest, false);
    close_block(writer);
}

/* Of whole tiles along an axis: `length` points from `start` on, or up to `end` if that is nearer.
 */
typedef struct {
    const char *start; /* NULL for 0 */
    int64_t length, end, span;
    const char *first, *limit; /* that a band sets, if the run is the only one; or NULL */
} TileRun;

static bool is_too_long(const Tile *tile, int axis, double trips) {
    const Kernel *kernel = tile->kernel;
    bool is_tight = kernel->reduction != OP_SUM && !tile->writer->unit->options->target->calls_host;
    return kernel->term && has_axis(kernel->combined, axis) && kernel->term->dtype == F32 &&
           combining_op(kernel->reduction) == OP_ADD &&
           trips > (is_tight ? LONGEST_PLAIN_PRODUCT : LONGEST_PLAIN_SUM);
}

/* An int may have 16 bits. Addresses fit it, or the build stops; what takes no memory may not. */
static const char *counter_type(const Kernel *kernel) {
    int64_t reach = 0;
    for (int axis = 0; axis < kernel->rank; axis++) reach |= 2 * kernel->dims[axis];
    FOR_EACH(access, kernel->accesses) {
        if (access->buffer) continue;
        int64_t position = llabs(access->flat.offset);
        for (int axis = 0; axis < kernel->rank; axis++)
            position += llabs(access->flat.steps[axis]) * kernel->dims[axis];
        reach |= position;
    }
    return reach > INT16_MAX ? "int32_t" : "int";
}

static void open_run(const Tile *tile, TileRun run, const char *i, int64_t step) {
    CWriter *writer = tile->writer;
    Context *cx = writer->cx;
    const char *within = format(cx, "%s < %" PRId64, i, run.end);
    if (run.start) {
        const char *in_run = format(cx, "%s - %s < %" PRId64, i, run.start, run.length);
        within = run.end % run.length ? format(cx, "%s && %s", in_run, within) : in_run;
    }
    if (run.limit) within = format(cx, "%s && %s", within, run.limit);
    const char *first = run.start ? run.start : run.first ? run.first : "0";
    bool overflows = run.end % step && run.end + step > INT32_MAX;
    const char *advance = step == 1 ? format(cx, "%s++", i)
                          : overflows
                              ? format(cx, "%s += %s < %" PRId64 " ? %" PRId64 " : %" PRId64, i, i,
                                       run.end - step, step, run.end % step)
                              : format(cx, "%s += %" PRId64, i, step);
    open_block(writer, format(cx, "for (%s %s = %s; %s; %s)", counter_type(tile->kernel), i, first,
                              within, advance));
}

/* At -O3 GCC unrolls a nest of short loops, such as a convolution's window, and then spills the
 * tile's accumulators to keep its operands. */
static bool must_stay_rolled(const Kernel *kernel, int axis, int64_t trips) {
    enum { MOST_TRIPS_THAT_GCC_UNROLLS = 16 };
    return is_product(kernel) && kernel->schedule.vector_axis != NO_AXIS &&
           has_axis(kernel->combined, axis) && trips <= MOST_TRIPS_THAT_GCC_UNROLLS &&
           point_count(kernel, kernel->combined) > (double)kernel->dims[axis];
}

/* The trips that the C compiler should make one, or 0 to leave it be. GCC at -O2 keeps a state of a
 * few vectors in registers only if their loop is gone. A product's loop leaves few slots idle, so
 * its own counting costs time if another thread shares the core. */
static int64_t trips_to_unroll(const Tile *tile, int level, int64_t trips) {
    enum { MOST_VECTORS_OF_A_STATE = 4 };
    const Kernel *kernel = tile->kernel;
    if (must_stay_rolled(kernel, kernel->schedule.order[level], trips)) return 1;
    if (tile->vector_axis == NO_AXIS || level < kernel->rank - 1 ||
        tile->writer->unit->options->target->saves_code)
        return 0;
    if (!kernel->term)
        return point_count(kernel, ~0U) <= MOST_VECTORS_OF_A_STATE * tile->lanes ? trips : 0;
    return multiplies_loads(kernel) && trips >= FEWEST_TRIPS_TO_UNROLL && trips % 2 == 0 &&
                   copy_count(tile, kernel->combined) == 1
               ? 2
               : 0;
}

/* A long sum goes in runs, and runs of runs, each with accumulators of its own. */
static void write_loop(Nest *nest, int level, TileRun run) {
    CWriter *writer = nest->tile.writer;
    int axis = nest->tile.kernel->schedule.order[level];
    int64_t step = run.span;
    if (is_too_long(&nest->tile, axis, (double)run.length / (double)run.span))
        while (run.length / step > TRIPS_OF_A_RUN) step *= TRIPS_OF_A_RUN;
    if (step == run.span) {
        if (!run.start) {
            run.first = first_in_band(&nest->tile, level, step);
            run.limit = stays_in_band(&nest->tile, level, nest->counters[axis]);
        }
        int64_t unrolled = trips_to_unroll(&nest->tile, level, run.length / step);
        if (!run.start && !run.limit && unrolled && (!run.first || unrolled == 1))
            text_printf(writer->cx, &writer->text, "#pragma GCC unroll %" PRId64 "\n", unrolled);
        open_run(&nest->tile, run, nest->tile.places[axis].counter = nest->counters[axis], step);
        write_level(nest, level + 1);
    } else {
        const char *start = claim_name(writer->cx, writer->scope, "run");
        const CValue *outer = nest->accumulators;
        open_run(&nest->tile, run, start, step);
        declare_accumulators(nest);
        write_loop(nest, level, (TileRun){start, step, run.end, .span = run.span});
        add_back(nest, outer);
    }
    close_block(writer);
}

/* A loop for each set of the tile's rows, over the terms that just those have. */
static void write_nonzero_terms(Nest *nest, int level) {
    Tile *tile = &nest->tile;
    int axis = tile->kernel->schedule.order[level];
    REQUIRE(tile->writer->cx,
            point_count(tile->kernel, tile->kernel->combined & ~(1U << axis)) == 1);
    Strings rows = declare_nonzeros(tile);
    tile->places[axis] = (TileAxis){nest->counters[axis], .copies = 1};
    for (; nest->idle_rows < (1U << rows.count) - 1; nest->idle_rows++) {
        open_nonzero_terms(tile, rows, nest->idle_rows, nest->counters[axis]);
        write_level(nest, level + 1);
        close_block(tile->writer);
    }
    nest->idle_rows = 0;
    tile->places[axis] = (TileAxis){.copies = 1};
}

/* Under the few rows that are left over, a product's tile is wider, or its sums would wait for one
 * another. */
static int copies_along(const Tile *tile, int axis) {
    enum { SUMS_IN_FLIGHT = 8 };
    const Kernel *kernel = tile->kernel;
    const Schedule *schedule = &kernel->schedule;
    int copies = schedule->copies[axis];
    if (axis != tile->vector_axis || has_axis(kernel->combined, axis) ||
        !multiplies_loads(kernel) || schedule->skips_zeros || kernel->bands.count ||
        tile->writer->unit->options->target->saves_code)
        return copies;
    int planned = 1, rows = 1;
    for (int level = 0; schedule->order[level] != axis; level++) {
        planned *= schedule->copies[schedule->order[level]];
        rows *= tile->places[schedule->order[level]].copies;
    }
    bool is_starved = rows * copies < SUMS_IN_FLIGHT && 2 * rows <= planned;
    return is_starved && kernel->dims[axis] >= 2L * copies * tile->lanes ? 2 * copies : copies;
}

static void write_axis(Nest *nest, int level) {
    Tile *tile = &nest->tile;
    int axis = tile->kernel->schedule.order[level];
    int64_t size = tile->kernel->dims[axis];
    bool is_vector = axis == tile->vector_axis;
    int width = is_vector ? tile->lanes : 1;
    int copies = copies_along(tile, axis);
    int64_t span = (int64_t)copies * width;
    int64_t rest = size % span;
    tile->places[axis] = (TileAxis){.copies = copies};
    if (is_vector) tile->last_lanes = width;
    if (size >= 2 * span && !has_axis(tile->kernel->schedule.unrolled, axis)) {
        write_loop(nest, level, (TileRun){NULL, size - rest, size - rest, .span = span});
    } else {
        for (int64_t start = 0; start < size - rest; start += span) {
            tile->places[axis] = (TileAxis){.start = start, .copies = copies};
            if (is_vector) tile->last_lanes = width;
            write_level(nest, level + 1);
        }
    }
    if (rest) {
        tile->places[axis] =
            (TileAxis){.start = size - rest, .copies = (int)((rest + width - 1) / width)};
        if (is_vector) tile->last_lanes = (int)((rest - 1) % width + 1);
        write_level(nest, level + 1);
    }
    tile->places[axis] = (TileAxis){.copies = 1};
}

/* Whether the loops from this level in should add to accumulators of their own. */
static bool sums_apart(const Tile *tile, int level) {
    enum { SHORTEST_RUN = 16 };
    const Kernel *kernel = tile->kernel;
    if (!level) return false;
    unsigned inner = 0;
    for (int at = level; at < kernel->rank; at++) inner |= 1U << kernel->schedule.order[at];
    int outer = kernel->schedule.order[level - 1];
    /* A product's tile would spill, which is worth it only for many more terms. */
    double terms = kernel->reduction == OP_SUM
                       ? point_count(kernel, kernel->combined)
                       : point_count(kernel, inner | 1U << outer) / SHORTEST_RUN;
    return kernel->dims[outer] > 1 && is_too_long(tile, outer, terms) &&
           point_count(kernel, inner) >= SHORTEST_RUN;
}

static void write_inner(Nest *nest, int level, bool begins_combining) {
    const Kernel *kernel = nest->tile.kernel;
    bool is_combining =
        kernel->term && level >= kernel->rank - __builtin_popcount(kernel->combined);
    if (is_combining && is_tile_outside_band(&nest->tile, level)) return;
    const char *is_needed = begins_combining ? meets_band(&nest->tile, level) : NULL;
    if (is_needed)
        open_block(nest->tile.writer, format(nest->tile.writer->cx, "if (%s)", is_needed));
    if (kernel->schedule.skips_zeros && level == kernel->rank - 1)
        write_nonzero_terms(nest, level);
    else if (level < kernel->rank)
        write_axis(nest, level);
    else
        write_innermost(nest);
    if (is_needed) close_block(nest->tile.writer);
}

/* Plain products differ from masked ones only by giving NaN, so the tile tries them first. */
static void write_speculation(Nest *nest, int level) {
    Tile *tile = &nest->tile;
    CWriter *writer = tile->writer;
    Context *cx = writer->cx;
    tile->drops_mask = true;
    write_inner(nest, level, true);
    tile->drops_mask = false;
    Strings totals = {0};
    for (int i = 0; i < copy_count(&nest->declared, ~0U); i++)
        PUSH(cx, totals, nest->accumulators[i].text);
    CValue all = nest->accumulators[0];
    if (totals.count > 1)
        all = (CValue){join(cx, totals, " + "), BINDS_SUM, all.dtype, .is_vector = true};
    all = named_value(tile, all, "all");
    CValue is_nan = apply_operation(tile, OP_NOT_EQUAL, BOOL, (CValue[]){all, all});
    open_block(writer, format(cx, "if (%s)",
                              call_piece(tile, "any", tile->mask_type, true, is_nan.text).text));
    write_line(writer, "%s = %s;", join(cx, totals, " = "),
               as_vector(tile, identity_of(tile)).text);
    write_inner(nest, level, true);
    close_block(writer);
}

static void write_level(Nest *nest, int level) {
    const Kernel *kernel = nest->tile.kernel;
    bool begins_combining =
        kernel->term && level == kernel->rank - __builtin_popcount(kernel->combined);
    const CValue *outer = sums_apart(&nest->tile, level) ? nest->accumulators : NULL;
    if (begins_combining || outer) declare_accumulators(nest);
    if (begins_combining && kernel->schedule.speculates)
        write_speculation(nest, level);
    else
        write_inner(nest, level, begins_combining);
    if (outer) add_back(nest, outer);
    if (begins_combining) write_totals(nest);
}

static DType mask_type_of(const Kernel *kernel) {
    FOR_EACH(expr, kernel->exprs)
        if (dtypes[expr->dtype].bytes == 8 && kernel->schedule.lanes > 1 &&
            (has_axis(expr->varies, kernel->schedule.vector_axis) || expr == kernel->term))
            return I64;
    return I32;
}

const char *write_nest(CWriter *writer, const Kernel *kernel) {
    const Schedule *schedule = &kernel->schedule;
    Nest nest = {{writer, kernel, .vector_axis = schedule->vector_axis, .lanes = schedule->lanes},
                 .returned = NULL};
    nest.tile.mask_type = mask_type_of(kernel);
    const char *letters = "ijklmnpqrsuvwxyz";
    for (int level = 0; level < kernel->rank; level++) {
        int axis = schedule->order[level];
        nest.tile.places[axis].copies = 1;
        if (kernel->dims[axis] > 1 && !is_written_in_place(kernel))
            nest.counters[axis] =
                claim_name(writer->cx, writer->scope, copy_string(writer->cx, letters++, 1));
    }
    if (schedule->calls_host)
        write_host_product(&nest.tile, nest.counters);
    else
        write_level(&nest, 0);
    return nest.returned;
}
