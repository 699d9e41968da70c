/* Expressions are made top down, for a given shape. */
#include "diff/generator.h"

#include "base/limits.h"
#include "base/map.h"
#include "base/text.h"

#include <string.h>

enum { MOST_AXES = 4, MOST_PARAMS = 6, MOST_ELEMENTS = 6000, SMALL_ELEMENTS = 24 };

/* A derivative that reaches back through earlier trips can be one order higher on each. */
enum { MOST_LINKED_TRIPS = 4 };

typedef struct {
    int rank;
    int dims[MOST_AXES + 1];
} Shape;

typedef struct {
    const char *name;
    Shape shape;
} Variable;

typedef struct {
    const char *name;
    int trips;
} Counter;

typedef struct {
    Context *cx;
    uint64_t state;
    bool is_large;
    int names, derivatives;
    VECTOR(Variable) params, variables;
    VECTOR(Counter) counters;
} Generator;

typedef struct {
    Text rolled, unrolled;
} Code;

#define CHOOSE(g, choices) ((choices)[below(g, COUNT_OF(choices))])

int random_below(uint64_t *state, int limit) {
    *state += 0x632BE59BD9B4E019U;
    return (int)(hash_mix(hash_mix(1, *state), 1) >> 33) % limit;
}

static int below(Generator *g, int limit) {
    return random_below(&g->state, limit);
}

static bool one_in(Generator *g, int count) {
    return below(g, count) == 0;
}

static int size_of(Shape shape) {
    int size = 1;
    for (int axis = 0; axis < shape.rank; axis++) size *= shape.dims[axis];
    return size;
}

static bool equal_shapes(Shape a, Shape b) {
    return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof(int)) == 0;
}

static Shape with_axis(Shape shape, int axis, int size) {
    for (int j = shape.rank++; j > axis; j--) shape.dims[j] = shape.dims[j - 1];
    shape.dims[axis] = size;
    return shape;
}

static Shape without_axis(Shape shape, int axis) {
    shape.rank--;
    for (int j = axis; j < shape.rank; j++) shape.dims[j] = shape.dims[j + 1];
    return shape;
}

static Shape resized(Shape shape, int axis, int size) {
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

static Shape random_shape(Generator *g) {
    static const int ranks[] = {0, 1, 1, 1, 2, 2, 2, 2, 3, 4};
    Shape shape = {0};
    for (int rank = CHOOSE(g, ranks); rank > 0; rank--)
        shape = with_axis(shape, 0, one_in(g, 50) ? 0 : random_size(g, shape));
    return shape;
}

static const char *shape_text(Generator *g, Shape shape) {
    Strings dims = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        PUSH(g->cx, dims, format(g->cx, "%d", shape.dims[axis]));
    return format(g->cx, "[%s]", join(g->cx, dims, ", "));
}

static const char *subscript(Generator *g, int axis, const char *index) {
    return format(g->cx, "[%.*s%s]", 3 * axis, ":, :, :, :, ", index);
}

static const char *new_name(Generator *g, const char *stem) {
    return format(g->cx, "%s%d", stem, g->names++);
}

static Variable any_variable(Generator *g) {
    return g->variables.items[below(g, g->variables.count)];
}

/* Any tensor, made into that shape. */
static const char *fitted(Generator *g, const char *text, Shape from, Shape to) {
    if (equal_shapes(from, to)) return text;
    if (!to.rank) return format(g->cx, "(sum(%s) / %d)", text, size_of(from) + 1);
    if (!size_of(from) || !from.rank)
        return format(g->cx, "broadcast_to(sum(%s), %s)", text, shape_text(g, to));
    const char *part = size_of(from) >= size_of(to)
                           ? format(g->cx, ":%d", size_of(to))
                           : format(g->cx, "arange(%d) %% %d", size_of(to), size_of(from));
    return format(g->cx, "reshape(flatten(%s)[%s], %s)", text, part, shape_text(g, to));
}

static const char *leaf(Generator *g, Shape shape) {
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

static const char *expression(Generator *g, Shape shape, int depth);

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

static const char *expression(Generator *g, Shape shape, int depth) {
    static Production *const productions[] = {
        unary,   unary,   binary,     binary,   binary,     slice,
        item,    item,    rearranged, joined,   reduced,    along_axis,
        product, product, windowed,   windowed, factorised, comprehension};
    const char *text = NULL;
    while (!text && depth > 0 && size_of(shape) <= MOST_ELEMENTS && !one_in(g, 8))
        text = CHOOSE(g, productions)(g, shape, depth - 1);
    return text ? text : leaf(g, shape);
}

static void add_line(Generator *g, Code *code, int depth, const char *line) {
    text_printf(g->cx, &code->rolled, "%*s%s\n", 4 * depth, "", line);
    text_printf(g->cx, &code->unrolled, "%*s%s\n", 4 * depth, "", line);
}

static const char *define(Generator *g, Shape shape, const char *value) {
    PUSH(g->cx, g->variables, (Variable){new_name(g, "v"), shape});
    return format(g->cx, "%s = %s", LAST(g->variables).name, value);
}

static const char *definition(Generator *g) {
    Shape shape = g->variables.count && one_in(g, 2) ? any_variable(g).shape : random_shape(g);
    return define(g, shape, expression(g, shape, 1 + below(g, 3)));
}

static const char *update(Generator *g) {
    Variable target = any_variable(g);
    Shape shape = target.shape;
    const char *part = "";
    if (shape.rank && size_of(shape) && one_in(g, 2)) {
        int axis = below(g, shape.rank);
        int size = shape.dims[axis];
        if (one_in(g, 3)) {
            part = subscript(g, axis, format(g->cx, "ids %% %d", size));
            shape = resized(shape, axis, ID_COUNT);
        } else if (one_in(g, 3)) {
            part = subscript(g, axis, "::2");
            shape = resized(shape, axis, (size + 1) / 2);
        } else {
            Counter index = g->counters.count ? LAST(g->counters) : (Counter){"k", 2};
            part = subscript(g, axis,
                             index.trips <= size ? index.name
                                                 : format(g->cx, "%s %% %d", index.name, size));
            shape = without_axis(shape, axis);
        }
    }
    const char *assign = one_in(g, 2) ? "=" : "+=";
    return format(g->cx, "%s%s %s sin(%s)", target.name, part, assign,
                  expression(g, shape, below(g, 3)));
}

/* Of a function of x and of another variable, which may or may not depend on x. */
static const char *derivative(Generator *g) {
    Variable x = any_variable(g);
    int trips = 1;
    FOR_EACH(counter, g->counters) trips *= counter.trips;
    Variable y = trips <= MOST_LINKED_TRIPS ? any_variable(g) : x;
    if (g->derivatives++ >= 2) return update(g);
    const char *of = format(g->cx, "sin(%s + %s)", y.name, fitted(g, x.name, x.shape, y.shape));
    const char *step =
        format(g->cx, "grad(%s, %s)",
               fitted(g, format(g->cx, "[%s]", of), with_axis(y.shape, 0, 1), (Shape){0}), x.name);
    if (one_in(g, 3))
        return define(g, y.shape, format(g->cx, "tanh(jvp(%s, %s, cos(%s)))", of, x.name, x.name));
    if (size_of(x.shape) <= SMALL_ELEMENTS && size_of(y.shape) <= SMALL_ELEMENTS && one_in(g, 2) &&
        1 + y.shape.rank + x.shape.rank <= LIMIT_RANK)
        step = fitted(g, format(g->cx, "flatten(jacobian([%s], %s))", of, x.name),
                      (Shape){1, {size_of(x.shape) * size_of(y.shape)}}, x.shape);
    return one_in(g, 2) ? define(g, x.shape, format(g->cx, "tanh(%s)", step))
                        : format(g->cx, "%s -= tanh(%s)", x.name, step);
}

static void add_statements(Generator *g, Code *code, int depth, int count);

static void add_block(Generator *g, Code *code, int depth) {
    int known = g->variables.count;
    add_statements(g, code, depth + 1, below(g, 3));
    int inner = g->variables.count;
    const char *used = inner > known ? LAST(g->variables).name : "0.3";
    g->variables.count = known;
    add_line(g, code, depth + 1,
             inner > known
                 ? format(g->cx, "%s + sin(sum(%s) / (1 + size(%s)))", update(g), used, used)
                 : update(g));
}

static void add_loop(Generator *g, Code *code, int depth) {
    static const int trip_counts[] = {1, 2, 3, 4, 4, 8, 11, 19};
    int trips = g->counters.count || g->is_large ? 2 + below(g, 3) : CHOOSE(g, trip_counts);
    const char *name = new_name(g, "t");
    bool descends = one_in(g, 5);
    PUSH(g->cx, g->counters, (Counter){name, trips});
    Code body = {0};
    add_block(g, &body, depth);
    g->counters.count--;
    const char *range =
        descends ? format(g->cx, "%d, -1, -1", trips - 1) : format(g->cx, "%d", trips);
    text_printf(g->cx, &code->rolled, "%*sfor %s in range(%s) {\n%s%*s}\n", 4 * depth, "", name,
                range, text_string(&body.rolled), 4 * depth, "");
    for (int trip = 0; trip < trips; trip++)
        text_printf(g->cx, &code->unrolled, "%*s%s = %d\n%s", 4 * depth, "", name,
                    descends ? trips - 1 - trip : trip, text_string(&body.unrolled));
}

static void add_branch(Generator *g, Code *code, int depth) {
    const char *condition = one_in(g, 2) ? "k == 0" : "k == 1";
    if (g->counters.count && one_in(g, 2))
        condition = format(g->cx, "(%s + k) %% 3 > 0", LAST(g->counters).name);
    else if (one_in(g, 4))
        condition = format(g->cx, "sum(%s) > 0.137", any_variable(g).name);
    add_line(g, code, depth, format(g->cx, "if %s {", condition));
    add_block(g, code, depth);
    if (one_in(g, 2)) {
        add_line(g, code, depth, "} else {");
        add_block(g, code, depth);
    }
    add_line(g, code, depth, "}");
}

static void add_statements(Generator *g, Code *code, int depth, int count) {
    for (; count > 0; count--) {
        switch (below(g, depth < 3 ? 10 : 6)) {
        case 0:
        case 1: add_line(g, code, depth, definition(g)); break;
        case 2:
        case 3: add_line(g, code, depth, update(g)); break;
        case 4:
        case 5: add_line(g, code, depth, derivative(g)); break;
        case 6:
        case 7: add_branch(g, code, depth); break;
        default: add_loop(g, code, depth);
        }
    }
}

static const char *const helpers[] = {
    "bell(x) = exp(-x^2)",
    "hump(x) = log(1 + x * x)",
    "root(x) = sqrt(1 + x^2)",
    "safe_root(x) = where(x > 0.137, sqrt(x), 0.3 * x)",
    "shifted_relu(x) = relu(x - 0.137)",
    "choose(x, y) = where(x > 0.137, y, x)",
    "product(x, axis) = prod(cos(x), axis)",
    "running(x, axis) = sin(cumsum(x, axis))",
    "dominant(a) = sin(a) / shape(a, 0) + 2 * eye(shape(a, 0))",
    "pivoted_solve(a, b) = solve(flip(dominant(a), 0), b)",
    "pivoted_det(a) = det(flip(dominant(a), 0) / 2)",
    "cholesky_solve(a, b) = solve_triangular(cholesky(dominant(a)), b)",
    "upper_solve(a, b) = solve_triangular(dominant(a), b, lower = false)",
};

static const char *parameter_list(Generator *g, const char *prefix, bool is_typed) {
    Text list = {0};
    FOR_EACH(param, g->params) {
        text_printf(g->cx, &list, ", %s%s", prefix, param.name);
        if (is_typed)
            text_printf(g->cx, &list, ": f64%s",
                        param.shape.rank ? shape_text(g, param.shape) : "");
    }
    return text_string(&list);
}

static const char *model_text(Generator *g, const char *body) {
    Context *cx = g->cx;
    Text text = {0};
    for (int i = 0; i < COUNT_OF(helpers); i++) text_printf(cx, &text, "fn %s\n", helpers[i]);
    const char *indices = format(cx, "k: i32, ids: i32[%d]", ID_COUNT);
    text_printf(cx, &text, "export fn value(%s%s) {\n%s}\n", indices,
                parameter_list(g, "param ", true), body);
    text_printf(cx, &text, "export fn slope(%s%s%s) {\n    y = value(k, ids%s)\n    return 0",
                indices, parameter_list(g, "", true), parameter_list(g, "d", true),
                parameter_list(g, "", false));
    FOR_EACH(param, g->params) text_printf(cx, &text, " + jvp(y, %s, d%s)", param.name, param.name);
    return format(cx, "%s\n}\n", text_string(&text));
}

RandomModel random_model(Context *cx, uint64_t seed) {
    Generator *g = &(Generator){.cx = cx, .state = hash_mix(1, seed)};
    g->is_large = one_in(g, 3);
    int k = below(g, 2);
    Code code = {0};
    text_printf(cx, &code.unrolled, "    k = %d\n", k);
    Shape first = random_shape(g);
    add_line(g, &code, 1, define(g, first, leaf(g, first)));
    add_line(g, &code, 1, definition(g));
    add_statements(g, &code, 1, below(g, 5));
    Variable last = LAST(g->variables);
    Text result = {0};
    text_printf(cx, &result, "return %s", last.name);
    g->variables.count--;
    FOR_EACH(other, g->variables)
        text_printf(cx, &result, " + %s", fitted(g, other.name, other.shape, last.shape));
    add_line(g, &code, 1, text_string(&result));
    return (RandomModel){model_text(g, text_string(&code.rolled)),
                         model_text(g, text_string(&code.unrolled)), k};
}
