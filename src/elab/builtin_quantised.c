/* The private builtins of the quantised layers. */
#include "elab/builtins.h"
#include "graph/integer_layer.h"

#include <math.h>
#include <string.h>

enum { FRACTION_BITS = 31, GREATEST_SHIFT = 30 };

typedef struct {
    int64_t multiplier;
    int shift;
} FixedPoint;

static FixedPoint to_fixed_point(double real) {
    FixedPoint fixed;
    fixed.multiplier = llround(ldexp(frexp(real, &fixed.shift), FRACTION_BITS));
    if (fixed.multiplier > INT32_MAX) fixed = (FixedPoint){fixed.multiplier / 2, fixed.shift + 1};
    if (fixed.shift < -FRACTION_BITS) return (FixedPoint){0, 0};
    if (fixed.shift > GREATEST_SHIFT) return (FixedPoint){INT32_MAX, GREATEST_SHIFT};
    return fixed;
}

/* Not in the library, where --float would change its precision. */
static Value fixed_point(Elab *e, const Value *arguments) {
    const Node *scales[3];
    Type type = scalar_type(I32);
    for (int i = 0; i < COUNT_OF(scales); i++) {
        scales[i] = demand_constant(e, node_as(e, tensor_of(e, arguments[i]), F32), "a scale");
        if (scales[i]->type.rank) type = with_dtype(scales[i]->type, I32);
    }
    int64_t count = element_count(type);
    Scalar *multipliers = NEW_ARRAY(e->cx, Scalar, count);
    Scalar *shifts = NEW_ARRAY(e->cx, Scalar, count);
    for (int64_t at = 0; at < count; at++) {
        double of[COUNT_OF(scales)];
        for (int i = 0; i < COUNT_OF(scales); i++) {
            if (scales[i]->type.rank && !same_shape(scales[i]->type, type))
                FAIL(e, "a result must have one scale, not %s", type_text(e->cx, type));
            of[i] = constant_element(scales[i], scales[i]->type.rank ? at : 0).real;
        }
        double real = of[0] * of[1] / of[2];
        if (!isfinite(real)) FAIL(e, "a scale must be positive and finite");
        FixedPoint fixed = to_fixed_point(real);
        multipliers[at].whole = fixed.multiplier;
        shifts[at].whole = fixed.shift;
    }
    Value both[] = {strong_value(build_constant(&e->b, type, multipliers)),
                    strong_value(build_constant(&e->b, type, shifts))};
    return tree_value(&e->b, NULL, duplicate(e->cx, both, 2, sizeof *both), 2);
}

static IntegerLayerKind kind_named(Elab *e, Value name) {
    static const char *const names[] = {
        [LAYER_PRODUCT] = "product", [LAYER_MAX_POOL] = "max", [LAYER_AVERAGE_POOL] = "average",
        [LAYER_TOTAL] = "total",     [LAYER_ADD] = "add",      [LAYER_TABLE] = "table"};
    IntegerLayerKind kind = 0;
    while (strcmp(names[kind], demand_string(e, name, "a kind of layer")) != 0) kind++;
    return kind;
}

/* A tensor that is no image is one pixel. */
static ImageShape image_shape(Type type) {
    if (type.rank != 4) return (ImageShape){1, 1, 1, element_count(type)};
    return (ImageShape){type.dims[0], type.dims[1], type.dims[2], type.dims[3]};
}

/* Returns whether it is None or known at compile time. */
static bool read_table(Elab *e, Value value, LayerTable *table) {
    if (value.kind == VALUE_NONE) return true;
    const Node *constant = try_constant(e, tensor_of(e, value).node);
    if (!constant) return false;
    *table = (LayerTable){constant->constant.elements, element_count(constant->type)};
    if (!constant->constant.is_uniform) return true;
    Scalar *elements = NEW_ARRAY(e->cx, Scalar, table->count);
    for (int64_t i = 0; i < table->count; i++) elements[i] = *constant->constant.elements;
    table->elements = elements;
    return true;
}

static bool has_kernel(const IntegerLayer *layer) {
    bool keeps_every_tap = layer->kind == LAYER_PRODUCT && layer_groups(layer) > 1;
    return layer->down.size * (keeps_every_tap ? layer->across.size : 1) <= MOST_LAYER_TAPS;
}

static Value integer_layer(Elab *e, const Value *arguments) {
    enum { KIND, DEFINITION, INPUTS, WINDOW, VALUES, WEIGHTS };
    Node *definition = arguments[DEFINITION].node;
    Nodes operands = {0};
    bool is_known = true;
    for (int i = 0; i < arguments[INPUTS].count; i++) {
        PUSH(e->cx, operands, arguments[INPUTS].items[i].node);
        is_known = is_known && is_static(e, LAST(operands));
        if (!LAST(operands)->type.rank || !element_count(LAST(operands)->type))
            return arguments[DEFINITION];
    }
    if (is_known || !element_count(definition->type)) return arguments[DEFINITION];

    const int64_t *w = demand_integers(e, arguments[WINDOW], "a window").items;
    const int64_t *v = demand_integers(e, arguments[VALUES], "a zero point").items;
    IntegerLayer *layer = NEW(e->cx, IntegerLayer);
    *layer = (IntegerLayer){kind_named(e, arguments[KIND]),
                            image_shape(operands.items[0]->type),
                            image_shape(definition->type),
                            .down = {w[0], w[2], w[4], w[6]},
                            .across = {w[1], w[3], w[5], w[7]},
                            .zero_points = {v[0], v[1]},
                            .result_zero_point = v[2],
                            .least = v[3],
                            .greatest = v[4]};
    LayerTable *tables[] = {&layer->weights, &layer->bias, &layer->multipliers, &layer->shifts};
    for (int i = 0; i < COUNT_OF(tables); i++)
        if (!read_table(e, arguments[WEIGHTS + i], tables[i])) return arguments[DEFINITION];
    if (!has_kernel(layer)) return arguments[DEFINITION];

    Callee *callee = NEW(e->cx, Callee);
    *callee = (Callee){"layer", e->b.at, .layer = layer};
    PUSH(e->cx, callee->results, definition->type);
    PUSH(e->cx, operands, definition);
    Node *call = build_call(&e->b, callee, operands.items, operands.count);
    return strong_value(build_result(&e->b, call, 0));
}

const Builtin quantised_builtins[] = {
    {"_fixed_point", fixed_point, NULL},
    {"_integer_layer", integer_layer, NULL},
    {0},
};
