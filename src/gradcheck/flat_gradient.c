#include "gradcheck/flat_gradient.h"

#include <string.h>

typedef struct {
    const Callable *callable;
    double *cotangent, *gradient;
} FlatGradient;

static size_t float_count(Type type) {
    return type.dtype == F64 ? (size_t)element_count(type) : 0;
}

static double *room_for_floats(Context *cx, NamedArrays leaves) {
    size_t count = 0;
    FOR_EACH(leaf, leaves) count += float_count(leaf.array.type);
    return NEW_ARRAY(cx, double, count);
}

static bool run_backward(const void *code) {
    const FlatGradient *flat = code;
    const double *from = flat->cotangent;
    FOR_EACH(leaf, flat->callable->cotangents) {
        memcpy(leaf.array.data, from, float_count(leaf.array.type) * sizeof *from);
        from += float_count(leaf.array.type);
    }
    if (try_call(flat->callable) != 0) return false;
    double *to = flat->gradient;
    FOR_EACH(leaf, flat->callable->gradients) {
        memcpy(to, leaf.array.data, float_count(leaf.array.type) * sizeof *to);
        to += float_count(leaf.array.type);
    }
    return true;
}

Routine flat_gradient(Context *cx, const Callable *with_gradient) {
    FlatGradient *flat = NEW(cx, FlatGradient);
    *flat = (FlatGradient){with_gradient, room_for_floats(cx, with_gradient->cotangents),
                           room_for_floats(cx, with_gradient->gradients)};
    return (Routine){run_backward, flat, flat->cotangent, flat->gradient};
}
