/* The private builtins of the quantised layers. */
#include "elab/builtins.h"

#include <math.h>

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

const Builtin quantised_builtins[] = {{"_fixed_point", fixed_point, NULL}, {0}};
