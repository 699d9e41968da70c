/* Addresses, loads and stores, and the sharing of values across a tile. */
#include "emit/tile_values.h"

#include "emit/corners.h"

#include <inttypes.h>
#include <stdlib.h>

/* In weight. A heavier operand gets a line of its own, which also bounds libtcc's nesting. */
enum { HEAVIEST_OPERAND = 5, HEAVIEST_CHOICE = 3 };

int copy_count(const Tile *tile, unsigned axes) {
    int count = 1;
    for (int axis = 0; axis < tile->kernel->rank; axis++)
        if (has_axis(axes, axis)) count *= tile->places[axis].copies;
    return count;
}

int copy_number(const Tile *tile, unsigned axes) {
    int number = 0;
    for (int axis = 0; axis < tile->kernel->rank; axis++) {
        const TileAxis *place = &tile->places[axis];
        number = number * place->copies + (has_axis(axes, axis) ? place->copy : 0);
    }
    return number;
}

/* The axis with the fewest copies runs fastest, so that the fewest shared operands stay in
 * registers. */
bool next_copy(Tile *tile) {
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

int lanes_in_hand(const Tile *tile) {
    const TileAxis *place = &tile->places[tile->vector_axis];
    return place->copy == place->copies - 1 ? tile->last_lanes : tile->lanes;
}

void begin_values(Tile *tile) {
    tile->known =
        NEW_ARRAY(tile->writer->cx, CValue, tile->kernel->exprs.count * copy_count(tile, ~0U));
}

CValue named_value(Tile *tile, CValue value, const char *name) {
    if (value.binding == BINDS_NAME) return value;
    CWriter *writer = tile->writer;
    const char *claimed = claim_local(writer, name, "t");
    write_line(writer, "const %s %s = %s;", value_type(tile, value.dtype, value.is_vector), claimed,
               value.text);
    value.text = claimed;
    value.binding = BINDS_NAME;
    value.weight = 0;
    return value;
}

static void add_term(Context *cx, Text *sum, const char *factor, int64_t scale) {
    if (scale == 0) return;
    text_printf(cx, sum, "%s", sum->length ? (scale < 0 ? " - " : " + ") : (scale < 0 ? "-" : ""));
    if (factor) text_printf(cx, sum, "%s%s", factor, llabs(scale) == 1 ? "" : " * ");
    if (!factor || llabs(scale) != 1) text_printf(cx, sum, "%lld", llabs(scale));
}

static bool differs_by_lane(const Tile *tile, ScaledIndex part) {
    return tile->vector_axis != NO_AXIS && has_axis(part.value->varies, tile->vector_axis);
}

const char *index_text(Tile *tile, const Index *index) {
    Context *cx = tile->writer->cx;
    const Kernel *kernel = tile->kernel;
    Text sum = {0};
    int64_t offset = index->offset;
    FOR_EACH(scaled, index->run_time)
        if (!differs_by_lane(tile, scaled))
            add_term(cx, &sum, operand_text(tile, value_of(tile, scaled.value), BINDS_TERM),
                     scaled.scale);
    for (int level = 0; level < kernel->rank; level++) {
        int axis = kernel->schedule.order[level];
        const TileAxis *place = &tile->places[axis];
        if (place->counter) add_term(cx, &sum, place->counter, index->steps[axis]);
        int64_t width = axis == tile->vector_axis ? tile->lanes : 1;
        offset += index->steps[axis] * (place->start + place->copy * width);
    }
    add_term(cx, &sum, NULL, offset);
    return text_string(&sum);
}

static const char *element_text(Tile *tile, const Access *access) {
    const char *base = buffer_text(tile->writer, access->buffer);
    if (access->buffer->type.rank == 0) return base;
    const char *index = index_text(tile, &access->flat);
    return format(tile->writer->cx, "%s[%s]", base, *index ? index : "0");
}

const char *address_text(Tile *tile, const Access *access) {
    return format(tile->writer->cx, "&%s", element_text(tile, access));
}

static int64_t lane_step(const Tile *tile, const Access *access) {
    return tile->vector_axis == NO_AXIS ? 0 : access->flat.steps[tile->vector_axis];
}

static bool is_gathered(const Tile *tile, const Access *access) {
    return tile->vector_axis != NO_AXIS && has_axis(access->gathers, tile->vector_axis);
}

/* A vector of what each lane adds to index_text. */
static Text lane_offsets(Tile *tile, const Access *access) {
    Context *cx = tile->writer->cx;
    Text sum = {0};
    FOR_EACH(scaled, access->flat.run_time)
        if (differs_by_lane(tile, scaled))
            add_term(cx, &sum,
                     operand_text(tile, as_vector(tile, value_of(tile, scaled.value)), BINDS_TERM),
                     scaled.scale);
    if (lane_step(tile, access))
        add_term(cx, &sum, call_piece(tile, "lane_numbers", I32, true, "").text,
                 lane_step(tile, access));
    return sum;
}

/* The first arguments of a gather or a scatter. */
static const char *gathered_places(Tile *tile, const Access *access) {
    Text offsets = lane_offsets(tile, access);
    const char *first = index_text(tile, &access->flat);
    return format(tile->writer->cx, "%s, %s, %s, %d", buffer_text(tile->writer, access->buffer),
                  *first ? first : "0", text_string(&offsets), lanes_in_hand(tile));
}

static CValue read_vector_variable(Tile *tile, Buffer *home) {
    CValue value = {buffer_text(tile->writer, home), BINDS_NAME, home->type.dtype,
                    .is_vector = true};
    if (value.dtype == BOOL && lane_type(tile->writer->unit, home) != tile->mask_type)
        value = recast(tile, value, BOOL);
    return value;
}

static void set_vector_variable(Tile *tile, const Store *store, CValue value) {
    CWriter *writer = tile->writer;
    Buffer *home = home_of(store->access->buffer);
    DType dtype = lane_type(writer->unit, home);
    value = as_vector(tile, value);
    if (value.dtype == BOOL && dtype != tile->mask_type) value = recast(tile, value, dtype);
    if (home->outlives_scope || map_get(&writer->names, home)) {
        write_line(writer, "%s = %s;", buffer_text(writer, home), value.text);
        return;
    }
    const char *name = value.text;
    if (store->value->kind != EXPR_OPERATION || value.binding != BINDS_NAME ||
        home->is_reassigned || store->value->op == OP_CONVERT) {
        name = claim_local(writer, name_or(home, NULL), "v");
        write_line(writer, "%s%s %s = %s;", home->is_reassigned ? "" : "const ",
                   value_type(tile, dtype, true), name, value.text);
    }
    map_put(writer->cx, &writer->names, home, name);
}

/* A load has to wait until a masked store before it has reached the cache, so what is small enough
 * to be read straight back moves in whole halves instead. */
static bool moves_masked(const Tile *tile, const Access *access) {
    enum { MASKED_VECTOR_BYTES = 64, MOST_BYTES_READ_BACK = 2048 };
    const Buffer *home = home_of(access->buffer);
    DType dtype = home->type.dtype;
    int bytes = tile->lanes * dtypes[dtype].bytes;
    if (!is_float(dtype) || tile->writer->unit->options->target->isa != ISA_AVX512) return false;
    if (home->storage == IN_INPUT || home->storage == IN_CONSTANT)
        return bytes >= MASKED_VECTOR_BYTES / 2;
    return bytes == MASKED_VECTOR_BYTES && buffer_bytes(home) > MOST_BYTES_READ_BACK;
}

/* As for one coordinate of an array of points: a few whole vectors hold all the lanes. */
static bool moves_interleaved(const Tile *tile, const Access *access, int64_t step) {
    enum { WIDEST_STEP = 4 };
    return step > 1 && step <= WIDEST_STEP && moves_masked(tile, access) &&
           lanes_in_hand(tile) * dtypes[access->buffer->type.dtype].bytes == CACHE_LINE;
}

/* Whether `count` elements along the axis, from `first` on in the tile, end a row, and its padding
 * holds the rest of a vector. */
static bool ends_in_padding(const Tile *tile, const Access *access, int axis, int first,
                            int count) {
    Buffer *buffer = access->buffer;
    if (!buffer->row_padding || tile->places[axis].counter) return false;
    Index along = {0};
    along.steps[axis] = 1;
    return same_index(&access->indices[innermost_axis(buffer)], &along) &&
           tile->places[axis].start + first + count == row_length(buffer) &&
           count + buffer->row_padding >= tile->lanes;
}

/* Part of a vector takes shuffles to load, which a product's inner loop has no room for. The lanes
 * that it reads from the padding instead reach no result. */
static bool may_load_padding(const Tile *tile, const Access *access) {
    const Kernel *kernel = tile->kernel;
    int axis = tile->vector_axis;
    return multiplies_loads(kernel) && !has_axis(kernel->combined, axis) &&
           access->varies & kernel->combined &&
           ends_in_padding(tile, access, axis, tile->places[axis].copy * tile->lanes,
                           lanes_in_hand(tile));
}

static CValue load(Tile *tile, const Access *access) {
    Context *cx = tile->writer->cx;
    const Buffer *buffer = access->buffer;
    DType dtype = buffer->type.dtype;
    DType stored = dtype == BOOL && buffer->storage != IN_VARIABLE ? U8 : dtype;
    int64_t step = lane_step(tile, access);
    CValue value = {.dtype = stored};
    if (step && home_of(access->buffer)->lanes)
        return read_vector_variable(tile, home_of(access->buffer));
    if (is_gathered(tile, access)) {
        value = call_piece(tile, "gather", stored, true, gathered_places(tile, access));
    } else if (step == 0) {
        value.text = element_text(tile, access);
        value.binding = buffer->type.rank    ? BINDS_TERM
                        : *value.text == '*' ? BINDS_PREFIX
                                             : BINDS_NAME;
    } else {
        const char *address = address_text(tile, access);
        int lanes = lanes_in_hand(tile);
        if (moves_interleaved(tile, access, step))
            value = call_piece(tile, "load_interleaved", stored, true,
                               format(cx, "%s, %" PRId64, address, step));
        else if (step != 1)
            value = call_piece(tile, "load_strided", stored, true,
                               format(cx, "%s, %" PRId64 ", %d", address, step, lanes));
        else if (lanes < tile->lanes && !may_load_padding(tile, access))
            value = call_piece(tile, moves_masked(tile, access) ? "load_masked" : "load_part",
                               stored, true, format(cx, "%s, %d", address, lanes));
        else
            value = call_piece(tile, "load", stored, true, address);
    }
    if (stored == dtype) return value;
    if (value.is_vector) return apply_operation(tile, OP_CONVERT, BOOL, &value);
    return (CValue){format(cx, "%s != 0", value.text), BINDS_COMPARISON, BOOL, .is_vector = false};
}

static CValue position(Tile *tile, const Access *access) {
    Context *cx = tile->writer->cx;
    const char *first = index_text(tile, &access->flat);
    Text sum = lane_offsets(tile, access);
    if (!sum.length) return (CValue){*first ? first : "0", BINDS_SUM, I32, .is_vector = false};
    if (*first) text_printf(cx, &sum, " + (%s)", first);
    return (CValue){text_string(&sum), BINDS_SUM, I32, .is_vector = true};
}

void write_store(Tile *tile, const Store *store, CValue value) {
    CWriter *writer = tile->writer;
    Context *cx = writer->cx;
    const Access *access = store->access;
    int64_t step = lane_step(tile, access);
    bool scatters = is_gathered(tile, access);
    if (store->adds && !step && !scatters && is_float(value.dtype)) {
        write_line(writer, "%s += %s;", element_text(tile, access), value.text);
        return;
    }
    if (store->adds && !scatters)
        value = apply_operation(tile, OP_ADD, value.dtype, (CValue[]){load(tile, access), value});
    if (home_of(access->buffer)->lanes) {
        set_vector_variable(tile, store, value);
        return;
    }
    if (value.dtype == BOOL && access->buffer->storage != IN_VARIABLE)
        value = apply_operation(tile, OP_CONVERT, U8, &value);
    if (scatters) {
        const char *places = gathered_places(tile, access);
        const char *arguments = format(cx, "%s, %s", places, as_vector(tile, value).text);
        const char *piece = store->adds ? "scatter_add" : "scatter";
        write_line(writer, "%s;", call_piece(tile, piece, value.dtype, true, arguments).text);
        return;
    }
    if (!step) {
        write_line(writer, "%s = %s;", element_text(tile, access), value.text);
        return;
    }
    const char *address = address_text(tile, access);
    const char *vector = as_vector(tile, value).text;
    if (moves_interleaved(tile, access, step) && !store->adds) {
        const char *arguments = format(cx, "%s, %" PRId64 ", %s", address, step, vector);
        write_line(writer, "%s;",
                   call_piece(tile, "store_interleaved", value.dtype, true, arguments).text);
        return;
    }
    int lanes = lanes_in_hand(tile);
    int first = tile->places[tile->vector_axis].copy * tile->lanes;
    if (step == 1 && ends_in_padding(tile, access, tile->vector_axis, first, lanes))
        lanes = tile->lanes;
    const char *partial = moves_masked(tile, access) ? "store_masked" : "store_part";
    const char *piece = step != 1 ? "store_strided" : lanes < tile->lanes ? partial : "store";
    const char *arguments =
        step != 1             ? format(cx, "%s, %" PRId64 ", %s, %d", address, step, vector, lanes)
        : lanes < tile->lanes ? format(cx, "%s, %s, %d", address, vector, lanes)
                              : format(cx, "%s, %s", address, vector);
    write_line(writer, "%s;", call_piece(tile, piece, value.dtype, true, arguments).text);
}

static CValue *known_value(const Tile *tile, const KernelExpr *expr) {
    return &tile->known[expr->number * copy_count(tile, ~0U) + copy_number(tile, expr->varies)];
}

/* One evaluation gives both the sine and the cosine of an angle. */
static bool compute_with_twin(Tile *tile, const KernelExpr *expr, CValue angle) {
    CWriter *writer = tile->writer;
    if ((expr->op != OP_SIN && expr->op != OP_COS) || !writer->unit->options->target->inlines_maths)
        return false;
    FOR_EACH(twin, tile->kernel->exprs) {
        if (twin->kind != EXPR_OPERATION || twin->op != OP_SIN + OP_COS - expr->op ||
            twin->operands[0] != expr->operands[0] || twin->per_term != expr->per_term)
            continue;
        const KernelExpr *of_sine = expr->op == OP_SIN ? expr : twin;
        const KernelExpr *of_cosine = expr->op == OP_SIN ? twin : expr;
        const char *sine = claim_local(writer, of_sine->name, "sine");
        const char *cosine = claim_local(writer, of_cosine->name, "cosine");
        write_line(writer, "%s %s, %s;", value_type(tile, angle.dtype, angle.is_vector), sine,
                   cosine);
        const char *arguments = format(writer->cx, "%s, &%s, &%s", angle.text, sine, cosine);
        write_line(writer, "%s;",
                   call_piece(tile, "sincos", angle.dtype, angle.is_vector, arguments).text);
        *known_value(tile, of_sine) =
            (CValue){sine, BINDS_NAME, angle.dtype, .is_vector = angle.is_vector};
        *known_value(tile, of_cosine) =
            (CValue){cosine, BINDS_NAME, angle.dtype, .is_vector = angle.is_vector};
        return true;
    }
    return false;
}

/* Loads a square of the tile as rows, and turns them into all its columns at once. */
static bool load_transposed(Tile *tile, const KernelExpr *expr) {
    CWriter *writer = tile->writer;
    int axis = transposing_axis(tile->kernel, expr);
    int columns = axis == NO_AXIS ? 0 : tile->places[axis].copies;
    if (columns > tile->lanes || 2 * columns < tile->lanes || columns < 2) return false;
    bool is_whole = columns == tile->lanes || ends_in_padding(tile, expr->access, axis, 0, columns);
    Tile row = *tile;
    row.places[axis].copy = 0;
    const char *name = claim_name(writer->cx, writer->scope, "square");
    Strings loads = {0}; /* first, since an index may need a line of its own */
    for (int lane = 0; lane < lanes_in_hand(tile); lane++, row.places[tile->vector_axis].start++) {
        const char *arguments = address_text(&row, expr->access);
        if (!is_whole) arguments = format(writer->cx, "%s, %d", arguments, columns);
        PUSH(writer->cx, loads,
             call_piece(tile, is_whole ? "load" : "load_part", expr->dtype, true, arguments).text);
    }
    write_line(writer, "%s %s[%d] = {", value_type(tile, expr->dtype, true), name, tile->lanes);
    FOR_EACH(text, loads) write_line(writer, "    %s,", text);
    write_line(writer, "};");
    write_line(writer, "%s;", call_piece(tile, "transpose", expr->dtype, true, name).text);
    for (int *copy = &row.places[axis].copy; *copy < columns; ++*copy)
        *known_value(&row, expr) = (CValue){format(writer->cx, "%s[%d]", name, *copy), BINDS_NAME,
                                            expr->dtype, .is_vector = true};
    return true;
}

/* An element is named as in a formula: `w_kj`. */
const char *name_of(const Tile *tile, const KernelExpr *expr) {
    if (expr->kind == EXPR_TOTAL) return "total";
    if (expr->kind == EXPR_POSITION) return "position";
    if (expr->kind != EXPR_LOAD || tile->writer->is_anonymous) return expr->name;
    Context *cx = tile->writer->cx;
    const Buffer *buffer = expr->access->buffer;
    Text counters = {0};
    for (int level = 0; level < tile->kernel->rank; level++) {
        int axis = tile->kernel->schedule.order[level];
        if (tile->places[axis].counter && expr->access->flat.steps[axis])
            text_printf(cx, &counters, "%s", tile->places[axis].counter);
    }
    return format(cx, "%s_%s",
                  buffer->variable && !buffer->name ? buffer->variable : name_or(buffer, "in"),
                  counters.length ? text_string(&counters) : "item");
}

/* The element that a lane loads from a table, if that is known; or NULL. */
static const Scalar *table_entry(const KernelExpr *expr, int lane) {
    const Access *access = expr->kind == EXPR_LOAD ? expr->access : NULL;
    if (!access || access->buffer->storage != IN_CONSTANT || access->buffer->type.rank != 1 ||
        access->flat.run_time.count)
        return NULL;
    return &access->buffer->elements[access->flat.offset + lane * access->flat.steps[0]];
}

static bool sets_fixed_lanes(const KernelExpr *expr) {
    return expr->kind == EXPR_OPERATION && expr->op == OP_WHERE && is_float(expr->dtype) &&
           table_entry(expr->operands[0], 0) && !expr->operands[1]->varies;
}

static const char *lane_text(Tile *tile, const KernelExpr *expr, int lane) {
    while (sets_fixed_lanes(expr))
        expr = expr->operands[table_entry(expr->operands[0], lane)->whole ? 1 : 2];
    if (table_entry(expr, lane))
        return literal_value(tile, expr->dtype, *table_entry(expr, lane)).text;
    CValue value = value_of(tile, expr);
    if (!value.is_vector) return value.text;
    *known_value(tile, expr) = value = named_value(tile, value, name_of(tile, expr));
    return format(tile->writer->cx, "%s[%d]", value.text, lane);
}

/* Scalars that a constant mask puts in the lanes of a single vector. */
static CValue list_lanes(Tile *tile, const KernelExpr *expr) {
    Context *cx = tile->writer->cx;
    Strings items = {0};
    for (int lane = 0; lane < lanes_in_hand(tile); lane++)
        PUSH(cx, items, lane_text(tile, expr, lane));
    return (CValue){
        format(cx, "(%s){%s}", value_type(tile, expr->dtype, true), join(cx, items, ", ")),
        BINDS_TERM, expr->dtype, .is_vector = true, .weight = 2};
}

/* The scalars of two terms, in alternate lanes. */
static CValue load_pair(Tile *tile, const KernelExpr *expr) {
    Tile first = *tile;
    int *copy = &first.places[longest_axis(tile->kernel, tile->kernel->combined)].copy;
    *copy -= *copy % 2;
    if (known_value(&first, expr)->text) return *known_value(&first, expr);
    CValue pair =
        call_piece(tile, "splat_pair", expr->dtype, true, address_text(&first, expr->access));
    return named_value(tile, pair, name_of(tile, expr));
}

CValue zipped_value(Tile *tile, const KernelExpr *expr) {
    REQUIRE(tile->writer->cx, tile->vector_axis != NO_AXIS && tile->places[0].copies % 2 == 0);
    Tile row = *tile;
    int copy = tile->places[0].copy;
    Strings both = {0};
    for (int i = 0; i < 2; i++) {
        row.places[0].copy = copy - copy % 2 + i;
        CValue value = named_value(tile, value_of(&row, expr), name_of(tile, expr));
        PUSH(tile->writer->cx, both, (*known_value(&row, expr) = value).text);
    }
    return call_piece(tile, copy % 2 ? "zip_high" : "zip_low", expr->dtype, true,
                      join(tile->writer->cx, both, ", "));
}

static CValue compute(Tile *tile, const KernelExpr *expr) {
    switch (expr->kind) {
    case EXPR_CONSTANT: return literal_value(tile, expr->dtype, expr->constant);
    case EXPR_LOAD:
        if (tile->kernel->pairs_terms && expr->varies & tile->kernel->combined &&
            !has_axis(expr->varies, tile->vector_axis))
            return load_pair(tile, expr);
        return load_transposed(tile, expr) ? *known_value(tile, expr) : load(tile, expr->access);
    case EXPR_POSITION: return position(tile, expr->access);
    case EXPR_TOTAL: return tile->total;
    default: break;
    }
    if (tile->kernel->uses_vector_variables && tile->vector_axis != NO_AXIS &&
        expr->operands[0]->varies && sets_fixed_lanes(expr))
        return list_lanes(tile, expr);
    if (permutes_corners(tile, expr)) return permute_corners(tile, expr);
    CValue operands[3] = {0};
    int weight = 1;
    for (int i = 0; i < operand_count(expr); i++) {
        operands[i] = value_of(tile, expr->operands[i]);
        if (operands[i].weight > (expr->op == OP_WHERE ? HEAVIEST_CHOICE : HEAVIEST_OPERAND))
            operands[i] = named_value(tile, operands[i], name_of(tile, expr->operands[i]));
        weight += operands[i].weight;
    }
    if (compute_with_twin(tile, expr, operands[0])) return *known_value(tile, expr);
    Op op = tile->drops_mask && expr == tile->kernel->term ? OP_MUL : expr->op;
    CValue result = apply_operation(tile, op, expr->dtype, operands);
    result.weight = result.binding == BINDS_NAME ? 0 : weight + (result.binding == BINDS_TERM);
    return result;
}

CValue value_of(Tile *tile, const KernelExpr *expr) {
    CValue *known = known_value(tile, expr);
    if (known->text) return *known;
    CValue value = compute(tile, expr);
    if (expr->kind == EXPR_LOAD && value.binding != BINDS_NAME)
        value.weight = tile->kernel->rank ? 1 + value.is_vector : 0;
    bool is_shared = expr->uses > 1 || copy_count(tile, ~expr->varies) > 1;
    if (is_shared && expr->kind != EXPR_CONSTANT && value.binding != BINDS_NAME)
        value = named_value(tile, value, name_of(tile, expr));
    return *known = value;
}
