/* Random statements, each written twice: with its loops, and with them unrolled. */
#include "diff/generator_state.h"

#include "base/limits.h"
#include "base/map.h"

#include <string.h>

enum { SMALL_ELEMENTS = 24 };

/* A derivative that reaches back through earlier trips can be one order higher on each. */
enum { MOST_LINKED_TRIPS = 4 };

typedef struct {
    Text rolled, unrolled;
} Code;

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
    Variable y = trips <= MOST_LINKED_TRIPS && !g->dynamic_loops ? any_variable(g) : x;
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
    int closures = g->closures.count;
    add_statements(g, code, depth + 1, below(g, 3));
    int inner = g->variables.count;
    const char *used = inner > known ? LAST(g->variables).name : "0.3";
    g->variables.count = known;
    g->closures.count = closures;
    add_line(g, code, depth + 1,
             inner > known
                 ? format(g->cx, "%s + sin(sum(%s) / (1 + size(%s)))", update(g), used, used)
                 : update(g));
}

/* A loop over `counter`, whose trips depend on `k` if it is dynamic. */
typedef struct {
    const char *counter;
    int trips;
    bool descends;
    const char *head, *first_line; /* of the rolled form */
} LoopForm;

static LoopForm loop_form(Generator *g, bool is_dynamic) {
    static const int trip_counts[] = {1, 2, 3, 4, 4, 8, 11, 19};
    Context *cx = g->cx;
    int trips = g->counters.count || g->is_large ? 2 + below(g, 3) : CHOOSE(g, trip_counts);
    const char *t = new_name(g, "t");
    LoopForm loop = {t, is_dynamic && below(g, 8) == 7 ? 0 : trips, .first_line = ""};
    const char *count =
        is_dynamic ? format(cx, "k + %d", loop.trips - g->k) : format(cx, "%d", trips);
    switch (below(g, is_dynamic ? 7 : 4)) {
    case 3:
        loop.descends = true;
        loop.head = format(cx, "for %s in range(%s - 1, -1, -1)", t, count);
        break;
    case 4:
    case 5:
        loop.head = format(cx, "%s = -1; while %s + 1 < %s", t, t, count);
        loop.first_line = format(cx, "%s += 1", t);
        break;
    case 6:
        loop.head = format(cx, "%s = -1; while true", t);
        loop.first_line = format(cx, "%s += 1; if %s == %s { break }", t, t, count);
        break;
    default: loop.head = format(cx, "for %s in range(%s)", t, count);
    }
    return loop;
}

/* The body has two halves, between which one trip may jump. `result` is what a `return` gives, or
 * NULL if there can be none. */
static void add_loop(Generator *g, Code *code, int depth, const char *result) {
    static const char *const jumps[] = {NULL, NULL, "continue", "break"};
    const char *jump = result ? format(g->cx, "return %s", result) : CHOOSE(g, jumps);
    bool is_dynamic = !one_in(g, 2);
    LoopForm loop = loop_form(g, is_dynamic);
    int jumps_at = below(g, loop.trips + 1);
    PUSH(g->cx, g->counters, (Counter){loop.counter, loop.trips ? loop.trips : 1});
    Code first = {0}, second = {0};
    g->dynamic_loops += is_dynamic || jump;
    add_block(g, &first, depth);
    if (jump) add_line(g, &second, depth + 1, update(g));
    g->dynamic_loops -= is_dynamic || jump;
    g->counters.count--;

    int indent = 4 * depth;
    text_printf(g->cx, &code->rolled, "%*s%s { %s\n%s", indent, "", loop.head, loop.first_line,
                text_string(&first.rolled));
    if (jump)
        text_printf(g->cx, &code->rolled, "%*sif %s + k == %d { %s }\n", indent + 4, "",
                    loop.counter, jumps_at + g->k, jump);
    text_printf(g->cx, &code->rolled, "%s%*s}\n", text_string(&second.rolled), indent, "");
    for (int trip = 0; trip < loop.trips; trip++) {
        int value = loop.descends ? loop.trips - 1 - trip : trip;
        bool jumps_now = jump && value == jumps_at;
        text_printf(g->cx, &code->unrolled, "%*s%s = %d\n%s%s", indent, "", loop.counter, value,
                    text_string(&first.unrolled), jumps_now ? "" : text_string(&second.unrolled));
        if (jumps_now && result) text_printf(g->cx, &code->unrolled, "%*s%s\n", indent, "", jump);
        if (jumps_now && strcmp(jump, "continue") != 0) break;
    }
}

/* It captures every variable, and what it does to them stays inside. */
static void add_closure(Generator *g, Code *code, int depth) {
    Closure closure = {new_name(g, "f"), .argument = any_variable(g).shape};
    PUSH(g->cx, g->variables, (Variable){new_name(g, "z"), closure.argument});
    add_line(g, code, depth, format(g->cx, "fn %s(%s) {", closure.name, LAST(g->variables).name));
    Variable result = any_variable(g);
    closure.result = result.shape;
    if (!one_in(g, 2)) add_loop(g, code, depth + 1, result.name);
    add_line(g, code, depth + 1,
             format(g->cx, "return %s + sin(%s)", result.name, expression(g, result.shape, 1)));
    add_line(g, code, depth, "}");
    g->variables.count--;
    PUSH(g->cx, g->closures, closure);
    const char *argument = expression(g, closure.argument, 0);
    add_line(g, code, depth,
             define(g, closure.result, format(g->cx, "%s(%s)", closure.name, argument)));
}

/* Its fields then serve as variables. */
static const char *struct_definition(Generator *g) {
    Context *cx = g->cx;
    const char *type = new_name(g, "S"), *name = new_name(g, "s");
    Shape a = any_variable(g).shape, b = any_variable(g).shape;
    text_printf(cx, &g->structs, "struct %s { a: %s, b: %s }\n", type, type_of_shape(g, a),
                type_of_shape(g, b));
    const char *first = expression(g, a, 1), *second = expression(g, b, 1);
    PUSH(cx, g->variables, (Variable){format(cx, "%s.a", name), a});
    PUSH(cx, g->variables, (Variable){format(cx, "%s.b", name), b});
    return format(cx, "%s = 0.5 * sin(%s(%s, b = %s))", name, type, first, second);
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
        switch (below(g, depth < 3 ? 13 : 6)) {
        case 0:
        case 1: add_line(g, code, depth, definition(g)); break;
        case 2:
        case 3: add_line(g, code, depth, update(g)); break;
        case 4:
        case 5: add_line(g, code, depth, derivative(g)); break;
        case 6:
        case 7: add_branch(g, code, depth); break;
        case 8: add_line(g, code, depth, struct_definition(g)); break;
        case 9: add_closure(g, code, depth); break;
        default: add_loop(g, code, depth, NULL);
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
        if (is_typed) text_printf(g->cx, &list, ": %s", type_of_shape(g, param.shape));
    }
    return text_string(&list);
}

static const char *model_text(Generator *g, const char *body) {
    Context *cx = g->cx;
    Text text = {0};
    for (int i = 0; i < COUNT_OF(helpers); i++) text_printf(cx, &text, "fn %s\n", helpers[i]);
    text_printf(cx, &text, "%s", text_string(&g->structs));
    const char *indices = format(cx, "k: i32, ids: i32[%d]", ID_COUNT);
    text_printf(cx, &text, "export fn value(%s%s) {\n%s}\n", indices,
                parameter_list(g, "param ", true), body);
    text_printf(cx, &text, "export fn slope(%s%s%s) {\n    y = value(k, ids%s)\n    return 0",
                indices, parameter_list(g, "", true), parameter_list(g, "d", true),
                parameter_list(g, "", false));
    FOR_EACH(param, g->params) text_printf(cx, &text, " + jvp(y, %s, d%s)", param.name, param.name);
    return format(cx, "%s\n}\n", text_string(&text));
}

RandomModel random_model(Context *cx, uint64_t seed, const Choices *script) {
    Generator *g = &(Generator){.cx = cx, .state = hash_mix(1, seed), .script = script};
    g->is_large = below(g, 3) == 2;
    g->k = below(g, 2);
    Code code = {0};
    text_printf(cx, &code.unrolled, "    k = %d\n", g->k);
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
                         model_text(g, text_string(&code.unrolled)), g->k, g->choices};
}
