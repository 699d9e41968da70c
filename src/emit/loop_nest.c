/* The C for a kernel's loop nest. Along each axis, whole tiles run in a loop and the remainder is
 * unrolled after it. */
#include "emit/band_limits.h"
#include "emit/nonzero_terms.h"
#include "graph/ops.h"

#include <inttypes.h>
#include <stdlib.h>

/* The error of an f32 sum grows with the number of additions into one accumulator. A product may
 * make more, since its tile leaves no registers for a second set; libtcc has no such tile. */
enum { LONGEST_PLAIN_SUM = 256, LONGEST_PLAIN_PRODUCT = 4096, TRIPS_OF_A_RUN = 64 };

typedef struct {
    Tile tile;
    const char *counters[MAX_RANK];
    const CValue *accumulators; /* by copy, as numbered when they were declared */
    Tile declared;              /* the tile then */
    const char *returned;       /* the C of a scalar result */
    unsigned idle_rows;         /* of a tile that skips zeros: those without the term in hand */
} Nest;

static void write_level(Nest *nest, int level);

/* Steps to the tile's next copy, and returns false after the last. The axis with the fewest copies
 * runs fastest, so that the fewest shared operands stay in registers. */
static bool next_copy(Tile *tile) {
    for (unsigned done = 0;;) {
        TileAxis *fastest = NULL;
        for (int level = tile->kernel->rank - 1; level >= 0; level--) {
            int axis = tile->kernel->schedule.order[level];
            if (!has_axis(done, axis) && (!fastest || tile->places[axis].copies < fastest->copies))
                fastest = &tile->places[axis];
        }
        if (!fastest) return false;
        if (++fastest->copy < fastest->copies) return true;
        fastest->copy = 0;
        done |= 1U << (fastest - tile->places);
    }
}

static const CValue *accumulator_of(Nest *nest, const Tile *tile) {
    for (int axis = 0; axis < tile->kernel->rank; axis++)
        nest->declared.places[axis].copy = tile->places[axis].copy;
    return &nest->accumulators[copy_number(&nest->declared, ~0U)];
}

static CValue identity_of(Tile *tile) {
    REQUIRE(tile->writer->cx, tile->kernel->term);
    DType dtype = tile->kernel->term->dtype;
    Scalar real = {.real = reduction_identity(tile->kernel->reduction)};
    return literal_value(tile, dtype, convert_scalar(real, F64, dtype));
}

static CValue combine(Tile *tile, CValue total, CValue term) {
    return apply_operation(tile, combining_op(tile->kernel->reduction), total.dtype,
                           (CValue[]){total, term});
}

static void store_scalar(Nest *nest, const Store *store, CValue value) {
    CWriter *writer = nest->tile.writer;
    Buffer *buffer = store->access->buffer;
    if (!is_written_in_place(nest->tile.kernel)) {
        nest->returned = value.text;
    } else if (buffer->storage != IN_VARIABLE || map_get(&writer->names, buffer)) {
        write_store(&nest->tile, store, value);
    } else if (store->value->kind == EXPR_OPERATION && value.binding == BINDS_NAME &&
               !buffer->is_reassigned) {
        map_put(writer->cx, &writer->names, buffer,
                value.text); /* it is in a new variable already */
    } else {
        const char *name = buffer_text(writer, buffer);
        write_line(writer, "%s%s %s = %s;", buffer->is_reassigned ? "" : "const ",
                   variable_type(writer->unit, value.dtype), name, value.text);
    }
}

static bool is_set_here(const Kernel *kernel, const KernelExpr *expr) {
    const Buffer *home = expr->kind == EXPR_LOAD ? home_of(expr->access->buffer) : NULL;
    if (!home || !home->lanes) return false;
    FOR_EACH(store, kernel->stores)
        if (home_of(store.access->buffer) == home) return true;
    return false;
}

/* So many values could not all wait in registers. A filled buffer is none that the kernel reads. */
static bool is_stored_at_once(const Kernel *kernel, const Store *store) {
    enum { MOST_WAITING_VALUES = 8 };
    return kernel->stores.count > MOST_WAITING_VALUES && store->use == USE_FILL;
}

/* The other values come before any store, which may overwrite what they read. */
static void write_stores(Nest *nest, bool per_term) {
    Tile *tile = &nest->tile;
    const Kernel *kernel = tile->kernel;
    CValue *values = NEW_ARRAY(tile->writer->cx, CValue, kernel->stores.count);
    for (int i = 0; i < kernel->stores.count; i++) {
        const Store *store = &kernel->stores.items[i];
        if (store->per_term != per_term) continue;
        values[i] = (kernel->zips_rows ? zipped_value : value_of)(tile, store->value);
        if (is_stored_at_once(kernel, store)) {
            write_store(tile, store, values[i]);
            values[i].text = NULL;
            continue;
        }
        if (is_set_here(kernel, store->value)) values[i].binding = BINDS_TERM; /* so it is copied */
        if (kernel->stores.count > 1 && kernel->rank)
            values[i] = named_value(tile, values[i], name_of(tile, store->value));
    }
    for (int i = 0; i < kernel->stores.count; i++) {
        const Store *store = &kernel->stores.items[i];
        if (!values[i].text) continue;
        if (store->access->buffer->type.rank)
            write_store(tile, store, values[i]);
        else
            store_scalar(nest, store, values[i]);
    }
}

/* GCC never fuses Helium's multiply-adds, one form of which takes a scalar as it is. */
static bool write_helium_product(Tile *tile, CValue total) {
    const Kernel *kernel = tile->kernel;
    if (tile->writer->unit->options->target->isa != ISA_HELIUM || !total.is_vector ||
        total.dtype != F32 || combining_op(kernel->reduction) != OP_ADD ||
        kernel->term->kind != EXPR_OPERATION || kernel->term->op != OP_MUL ||
        (has_axis(kernel->combined, tile->vector_axis) && lanes_in_hand(tile) < tile->lanes))
        return false;
    CValue a = value_of(tile, kernel->term->operands[0]),
           b = value_of(tile, kernel->term->operands[1]);
    const char *arguments =
        format(tile->writer->cx, "%s, %s, %s", total.text,
               as_vector(tile, a.is_vector ? a : b).text, (a.is_vector ? b : a).text);
    const char *piece = a.is_vector && b.is_vector ? "add_product" : "add_multiple";
    write_line(tile->writer, "%s = %s;", total.text,
               call_piece(tile, piece, F32, true, arguments).text);
    return true;
}

/* Whether its lanes past the end of the axis are 0, as those of a load from memory are. */
static bool is_zero_filled(const Tile *tile, const KernelExpr *expr) {
    if (expr->kind == EXPR_OPERATION && expr->op == OP_MUL)
        return is_zero_filled(tile, expr->operands[0]) && is_zero_filled(tile, expr->operands[1]);
    return expr->kind == EXPR_LOAD && has_axis(expr->varies, tile->vector_axis) &&
           !home_of(expr->access->buffer)->lanes;
}

static void write_term(Nest *nest) {
    Tile *tile = &nest->tile;
    Context *cx = tile->writer->cx;
    CValue total = *accumulator_of(nest, tile);
    if (write_helium_product(tile, total)) {
        write_stores(nest, true);
        return;
    }
    CValue term = value_of(tile, tile->kernel->term);
    bool adds = combining_op(tile->kernel->reduction) == OP_ADD;
    if (total.is_vector && has_axis(tile->kernel->combined, tile->vector_axis) &&
        lanes_in_hand(tile) < tile->lanes && !(adds && is_zero_filled(tile, tile->kernel->term))) {
        CValue mask = call_piece(tile, "first_lanes", tile->mask_type, true,
                                 format(cx, "%d", lanes_in_hand(tile)));
        mask.dtype = BOOL;
        term =
            apply_operation(tile, OP_WHERE, term.dtype, (CValue[]){mask, term, identity_of(tile)});
    }
    if (is_float(total.dtype) && adds)
        write_line(tile->writer, "%s += %s;", total.text, term.text);
    else
        write_line(tile->writer, "%s = %s;", total.text, combine(tile, total, term).text);
    write_stores(nest, true);
}

static bool is_copy_idle(const Nest *nest) {
    const Tile *tile = &nest->tile;
    return nest->idle_rows &&
           nest->idle_rows >> tile->places[axis_of_nonzeros(tile->kernel)].copy & 1;
}

static void write_innermost(Nest *nest) {
    begin_values(&nest->tile);
    do {
        if (!nest->tile.kernel->term)
            write_stores(nest, false);
        else if (!is_copy_outside_band(&nest->tile) && !is_copy_idle(nest))
            write_term(nest);
    } while (next_copy(&nest->tile));
}

static void declare_accumulators(Nest *nest) {
    Tile *tile = &nest->declared;
    const Kernel *kernel = nest->tile.kernel;
    *tile = nest->tile;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (has_axis(kernel->combined, axis))
            tile->places[axis] = (TileAxis){.copies = kernel->schedule.copies[axis]};
    CWriter *writer = tile->writer;
    int count = copy_count(tile, ~0U);
    CValue start =
        tile->vector_axis == NO_AXIS ? identity_of(tile) : as_vector(tile, identity_of(tile));
    if (count > 1 && start.is_vector) start = named_value(tile, start, "start");
    CValue *accumulators = NEW_ARRAY(writer->cx, CValue, count);
    nest->accumulators = accumulators;
    const char *stem = kernel->reduction == OP_MAX   ? "most"
                       : kernel->reduction == OP_MIN ? "least"
                                                     : "sum";
    FOR_EACH(store, kernel->stores) {
        const char *variable = store.access->buffer->variable;
        if (store.per_term || !variable || writer->is_anonymous) continue;
        stem = format(writer->cx, "%s_%s", variable, stem);
        break;
    }
    enum { ON_A_LINE = 4 };
    Strings line = {0};
    for (int i = 0; i < count; i++) {
        const char *name = claim_name(writer->cx, writer->scope, stem);
        accumulators[i] = (CValue){name, BINDS_NAME, start.dtype, .is_vector = start.is_vector};
        PUSH(writer->cx, line, format(writer->cx, "%s = %s", name, start.text));
        if (line.count < ON_A_LINE && i < count - 1) continue;
        write_line(writer, "%s %s;", value_type(tile, start.dtype, start.is_vector),
                   join(writer->cx, line, ", "));
        line.count = 0;
    }
}

/* Of `count` parts, `step` apart, which it overwrites. */
static CValue combine_pairwise(Tile *tile, CValue *parts, int count, ptrdiff_t step) {
    for (; count > 1; count = (count + 1) / 2)
        for (int i = 0; i < count; i += 2)
            parts[i / 2 * step] = i + 1 < count
                                      ? combine(tile, parts[i * step], parts[(i + 1) * step])
                                      : parts[i * step];
    return parts[0];
}

/* Of the accumulators that share the output in hand. */
static CValue gather_splits(Nest *nest, Tile *tile) {
    const Kernel *kernel = tile->kernel;
    Tile splits = nest->declared;
    CValue *parts = NEW_ARRAY(tile->writer->cx, CValue, copy_count(&splits, kernel->combined));
    int count = 0;
    for (int axis = 0; axis < kernel->rank; axis++) {
        splits.places[axis].copy = 0;
        if (!has_axis(kernel->combined, axis)) splits.places[axis].copies = 1;
    }
    do {
        Tile at = *tile;
        for (int axis = 0; axis < kernel->rank; axis++)
            if (has_axis(kernel->combined, axis)) at.places[axis].copy = splits.places[axis].copy;
        parts[count++] = *accumulator_of(nest, &at);
    } while (next_copy(&splits));
    if (!kernel->pairs_terms) return combine_pairwise(tile, parts, count, 1);
    const char *halves =
        format(tile->writer->cx, "%s, %s", combine_pairwise(tile, parts, count / 2, 2).text,
               combine_pairwise(tile, parts + 1, count / 2, 2).text);
    return call_piece(tile, "sum_pairs", parts->dtype, true, halves);
}

static CValue sum_each_row(Nest *nest, Tile *rows) {
    CWriter *writer = rows->writer;
    TileAxis *place = &rows->places[rows->kernel->schedule.total_axis];
    DType dtype = rows->kernel->term->dtype;
    Strings items = {0};
    for (place->copy = 0; place->copy < place->copies; place->copy++)
        PUSH(writer->cx, items, gather_splits(nest, rows).text);
    const char *name = claim_name(writer->cx, writer->scope, "rows");
    write_line(writer, "const %s %s[%d] = {%s};", value_type(rows, dtype, true), name, rows->lanes,
               join(writer->cx, items, ", "));
    return call_piece(rows, "sum_each", dtype, true, name);
}

static void write_totals(Nest *nest) {
    Tile *tile = &nest->tile;
    const Kernel *kernel = tile->kernel;
    const Tile whole = *tile;
    int total_axis = kernel->schedule.total_axis;
    bool sums_lanes = tile->vector_axis != NO_AXIS && has_axis(kernel->combined, tile->vector_axis);
    if (sums_lanes) tile->vector_axis = total_axis;
    if (total_axis != NO_AXIS) {
        tile->last_lanes = tile->places[total_axis].copies;
        tile->places[total_axis].copies = 1;
    }
    begin_values(tile);
    do {
        if (total_axis != NO_AXIS) {
            Tile rows = *tile;
            rows.places[total_axis] = whole.places[total_axis];
            tile->total = sum_each_row(nest, &rows);
        } else {
            tile->total = gather_splits(nest, tile);
        }
        if (sums_lanes && total_axis == NO_AXIS) {
            const char *piece =
                format(tile->writer->cx, "%s_lanes",
                       op_name(kernel->reduction == OP_CONTRACT ? OP_SUM : kernel->reduction));
            tile->total = call_piece(tile, piece, tile->total.dtype, true, tile->total.text);
            tile->total.is_vector = false;
        }
        write_stores(nest, false);
    } while (next_copy(tile));
    *tile = whole;
}

static void add_back(Nest *nest, const CValue *outer) {
    for (int i = 0; i < copy_count(&nest->declared, ~0U); i++)
        write_line(nest->tile.writer, "%s += %s;", outer[i].text, nest->accumulators[i].text);
    nest->accumulators = outer;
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
        if (!run.start && !run.limit &&
            must_stay_rolled(nest->tile.kernel, axis, run.length / step))
            text_printf(writer->cx, &writer->text, "#pragma GCC unroll 1\n");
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

static void write_axis(Nest *nest, int level) {
    Tile *tile = &nest->tile;
    int axis = tile->kernel->schedule.order[level];
    int64_t size = tile->kernel->dims[axis];
    bool is_vector = axis == tile->vector_axis;
    int width = is_vector ? tile->lanes : 1;
    int copies = tile->kernel->schedule.copies[axis];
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
