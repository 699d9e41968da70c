/* runtime/c/layers*.in read what is laid out here. */
#include "lower/pack_layer.h"

#include "base/text.h"

#include <string.h>

enum { FILTERS_AT_ONCE = 4, WORD_BYTES = 4, HELIUM_BYTES = 16, LEAST_TILE = 3, GREATEST_TILE = 5 };

typedef VECTOR(Scalar) PackedNumbers;

typedef struct {
    Context *cx;
    const IntegerLayer *layer;
    const char *name;
    Isa isa;
    PackedLayer packed;
    PackedNumbers numbers; /* of the table that is being made */
} LayerPacker;

static int64_t rounded_up(int64_t count, int64_t unit) {
    return (count + unit - 1) / unit * unit;
}

static bool has_padding(const IntegerLayer *layer) {
    const WindowAxis axes[] = {layer->down, layer->across};
    const int64_t inputs[] = {layer->input.height, layer->input.width};
    const int64_t results[] = {layer->result.height, layer->result.width};
    for (int i = 0; i < COUNT_OF(axes); i++)
        if (axes[i].padding ||
            (results[i] - 1) * axes[i].stride + (axes[i].size - 1) * axes[i].dilation >= inputs[i])
            return true;
    return false;
}

/* The last tile of a row overlaps the one before it. */
static int cheapest_tile(int64_t width) {
    static const int instructions[GREATEST_TILE + 1] = {[3] = 11, [4] = 13, [5] = 17};
    int best = LEAST_TILE;
    for (int tile = best + 1; tile <= GREATEST_TILE && tile <= width; tile++)
        if (rounded_up(width, tile) / tile * instructions[tile] <=
            rounded_up(width, best) / best * instructions[best])
            best = tile;
    return best;
}

/* Then two products always add up within 16 bits. */
static bool has_symmetric_weights(const IntegerLayer *layer) {
    for (int64_t i = 0; i < layer->weights.count; i++)
        if (layer->weights.elements[i].whole == INT8_MIN) return false;
    return true;
}

static void choose_method(LayerPacker *p) {
    const IntegerLayer *layer = p->layer;
    PackedLayer *packed = &p->packed;
    int64_t groups = layer_groups(layer), depth = layer_depth(layer);
    int taps = (int)(layer->down.size * layer->across.size);
    packed->tap_count = (int)layer->down.size;
    packed->depth = depth;
    if (groups > 1) {
        bool is_tuned = (p->isa == ISA_DSP || p->isa == ISA_HELIUM) &&
                        groups % FILTERS_AT_ONCE == 0 && groups == layer->input.channels &&
                        groups == layer->result.channels;
        packed->method = is_tuned ? PRODUCT_DEPTHWISE : PRODUCT_GROUPS;
        packed->tap_count += taps;
        if (is_tuned && p->isa == ISA_HELIUM && groups % HELIUM_BYTES == 0 &&
            has_symmetric_weights(layer))
            packed->tile = HELIUM_BYTES;
        return;
    }
    packed->depth = rounded_up(depth, p->isa == ISA_DSP      ? WORD_BYTES
                                      : p->isa == ISA_HELIUM ? HELIUM_BYTES
                                                             : 1);
    packed->gathers = taps > 1 || packed->depth > depth;
    packed->work_bytes = packed->gathers ? packed->depth : 0;
    if (p->isa != ISA_DSP || layer->result.width < LEAST_TILE) return;
    packed->method = PRODUCT_TILES;
    packed->tile = cheapest_tile(layer->result.width);
    packed->work_bytes += 2 * packed->depth * packed->tile + WORD_BYTES - 1;
}

static void add_number(LayerPacker *p, int64_t number) {
    PUSH(p->cx, p->numbers, (Scalar){.whole = number});
}

/* 0 past the last filter, and past the end of each. */
static int64_t weight_at(const IntegerLayer *layer, int64_t filter, int64_t position) {
    int64_t depth = layer_depth(layer);
    if (filter >= layer->result.channels || position >= depth) return 0;
    return layer->weights.elements[filter * depth + position].whole;
}

/* So many filters take turns to give a run of their weights. */
static void interleave_filters(LayerPacker *p, int filters, int run) {
    for (int64_t first = 0; first < p->layer->result.channels; first += filters)
        for (int64_t start = 0; start < p->packed.depth; start += run)
            for (int i = 0; i < filters * run; i++)
                add_number(p, weight_at(p->layer, first + i / run, start + i % run));
}

/* As halfwords, two taps of a channel to a word. A last tap alone is widened as it lies, which
 * leaves channels 2 and 3 in the upper halves. */
static void pair_taps(LayerPacker *p) {
    int64_t taps = p->packed.depth;
    for (int64_t first = 0; first < p->layer->result.channels; first += FILTERS_AT_ONCE)
        for (int64_t tap = 0; tap < taps; tap += 2)
            for (int i = 0; i < FILTERS_AT_ONCE; i++) {
                bool is_swapped = tap + 1 == taps && i >= 2;
                add_number(p, weight_at(p->layer, first + i, tap + is_swapped));
                add_number(p, weight_at(p->layer, first + i, tap + !is_swapped));
            }
}

/* Little-endian words, since LDM needs them aligned. */
static void join_into_words(LayerPacker *p, int bits) {
    int each = 32 / bits, count = p->numbers.count / each;
    for (int i = 0; i < count; i++) {
        uint32_t word = 0;
        for (int part = 0; part < each; part++)
            word |= ((uint32_t)p->numbers.items[i * each + part].whole & ((1U << bits) - 1))
                    << part * bits;
        p->numbers.items[i].whole = (int32_t)word;
    }
    p->numbers.count = count;
}

static DType lay_out_weights(LayerPacker *p) {
    ProductMethod method = p->packed.method;
    if (method == PRODUCT_GROUPS || (p->isa != ISA_DSP && p->isa != ISA_HELIUM)) {
        interleave_filters(p, 1, 1);
        return I8;
    }
    if (p->isa == ISA_HELIUM) {
        interleave_filters(p, p->packed.tile ? p->packed.tile : FILTERS_AT_ONCE,
                           method == PRODUCT_DEPTHWISE ? 1 : HELIUM_BYTES);
        return I8;
    }
    if (method == PRODUCT_DEPTHWISE)
        pair_taps(p);
    else
        interleave_filters(p, method == PRODUCT_TILES ? 1 : FILTERS_AT_ONCE, WORD_BYTES);
    join_into_words(p, method == PRODUCT_DEPTHWISE ? 16 : 8);
    return I32;
}

/* Padding holds the input's zero point, so that can be taken from every sum beforehand. */
static void add_biases(LayerPacker *p) {
    const IntegerLayer *layer = p->layer;
    for (int64_t filter = 0; filter < rounded_up(layer->result.channels, FILTERS_AT_ONCE);
         filter++) {
        int64_t bias = filter < layer->bias.count ? layer->bias.elements[filter].whole : 0;
        for (int64_t i = 0; i < layer_depth(layer); i++)
            bias -= layer->zero_points[0] * weight_at(layer, filter, i);
        add_number(p, (int32_t)bias);
    }
}

/* The multipliers and then the shifts, each in whole vectors. */
static void add_factors(LayerPacker *p) {
    const IntegerLayer *layer = p->layer;
    int64_t count = layer->multipliers.count, room = rounded_up(count, FILTERS_AT_ONCE);
    p->packed.only_shifts_right = layer->shifts.count > 0;
    for (int64_t i = 0; i < layer->shifts.count; i++)
        p->packed.only_shifts_right &=
            layer->shifts.elements[i].whole < 0 || !layer->multipliers.elements[i].whole;
    bool is_doubled = p->isa == ISA_DSP && p->packed.only_shifts_right;

    for (int64_t i = 0; i < room; i++) {
        Scalar multiplier = layer->multipliers.elements[i % count];
        int32_t word = (int32_t)multiplier.whole;
        if (!layer->shifts.count)
            memcpy(&word, &(float){(float)multiplier.real}, sizeof word);
        else if (is_doubled)
            word = word ? (int32_t)(2 * (uint32_t)word) : INT32_MIN;
        add_number(p, word);
    }
    for (int64_t i = 0; layer->shifts.count && i < room; i++) {
        /* A multiplier of 0 becomes the least that there is, which also gives 0. */
        int64_t shift = layer->multipliers.elements[i % count].whole
                            ? layer->shifts.elements[i % count].whole
                            : -31;
        add_number(p, is_doubled ? -shift - 1 : shift);
    }
}

/* Helium's sixteen channels come out of their widening as a 4 x 4 matrix transposed. */
static void transpose_sixteens(LayerPacker *p) {
    for (int i = 0; i < p->numbers.count / HELIUM_BYTES * HELIUM_BYTES; i++) {
        int mirror = i - i % HELIUM_BYTES + i % 4 * 4 + i / 4 % 4;
        if (mirror <= i) continue;
        Scalar number = p->numbers.items[i];
        p->numbers.items[i] = p->numbers.items[mirror];
        p->numbers.items[mirror] = number;
    }
}

Buffer *new_table(Context *cx, LoopCode *code, DType dtype, LayerTable table, const char *name) {
    Buffer *buffer =
        new_buffer(cx, code, IN_CONSTANT, tensor_type(cx, dtype, 1, &table.count), name, NOWHERE);
    buffer->elements = table.elements;
    return buffer;
}

static Buffer *finish_table(LayerPacker *p, LoopCode *code, DType dtype, const char *role) {
    LayerTable table = {p->numbers.items, p->numbers.count};
    p->numbers = (PackedNumbers){0};
    return new_table(p->cx, code, dtype, table, format(p->cx, "%s_%s", p->name, role));
}

PackedLayer pack_layer(Context *cx, LoopCode *code, const IntegerLayer *layer, const char *name,
                       const Target *target) {
    LayerPacker p = {cx, layer, name, .isa = target->isa};
    if (layer->kind == LAYER_TABLE)
        p.packed.weights = new_table(cx, code, I8, layer->weights, "table");
    if (layer->kind == LAYER_MAX_POOL || layer->kind == LAYER_AVERAGE_POOL)
        p.packed.tap_count = (int)layer->down.size;
    if (layer->kind == LAYER_PRODUCT) {
        choose_method(&p);
        p.packed.weights = finish_table(&p, code, lay_out_weights(&p), "weights");
        for (int64_t i = 0; has_padding(layer) && i < layer->input.channels; i++)
            add_number(&p, layer->zero_points[0]);
        if (p.numbers.count) p.packed.padding = finish_table(&p, code, I8, "padding");
        add_biases(&p);
    }
    if (layer->multipliers.count) {
        add_factors(&p);
        if (p.packed.tile == HELIUM_BYTES) transpose_sixteens(&p);
        p.packed.numbers = finish_table(&p, code, I32, "numbers");
    }
    return p.packed;
}
