/* The C for the accumulators of a register tile: their start, their terms and their totals. */
#include "emit/nest.h"
#include "graph/ops.h"

static const CValue *accumulator_of(Nest *nest, const Tile *tile) {
    for (int axis = 0; axis < tile->kernel->rank; axis++)
        nest->declared.places[axis].copy = tile->places[axis].copy;
    return &nest->accumulators[copy_number(&nest->declared, ~0U)];
}

CValue identity_of(Tile *tile) {
    REQUIRE(tile->writer->cx, tile->kernel->term);
    DType dtype = tile->kernel->term->dtype;
    Scalar real = {.real = reduction_identity(tile->kernel->reduction)};
    return literal_value(tile, dtype, convert_scalar(real, F64, dtype));
}

static CValue combine(Tile *tile, CValue total, CValue term) {
    return apply_operation(tile, combining_op(tile->kernel->reduction), total.dtype,
                           (CValue[]){total, term});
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

void write_term(Nest *nest) {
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

void store_absent_term(Tile *tile) {
    FOR_EACH(store, tile->kernel->stores)
        if (store.per_term) write_store(tile, &store, identity_of(tile));
}

void declare_accumulators(Nest *nest) {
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
    REQUIRE(tile->writer->cx, count % 2 == 0);
    const char *halves =
        format(tile->writer->cx, "%s, %s", combine_pairwise(tile, parts, count / 2, 2).text,
               combine_pairwise(tile, parts + 1, count / 2, 2).text);
    return call_piece(tile, "sum_pairs", parts->dtype, true, halves);
}

/* Such as "sum_lanes" or "max_each". */
static const char *reducing_piece(const Tile *tile, const char *kind) {
    Op reduction = tile->kernel->reduction;
    return format(tile->writer->cx, "%s_%s", op_name(reduction == OP_CONTRACT ? OP_SUM : reduction),
                  kind);
}

static CValue reduce_each_row(Nest *nest, Tile *rows) {
    CWriter *writer = rows->writer;
    TileAxis *place = &rows->places[rows->kernel->schedule.total_axis];
    DType dtype = rows->kernel->term->dtype;
    Strings items = {0};
    for (place->copy = 0; place->copy < place->copies; place->copy++)
        PUSH(writer->cx, items, gather_splits(nest, rows).text);
    const char *name = claim_name(writer->cx, writer->scope, "rows");
    write_line(writer, "const %s %s[%d] = {%s};", value_type(rows, dtype, true), name, rows->lanes,
               join(writer->cx, items, ", "));
    return call_piece(rows, reducing_piece(rows, "each"), dtype, true, name);
}

void write_totals(Nest *nest) {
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
            tile->total = reduce_each_row(nest, &rows);
        } else {
            tile->total = gather_splits(nest, tile);
        }
        if (sums_lanes && total_axis == NO_AXIS) {
            const char *piece = reducing_piece(tile, "lanes");
            tile->total = call_piece(tile, piece, tile->total.dtype, true, tile->total.text);
            tile->total.is_vector = false;
        }
        write_stores(nest, false);
    } while (next_copy(tile));
    *tile = whole;
}

void add_back(Nest *nest, const CValue *outer) {
    for (int i = 0; i < copy_count(&nest->declared, ~0U); i++)
        write_line(nest->tile.writer, "%s += %s;", outer[i].text, nest->accumulators[i].text);
    nest->accumulators = outer;
}
