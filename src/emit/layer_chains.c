#include "emit/layer_chains.h"

#include "emit/comments.h"

#include <inttypes.h>

/* The piece of runtime/c that makes a row. */
static const char *kernel_of(const ChainLink *link) {
    static const char *const kinds[] = {
        [LAYER_MAX_POOL] = "max_pool", [LAYER_AVERAGE_POOL] = "average_pool",
        [LAYER_TOTAL] = "total",       [LAYER_ADD] = "add",
        [LAYER_TABLE] = "look_up",     [LAYER_COPY] = "copy"};
    static const char *const methods[] = {[PRODUCT_PIXELS] = "pixels",
                                          [PRODUCT_TILES] = "tiles",
                                          [PRODUCT_DEPTHWISE] = "depthwise",
                                          [PRODUCT_GROUPS] = "groups"};
    IntegerLayerKind kind = link->layer->kind;
    return kind == LAYER_PRODUCT ? methods[link->packed.method] : kinds[kind];
}

/* Those that are 0 go without saying. */
static Strings number_fields(Context *cx, const ChainLink *link) {
    const IntegerLayer *layer = link->layer;
    const struct {
        const char *name;
        int64_t value;
    } numbers[] = {
        {"images", layer->input.images},
        {"height", layer->input.height},
        {"width", layer->input.width},
        {"channels", layer->input.channels},
        {"y_height", layer->result.height},
        {"y_width", layer->result.width},
        {"filters", layer->result.channels},
        {"rows", layer->down.size},
        {"row_stride", layer->down.stride},
        {"row_gap", layer->down.dilation},
        {"top", layer->down.padding},
        {"columns", layer->across.size},
        {"column_stride", layer->across.stride},
        {"column_gap", layer->across.dilation},
        {"left", layer->across.padding},
        {"x_ring", link->inputs[0].ring_rows},
        {"other_ring", link->inputs[1].ring_rows},
        {"y_ring", link->result.ring_rows},
        {"x_zero", layer->zero_points[0]},
        {"other_zero", layer->zero_points[1]},
        {"y_zero", layer->result_zero_point},
        {"least", layer->least},
        {"greatest", layer->greatest},
        {"depth", link->packed.depth},
        {"gathers", link->packed.gathers},
        {"tile", link->packed.tile},
        {"biases", layer->bias.count},
        {"factors", layer->multipliers.count},
        {"only_shifts_right", link->packed.only_shifts_right},
        {"rounds_to_even", layer->multipliers.count && !layer->shifts.count},
    };
    Strings fields = {0};
    for (int i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].value)
            PUSH(cx, fields, format(cx, ".%s = %" PRId64, numbers[i].name, numbers[i].value));
    return fields;
}

static const char *description_of(TranslationUnit *unit, const ChainLink *link) {
    Context *cx = unit->cx;
    Strings fields = number_fields(cx, link);
    const char *const names[] = {"weights", "numbers", "padding"};
    Buffer *const tables[] = {link->packed.weights, link->packed.numbers, link->packed.padding};
    for (int i = 0; i < COUNT_OF(tables); i++)
        if (tables[i])
            PUSH(cx, fields, format(cx, ".%s = %s", names[i], constant_array(unit, tables[i])));
    CWriter lines = {cx, unit, .depth = 1};
    write_line(&lines, "static const %s layer = {%s};",
               runtime_function(unit->runtime, "layer", I8, 1), join(cx, fields, ", "));
    return text_string(&lines.text);
}

/* The kernel is inlined, and so made for this layer's sizes alone. */
static const char *define_layer(TranslationUnit *unit, const ChainLink *link) {
    Context *cx = unit->cx;
    const IntegerLayer *layer = link->layer;
    const char *description = description_of(unit, link);
    const char *kernel =
        runtime_function(unit->runtime, format(cx, "%s_row", kernel_of(link)), I8, 1);
    bool has_other = layer_input_count(layer) == 2, has_work = link->packed.work_bytes;
    int taps = link->packed.tap_count;
    const char *rest = format(
        cx,
        "(const int8_t *x, %s%s *y, %sint32_t row) {\n%s%s    %s(&layer, x, %sy, %s%srow);\n}\n\n",
        has_other ? "const int8_t *other, " : "", layer->kind == LAYER_TOTAL ? "int32_t" : "int8_t",
        has_work ? "int8_t *work, " : "", description,
        taps ? format(cx, "    const int8_t *taps[%d];\n", taps) : "", kernel,
        has_other ? "other, " : "",
        has_work                                                               ? "work, "
        : layer->kind == LAYER_PRODUCT && link->packed.method <= PRODUCT_TILES ? "0, "
                                                                               : "",
        taps ? "taps, " : "");
    const char *name = name_get(&unit->callees, rest);
    if (name) return name;
    name = claim_name(cx, unit->interface->scope,
                      format(cx, "%s_%s_row", unit->interface->prefix, link->name));
    name_put(cx, &unit->callees, rest, name);
    quote_source(unit, &unit->functions, 0, link->at);
    text_printf(cx, &unit->functions, "GRADC_APART void %s%s", name, rest);
    return name;
}

void define_layers(TranslationUnit *unit, const LayerChain *chain) {
    note_tiles(unit->runtime);
    for (int i = 0; i < chain->links.count; i++)
        map_put(unit->cx, &unit->callee_names, &chain->links.items[i],
                define_layer(unit, &chain->links.items[i]));
}

static const char *store_text(CWriter *writer, const LayerChain *chain, RowStore store) {
    if (store.buffer) return buffer_text(writer, store.buffer);
    return format(writer->cx, "%s + %" PRId64, buffer_text(writer, chain->scratch), store.offset);
}

static const char *turn_text(CWriter *writer, const LayerChain *chain, int number,
                             const char *row) {
    Context *cx = writer->cx;
    const ChainLink *link = &chain->links.items[number];
    Strings arguments = {0};
    for (int i = 0; i < layer_input_count(link->layer); i++)
        PUSH(cx, arguments, store_text(writer, chain, link->inputs[i]));
    PUSH(cx, arguments, store_text(writer, chain, link->result));
    if (link->packed.work_bytes) PUSH(cx, arguments, buffer_text(writer, chain->scratch));
    return format(cx, "%s(%s, %s);", (const char *)map_get(&writer->unit->callee_names, link),
                  join(cx, arguments, ", "), row);
}

static void open_count(CWriter *writer, const char *counter, int64_t count) {
    open_block(writer, format(writer->cx, "for (int32_t %s = 0; %s < %" PRId64 "; %s++)", counter,
                              counter, count, counter));
}

void write_chain(CWriter *writer, const LayerChain *chain) {
    Context *cx = writer->cx;
    if (!chain->order) {
        int64_t turns = layer_turns(chain->links.items[0].layer);
        const char *row = turns > 1 ? claim_local(writer, NULL, "row") : "0";
        if (turns > 1) open_count(writer, row, turns);
        write_line(writer, "%s", turn_text(writer, chain, 0, row));
        if (turns > 1) close_block(writer);
        return;
    }
    const char *made = claim_local(writer, NULL, "rows_made"),
               *turn = claim_local(writer, NULL, "turn");
    write_line(writer, "int16_t %s[%d] = {0};", made, chain->links.count);
    open_count(writer, turn, element_count(chain->order->type));
    open_block(writer, format(cx, "switch (%s[%s])", buffer_text(writer, chain->order), turn));
    for (int i = 0; i < chain->links.count; i++)
        write_line(writer, "case %d: %s break;", i,
                   turn_text(writer, chain, i, format(cx, "%s[%d]++", made, i)));
    close_block(writer);
    close_block(writer);
}
