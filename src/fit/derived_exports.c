#include "fit/derived_exports.h"

#include "graph/instrument.h"

#include <math.h>

/* The moments of a weight with no gradient decay, and subnormal floats are slow. */
static const double LEAST_MOMENT = 1e-30;
static const double ADAM_EPSILON = 1e-8;

typedef struct {
    Builder *b;
    Export *export;
    Node *objective;
    Nodes unknowns; /* an input for each block */
} Derivation;

static Derivation begin_derivation(Context *cx, const Fit *fit, Mark in_place_of_param) {
    const Export *original = fit->export;
    const Graph *graph = original->graph;
    Copier copier = begin_copy(cx, graph, graph->inputs.count, NULL, NULL);
    copy_region(&copier, graph->root);
    Derivation d = {copier.b, NEW(cx, Export),
                    .objective = copy_of(&copier, graph->outputs.items[0])};
    d.b->at = original->at;
    *d.export = (Export){.name = original->name, .at = original->at, .graph = d.b->graph};
    FOR_EACH(port, original->arguments) {
        if (port.mark == MARK_PARAM) port.mark = in_place_of_param;
        PUSH(cx, d.export->arguments, port);
    }
    FOR_EACH(port, original->results) PUSH(cx, d.export->results, port);
    FOR_EACH(output, graph->outputs) PUSH(cx, d.b->graph->outputs, copy_of(&copier, output));
    FOR_EACH(block, fit->blocks) PUSH(cx, d.unknowns, d.b->graph->inputs.items[block.argument]);
    return d;
}

static const char *add_port(Derivation *d, Ports *ports, Type type, Mark mark) {
    Context *cx = d->b->cx;
    Layout *layout = NEW(cx, Layout);
    layout->tensor = type;
    int number = d->export->arguments.count + d->export->results.count;
    PUSH(cx, *ports, (Port){format(cx, "gradc_fit_%d", number), layout, mark, d->export->at});
    return LAST(*ports).name;
}

static Node *add_argument(Derivation *d, Type type, Mark mark) {
    return build_input(d->b, type, add_port(d, &d->export->arguments, type, mark));
}

static void add_result(Derivation *d, Node *value) {
    value = build_convert(d->b, value, F64);
    add_port(d, &d->export->results, value->type, MARK_NONE);
    PUSH(d->b->cx, d->b->graph->outputs, value);
}

/* Of each y by each block. */
static Nodes jacobians(Derivation *d, Nodes ys) {
    Context *cx = d->b->cx;
    Nodes operands = {0}, parts = {0};
    FOR_EACH(y, ys) PUSH(cx, operands, y);
    FOR_EACH(x, d->unknowns) PUSH(cx, operands, x);
    Node *derivative = build_derivative(
        d->b, (Derivative){DERIVATIVE_JACOBIAN, ys.count, d->unknowns.count}, operands.items);
    for (int i = 0; i < ys.count * d->unknowns.count; i++)
        PUSH(cx, parts, build_part(d->b, derivative, i));
    return parts;
}

static Nodes objective_jacobians(Derivation *d) {
    return jacobians(d, (Nodes){&d->objective, 1, 1});
}

const Export *with_jacobian(Context *cx, const Fit *fit) {
    Derivation d = begin_derivation(cx, fit, MARK_NONE);
    Nodes parts = objective_jacobians(&d);
    FOR_EACH_INDEXED(i, part, parts) {
        int64_t dims[] = {element_count(d.objective->type), fit->blocks.items[i].count};
        add_result(&d, build_transpose(d.b, build_reshape(d.b, part, 2, dims), (int[]){1, 0}));
    }
    return d.export;
}

const Export *with_hessian(Context *cx, const Fit *fit) {
    Derivation d = begin_derivation(cx, fit, MARK_NONE);
    Nodes parts = jacobians(&d, objective_jacobians(&d));
    FOR_EACH(part, parts) add_result(&d, part);
    return d.export;
}

static Node *moving_average(Builder *b, Node *old, Node *value, double decay) {
    return build_binary(b, OP_ADD, build_with_number(b, OP_MUL, old, decay),
                        build_with_number(b, OP_MUL, value, 1 - decay));
}

/* `op` is OP_MAXIMUM for the lower `bounds`, and OP_MINIMUM for the upper. */
static Node *confine(Builder *b, Op op, Node *x, FitBlock block, const double *bounds) {
    bool has_bound = false;
    for (int i = 0; i < block.count; i++) has_bound |= isfinite(bounds[block.first + i]);
    if (!has_bound) return x;
    Scalar *elements = NEW_ARRAY(b->cx, Scalar, block.count);
    for (int i = 0; i < block.count; i++) elements[i].real = bounds[block.first + i];
    return build_binary(b, op, x, build_constant(b, block.type, elements));
}

const Export *with_adam_step(Context *cx, const Fit *fit) {
    Derivation d = begin_derivation(cx, fit, MARK_INOUT);
    Builder *b = d.b;
    Nodes gradients = objective_jacobians(&d), moments = {0};
    Node **next =
        duplicate(cx, b->graph->inputs.items, (size_t)fit->argument_count, sizeof(Node *));
    Node *step_size = add_argument(&d, scalar_type(F64), MARK_NONE);
    FOR_EACH_INDEXED(i, gradient, gradients) {
        FitBlock block = fit->blocks.items[i];
        Node *mean = add_argument(&d, block.type, MARK_INOUT);
        Node *square = add_argument(&d, block.type, MARK_INOUT);
        mean = moving_average(b, mean, gradient, ADAM_MEAN_DECAY);
        Node *is_tiny = build_with_number(b, OP_LESS, build_unary(b, OP_ABS, mean), LEAST_MOMENT);
        mean = build_where(b, is_tiny, build_full(b, block.type, 0), mean);
        square = moving_average(b, square, build_binary(b, OP_MUL, gradient, gradient),
                                ADAM_SQUARE_DECAY);
        square = build_with_number(b, OP_ADD, square, LEAST_MOMENT);
        PUSH(cx, moments, mean);
        PUSH(cx, moments, square);

        Node *spread = build_with_number(b, OP_ADD, build_unary(b, OP_SQRT, square), ADAM_EPSILON);
        Node *step = build_binary(b, OP_MUL, build_binary(b, OP_DIV, mean, spread),
                                  build_convert(b, step_size, block.type.dtype));
        Node *moved = build_binary(b, OP_SUB, next[block.argument], step);
        moved = confine(b, OP_MAXIMUM, moved, block, fit->low);
        next[block.argument] = confine(b, OP_MINIMUM, moved, block, fit->high);
    }
    FOR_EACH(port, fit->export->arguments)
        for (int i = leaf_count(port.layout); i > 0; i--, next++)
            if (port.mark == MARK_PARAM) PUSH(cx, b->graph->outputs, *next);
    FOR_EACH(moment, moments) PUSH(cx, b->graph->outputs, moment);
    return d.export;
}
