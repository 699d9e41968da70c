/* Random expressions, made top down for a given shape. */
#include "diff/generator_state.h"

#include "base/map.h"

#include <string.h>

int random_below(uint64_t *state, int limit) {
    *state += 0x632BE59BD9B4E019U;
    return (int)(hash_mix(hash_mix(1, *state), 1) >> 33) % limit;
}

int below(Generator *g, int limit) {
    int made = g->choices.count;
    int choice = !g->script                ? random_below(&g->state, limit)
                 : made < g->script->count ? g->script->items[made] % limit
                                           : 0;
    PUSH(g->cx, g->choices, choice);
    return choice;
}

bool one_in(Generator *g, int count) {
    return below(g, count) == 0;
}

int size_of(Shape shape) {
    int size = 1;
    for (int axis = 0; axis < shape.rank; axis++) size *= shape.dims[axis];
    return size;
}

static bool equal_shapes(Shape a, Shape b) {
    return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof(int)) == 0;
}

Shape with_axis(Shape shape, int axis, int size) {
    for (int j = shape.rank++; j > axis; j--) shape.dims[j] = shape.dims[j - 1];
    shape.dims[axis] = size;
    return shape;
}

Shape without_axis(Shape shape, int axis) {
    shape.rank--;
    for (int j = axis; j < shape.rank; j++) shape.dims[j] = shape.dims[j + 1];
    return shape;
}

Shape resized(Shape shape, int axis, int size) {
    shape.dims[axis] = size;
    return shape;
}

/* For one more axis of `shape`. */
static int random_size(Generator *g, Shape shape) {
    static const int small[] = {1, 2, 2, 3, 3, 4, 5, 7};
    static const int large[] = {8, 9, 15, 16, 17, 31, 32, 33, 48, 70};
    int size = g->is_large && !one_in(g, 4) ? CHOOSE(g, large) : CHOOSE(g, small);
    return size * size_of(shape) > MOST_ELEMENTS ? 2 : size;
}

Shape random_shape(Generator *g) {
    static const int ranks[] = {0, 1, 1, 1, 2, 2, 2, 2, 3, 4};
    Shape shape = {0};
    for (int rank = CHOOSE(g, ranks); rank > 0; rank--)
        shape = with_axis(shape, 0, one_in(g, 50) ? 0 : random_size(g, shape));
    return shape;
}

const char *shape_text(Generator *g, Shape shape) {
    Strings dims = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        PUSH(g->cx, dims, format(g->cx, "%d", shape.dims[axis]));
    return format(g->cx, "[%s]", join(g->cx, dims, ", "));
}

const char *type_of_shape(Generator *g, Shape shape) {
    return format(g->cx, "f64%s", shape.rank ? shape_text(g, shape) : "");
}

const char *subscript(Generator *g, int axis, const char *index) {
    return format(g->cx, "[%.*s%s]", 3 * axis, ":, :, :, :, ", index);
}

const char *new_name(Generator *g, const char *stem) {
    return format(g->cx, "%s%d", stem, g->names++);
}

Variable any_variable(Generator *g) {
    return g->variables.items[below(g, g->variables.count)];
}

const char *fitted(Generator *g, const char *text, Shape from, Shape to) {
    if (equal_shapes(from, to)) return text;
    if (!to.rank) return format(g->cx, "(sum(%s) / %d)", text, size_of(from) + 1);
    if (!size_of(from) || !from.rank)
        return format(g->cx, "broadcast_to(sum(%s), %s)", text, shape_text(g, to));
    const char *part = size_of(from) >= size_of(to)
                           ? format(g->cx, ":%d", size_of(to))
                           : format(g->cx, "arange(%d) %% %d", size_of(to), size_of(from));
    return format(g->cx, "reshape(flatten(%s)[%s], %s)", text, part, shape_text(g, to));
}

const char *leaf(Generator *g, Shape shape) {
    for (int tries = 0; tries < g->variables.count; tries++) {
        Variable variable = any_variable(g);
        if (equal_shapes(variable.shape, shape)) return variable.name;
    }
    if (!g->variables.count || (g->params.count < MOST_PARAMS && one_in(g, 2))) {
        PUSH(g->cx, g->params, (Variable){new_name(g, "p"), shape});
        return LAST(g->params).name;
    }
    Variable variable = any_variable(g);
    return fitted(g, variable.name, variable.shape, shape);
}

/* Each of these may give NULL for a shape that it cannot make. */
typedef const char *Production(Generator *g, Shape shape, int depth);

static const char *call(Generator *g, const char *function, Shape shape, int depth,
                        const char *rest) {
    return format(g->cx, "%s(%s%s)", function, expression(g, shape, depth), rest);
}

static const char *unary(Generator *g, Shape shape, int depth) {
    static const char *const functions[] = {
        "sin",  "cos",  "tanh", "atan",      "sigmoid",      "softplus",   "erf",
        "gelu", "bell", "hump", "safe_root", "shifted_relu", "checkpoint", "root"};
    const char *function = CHOOSE(g, functions);
    return call(g, function, shape, depth, "");
}

static Shape broadcastable(Generator *g, Shape shape) {
    while (shape.rank && one_in(g, 4)) shape = without_axis(shape, 0);
    for (int axis = 0; axis < shape.rank; axis++)
        if (one_in(g, 6)) shape.dims[axis] = 1;
    return shape;
}

static const char *binary(Generator *g, Shape shape, int depth) {
    static const char *const forms[][3] = {{"(", " + ", ")"},
                                           {"(", " - 0.5 * ", ")"},
                                           {"(", " * ", ")"},
                                           {"(", " * ", ")"},
                                           {"(", " / (2 + sin(", ")))"},
                                           {"choose(", ", ", ")"},
                                           {"maximum(", ", 0.1 + ", ")"},
                                           {"pow(2 + sin(", "), tanh(", "))"}};
    const char *const *form = CHOOSE(g, forms);
    const char *left = expression(g, shape, depth);
    const char *right = expression(g, broadcastable(g, shape), depth);
    return format(g->cx, "%s%s%s%s%s", form[0], left, form[1], right, form[2]);
}

static const char *indexed(Generator *g, Shape from, int axis, const char *index, int depth) {
    return format(g->cx, "%s%s", expression(g, from, depth), subscript(g, axis, index));
}

static const char *slice(Generator *g, Shape shape, int depth) {
    if (!shape.rank) return NULL;
    int axis = below(g, shape.rank);
    int count = shape.dims[axis];
    int step = 1 + below(g, 2);
    switch (below(g, 4)) {
    case 0:
        return indexed(g, resized(shape, axis, count * step), axis, format(g->cx, "::-%d", step),
                       depth);
    case 1:
        return indexed(g, resized(shape, axis, count + 1), axis, format(g->cx, "k:k + %d", count),
                       depth);
    case 2:
        return indexed(g, resized(shape, axis, ID_LIMIT), axis,
                       format(g->cx, "ids[arange(%d) %% %d]", count, ID_COUNT), depth);
    default:
        return indexed(g, resized(shape, axis, 1 + count * step), axis,
                       format(g->cx, "1::%d", step), depth);
    }
}

static const char *item(Generator *g, Shape shape, int depth) {
    if (shape.rank == MOST_AXES) return NULL;
    Counter index = {one_in(g, 2) ? "k" : "-1", 2};
    if (g->counters.count) index = g->counters.items[below(g, g->counters.count)];
    int axis = one_in(g, 2) ? 0 : below(g, shape.rank + 1);
    return indexed(g, with_axis(shape, axis, index.trips + one_in(g, 4)), axis, index.name, depth);
}

static const char *rearranged(Generator *g, Shape shape, int depth) {
    if (shape.rank < 2) return NULL;
    int last = shape.rank - 1;
    Shape swapped = resized(resized(shape, last, shape.dims[last - 1]), last - 1, shape.dims[last]);
    if (one_in(g, 3))
        return call(g, "reshape", swapped, depth, format(g->cx, ", %s", shape_text(g, shape)));
    return format(g->cx, "%s.T", expression(g, swapped, depth));
}

static const char *joined(Generator *g, Shape shape, int depth) {
    if (!shape.rank) return NULL;
    int axis = below(g, shape.rank);
    int count = below(g, shape.dims[axis] + 1);
    const char *first = expression(g, resized(shape, axis, count), depth);
    Shape rest = resized(shape, axis, shape.dims[axis] - count);
    const char *second =
        one_in(g, 4) ? format(g->cx, "zeros(%s)", shape_text(g, rest)) : expression(g, rest, depth);
    return format(g->cx, "concat((%s, %s), %d)", first, second, axis);
}

static const char *reduced(Generator *g, Shape shape, int depth) {
    static const char *const functions[] = {"mean",      "mean", "max",    "min",
                                            "logsumexp", "var",  "product"};
    if (shape.rank == MOST_AXES) return NULL;
    const char *function = CHOOSE(g, functions);
    int axis = below(g, shape.rank + 1);
    Shape from = with_axis(shape, axis, random_size(g, shape));
    return call(g, function, from, depth, format(g->cx, ", axis = %d", axis));
}

static const char *along_axis(Generator *g, Shape shape, int depth) {
    static const char *const functions[] = {"softmax", "log_softmax", "running"};
    if (!shape.rank || !size_of(shape)) return NULL;
    const char *function = CHOOSE(g, functions);
    return call(g, function, shape, depth, format(g->cx, ", %d", below(g, shape.rank)));
}

static const char *product(Generator *g, Shape shape, int depth) {
    int last = shape.rank - 1;
    int inner = one_in(g, 30) ? 0 : random_size(g, shape.rank > 2 ? shape : (Shape){0});
    Shape sides[2] = {{1, {inner}}, {1, {inner}}};
    if (shape.rank >= 2) {
        sides[0] = resized(shape, last, inner);
        sides[1] = resized(shape, last - 1, inner);
        while (sides[1].rank > 2 && one_in(g, 2)) sides[1] = without_axis(sides[1], 0);
    } else if (shape.rank) {
        int side = below(g, 2);
        sides[side] = with_axis(sides[side], side, shape.dims[0]);
    }
    const char *left = expression(g, sides[0], depth);
    return format(g->cx, "(%s @ %s / %d)", left, expression(g, sides[1], depth), 1 + inner / 4);
}

static const char *windowed(Generator *g, Shape shape, int depth) {
    if (shape.rank < 3 || !size_of(shape) || size_of(shape) > MOST_ELEMENTS / 4) return NULL;
    int size = 1 + below(g, 3);
    int stride = 1 + below(g, 2);
    int padding = size == 3 && one_in(g, 2);
    Shape input = shape;
    Shape kernel = resized(shape, 0, shape.dims[1]);
    for (int axis = 2; axis < shape.rank; axis++) {
        input.dims[axis] = (shape.dims[axis] - 1) * stride + size - 2 * padding + below(g, stride);
        kernel.dims[axis] = size;
    }
    const char *options = format(g->cx, "stride = %d, padding = %d", stride, padding);
    if (one_in(g, 3)) {
        const char *pool =
            format(g->cx, "%s_pool%dd", one_in(g, 2) ? "max" : "avg", shape.rank - 2);
        return call(g, pool, input, depth, format(g->cx, ", %d, %s", size, options));
    }
    input.dims[1] = kernel.dims[1] = 1 + below(g, 4);
    const char *weights = expression(g, kernel, 0);
    return call(g, format(g->cx, "conv%dd", shape.rank - 2), input, depth,
                format(g->cx, ", %s / %d, %s", weights, size * size, options));
}

static const char *factorised(Generator *g, Shape shape, int depth) {
    static const char *const solvers[] = {"pivoted_solve", "cholesky_solve", "upper_solve"};
    int n = shape.rank ? shape.dims[0] : 1 + below(g, 5);
    if (shape.rank > 2 || n == 0 || n > 9) return NULL;
    Shape square = {2, {n, n}};
    if (!shape.rank) return call(g, "pivoted_det", square, depth, "");
    const char *solver = CHOOSE(g, solvers);
    return call(g, solver, square, depth, format(g->cx, ", %s", expression(g, shape, depth)));
}

static const char *comprehension(Generator *g, Shape shape, int depth) {
    if (!shape.rank || !shape.dims[0] || g->counters.count > 1) return NULL;
    PUSH(g->cx, g->counters, (Counter){new_name(g, "i"), shape.dims[0]});
    const char *row = expression(g, without_axis(shape, 0), depth);
    return format(g->cx, "[%s for %s in range(%d)]", row, POP(g->counters).name, shape.dims[0]);
}

static const char *summed_range(Generator *g, Shape shape, int depth) {
    if (g->counters.count > 1 || shape.rank == MOST_AXES) return NULL;
    int trips = 1 + below(g, 4);
    PUSH(g->cx, g->counters, (Counter){new_name(g, "i"), trips});
    const char *term = expression(g, shape, depth);
    return format(g->cx, "mean([%s for %s in range(k + %d)], 0)", term, POP(g->counters).name,
                  trips - g->k);
}

static const char *closure_call(Generator *g, Shape shape, int depth) {
    if (!g->closures.count) return NULL;
    Closure closure = g->closures.items[below(g, g->closures.count)];
    return fitted(g, call(g, closure.name, closure.argument, depth, ""), closure.result, shape);
}

const char *expression(Generator *g, Shape shape, int depth) {
    static Production *const productions[] = {
        unary,    unary,      binary,     binary,        binary,       slice,        item,
        item,     rearranged, joined,     reduced,       along_axis,   product,      product,
        windowed, windowed,   factorised, comprehension, summed_range, closure_call, closure_call};
    const char *text = NULL;
    while (!text && depth > 0 && size_of(shape) <= MOST_ELEMENTS && !one_in(g, 8))
        text = CHOOSE(g, productions)(g, shape, depth - 1);
    return text ? text : leaf(g, shape);
}
