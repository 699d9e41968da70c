/* grad, jvp, vjp, jacobian, hessian, checkpoint and the gradient markers. Here they are only
 * checked and recorded as nodes; diff/ expands them. */
#include "elab/builtins.h"
#include "elab/closures.h"
#include "elab/derivative_variables.h"
#include "elab/rows.h"

static void check_has_float(Elab *e, Value value, const char *name) {
    Values leaves = leaves_of(e->cx, value);
    FOR_EACH(leaf, leaves)
        if (leaf.kind == VALUE_ROWS)
            fail_rows(e, leaf, "a derivative's variable, except as a `param`");
    FOR_EACH(leaf, leaves)
        if (is_float_tensor(leaf)) return;
    FAIL(
        e, "cannot differentiate with respect to '%s', which is %s%s", name, describe(e->cx, value),
        value.kind == VALUE_TENSOR ? "\nhelp: only floats have derivatives: write 2.0 rather than 2"
                                   : "");
}

/* A product may be by a function that captures nothing, so that a rule serves every function. */
static Value variable_value(Elab *e, DerivativeForm form, const Expr *x) {
    if (x->kind == EXPR_TUPLE) {
        Value *items = NEW_ARRAY(e->cx, Value, x->parts.count);
        for (int i = 0; i < x->parts.count; i++)
            items[i] = variable_value(e, form, x->parts.items[i]);
        return tree_value(&e->b, NULL, items, x->parts.count);
    }
    Value value = evaluate_expression(e, x);
    bool is_variable = path_value(e, x).kind != VALUE_UNBOUND;
    set_location(e, x->at);
    if (!is_variable)
        FAIL(e, "a derivative is taken with respect to a variable, or a field of one\nhelp: %s",
             root_variable(x) && path_value(e, root_variable(x)).kind != VALUE_UNBOUND
                 ? "take it with respect to the whole tensor, and index the result"
                 : "bind this to a name first, and compute from that name");
    if (value.kind != VALUE_FUNCTION || form < FORM_JVP)
        check_has_float(e, value, span_text(e->cx, x->at));
    return tangent_structure(e, value);
}

static Value float_leaf(Elab *e, const Value *leaves, const void *state) {
    (void)state;
    Value leaf = tensor_of(e, leaves[0]);
    return make_strong(e, convert_to(e, leaf, real_precision(e, &leaf, 1)));
}

/* y and x of one derivative. With several x, `x` is a tuple of them. */
typedef struct {
    Value y, x;
} DerivativeOperands;

static Value as_floats(Elab *e, Value y) {
    return map_fields(e, float_leaf, NULL, &y, 1);
}

/* `y` is the value of the first argument. */
static DerivativeOperands evaluate_operands(Elab *e, DerivativeForm form, Value y,
                                            Exprs arguments) {
    Span at = e->b.at;
    int x_count = form < FORM_JVP ? arguments.count - 1 : 1;
    Expr several = {EXPR_TUPLE, .at = at, .parts = {arguments.items + 1, x_count, x_count}};
    const Expr *x_expr = x_count == 1 ? arguments.items[1] : &several;
    set_location(e, arguments.items[0]->at);
    DerivativeOperands subject = {.y = as_floats(e, y)};
    subject.x = variable_value(e, form, x_expr);
    check_binding(e, form, (WrittenOperand){arguments.items[0], subject.y},
                  (WrittenOperand){x_expr, subject.x});
    e->b.at = at;
    return subject;
}

/* NULL if there is nothing to differentiate. */
static Node *record_derivative(Elab *e, DerivativeKind kind, DerivativeOperands subject,
                               Value seed) {
    Nodes groups[] = {float_nodes(e, subject.y), float_nodes(e, subject.x), float_nodes(e, seed)};
    if (!groups[0].count || !groups[1].count) return NULL;
    Nodes operands = {0};
    for (int i = 0; i < COUNT_OF(groups); i++)
        FOR_EACH(node, groups[i]) PUSH(e->cx, operands, node);
    return build_derivative(&e->b, (Derivative){kind, groups[0].count, groups[1].count},
                            operands.items);
}

/* The next parts of `derivative`, for the leaves of `like`, each after the axes of `leading`.
 * Integer fields and empty tensors get zeros. */
static Value take_parts(Elab *e, Node *derivative, int *position, Type leading, Value like) {
    Values leaves = leaves_of(e->cx, like);
    for (int i = 0; i < leaves.count; i++) {
        Value *leaf = &leaves.items[i];
        Type own = tensor_of(e, *leaf).node->type;
        int64_t dims[2 * MAX_RANK];
        Type type = {own.dtype, leading.rank + own.rank, dims};
        for (int j = 0; j < type.rank; j++)
            dims[j] = j < leading.rank ? leading.dims[j] : own.dims[j - leading.rank];
        bool is_zero = !derivative || !is_float(own.dtype) || element_count(type) == 0;
        *leaf = strong_value(is_zero ? build_full(&e->b, type, 0)
                                     : build_part(&e->b, derivative, (*position)++));
        leaf->is_weak = e->scope.in_const && own.dtype == F64;
    }
    return with_leaves(&e->b, like, leaves.items);
}

static Value fit_seed(Elab *e, const Value *leaves, const void *state) {
    (void)state;
    Type type = leaves[0].node->type;
    Value seed = tensor_of(e, leaves[1]);
    if (seed.node->type.rank && !same_shape(seed.node->type, type))
        FAIL(e, "the direction is %s, but it must have the shape of %s", describe(e->cx, seed),
             describe(e->cx, leaves[0]));
    return strong_value(build_broadcast(&e->b, node_as(e, seed, type.dtype), type.rank, type.dims));
}

static Value seeded_derivative(Elab *e, DerivativeKind kind, DerivativeOperands subject,
                               Value seed) {
    Value seeded = kind == DERIVATIVE_JVP ? subject.x : subject.y;
    Values leaves = leaves_of(e->cx, seeded);
    FOR_EACH(leaf, leaves) tensor_of(e, leaf);
    if (!is_tree(seeded)) seed = tensor_of(e, seed);
    seed = map_fields(e, fit_seed, NULL, (Value[]){seeded, seed}, 2);
    if (!same_structure(seed, seeded))
        FAIL(e, "the direction is %s, but it must be like %s", describe(e->cx, seed),
             describe(e->cx, seeded));
    return take_parts(e, record_derivative(e, kind, subject, seed), &(int){0}, scalar_type(F64),
                      kind == DERIVATIVE_JVP ? subject.y : subject.x);
}

static Value gradient_of(Elab *e, DerivativeOperands subject, Span y_at) {
    if (subject.y.kind != VALUE_TENSOR || subject.y.node->type.rank) {
        set_location(e, y_at);
        FAIL(e, "a gradient needs a scalar, but this is %s\nhelp: take the sum, or use jacobian",
             describe(e->cx, subject.y));
    }
    return seeded_derivative(e, DERIVATIVE_VJP, subject, real_value(&e->b, 1));
}

/* Shaped like y, with something shaped like x for each leaf. */
static Value jacobian_of(Elab *e, DerivativeOperands subject) {
    Node *derivative = record_derivative(e, DERIVATIVE_JACOBIAN, subject, NONE);
    Values leaves = leaves_of(e->cx, subject.y);
    int position = 0;
    for (int i = 0; i < leaves.count; i++)
        leaves.items[i] =
            take_parts(e, derivative, &position, leaves.items[i].node->type, subject.x);
    return with_leaves(&e->b, subject.y, leaves.items);
}

/* For the forms that take no direction. */
static Value derivative_of(Elab *e, DerivativeForm form, DerivativeOperands subject, Span y_at) {
    if (form == FORM_JACOBIAN) return jacobian_of(e, subject);
    Value gradient = gradient_of(e, subject, y_at);
    if (form == FORM_GRAD) return gradient;
    return jacobian_of(e, (DerivativeOperands){as_floats(e, gradient), subject.x});
}

static void check_has_partial(Elab *e, DerivativeForm form, Value function) {
    const char *name = form_names[form];
    if (function.kind != VALUE_FUNCTION)
        FAIL(e,
             "'%s' needs its argument 'x', since this is %s and not a function\n"
             "help: name the variable: %s(y, x%s)",
             name, describe(e->cx, function), name, form < FORM_JVP ? "" : ", direction");
    if (form < FORM_JVP) return;
    const char *text = function_text(e->cx, function.function);
    FAIL(e,
         "'%s' differentiates a value, but '%s' is a function\nhelp: call it: %s(%s(x), x, "
         "direction)",
         name, text, name, text);
}

Value partial_of(Elab *e, DerivativeForm form, Value function, Value position) {
    check_has_partial(e, form, function);
    const Function *of = function.function;
    const char *text = function_text(e->cx, of);
    int depth = 0;
    for (const Function *inner = of; inner->kind == FUNCTION_PARTIAL; inner = inner->partial.of)
        if (++depth == LIMIT_NESTING)
            FAIL(e, "derivatives of a function pass the nesting limit of %d levels", LIMIT_NESTING);
    if (position.kind != VALUE_TENSOR || is_float_tensor(position) || position.node->type.rank)
        FAIL(e,
             "'%s' is a function, so what follows is the position of one argument, not %s\n"
             "help: write %s(%s, 0)(x), or %s(%s(x), x)",
             text, describe(e->cx, position), form_names[form], text, form_names[form], text);
    int64_t chosen = demand_integer(e, position, "a position");
    const Decl *decl = of->symbol->decl;
    if (chosen < 0 || chosen >= decl->parameters.count)
        FAIL(e, "'%s' has no argument at position %" PRId64 ", counting from 0\nnote: it is %s",
             text, chosen, signature_text(e->cx, decl));
    Function partial = {FUNCTION_PARTIAL, of->symbol, .partial = {of, form, (int)chosen}};
    return capturing_value(&e->b, partial, function.items, function.count);
}

/* The argument gets a binding of its own, so nothing that the others were computed from counts. */
Value apply_partial(Elab *e, Value partial, const Value *values) {
    const Function *function = partial.function;
    Value of = partial;
    of.function = function->partial.of;
    Parameters parameters = function->symbol->decl->parameters;
    int position = function->partial.position;
    const char *name = parameters.items[position]->name;
    check_has_float(e, values[position], name);
    Value *arguments = duplicate(e->cx, values, (size_t)parameters.count, sizeof *values);
    arguments[position] = new_binding(e, name, values[position]);
    Value x = tangent_structure(e, arguments[position]);
    Value y = as_floats(e, apply_function(e, of, arguments));
    return derivative_of(e, function->partial.form, (DerivativeOperands){y, x}, e->b.at);
}

static Value evaluate_form(Elab *e, DerivativeForm form, Exprs arguments) {
    Span at = e->b.at;
    Value y = evaluate_expression(e, arguments.items[0]);
    if (y.kind == VALUE_FUNCTION) {
        check_has_partial(e, form, y);
        if (arguments.count > 2)
            FAIL(e,
                 "the derivative of a function is by one position\nhelp: write %s(f, 0) and %s(f, "
                 "1)",
                 form_names[form], form_names[form]);
        return partial_of(e, form, y, evaluate_expression(e, arguments.items[1]));
    }
    e->b.at = at;
    DerivativeOperands subject = evaluate_operands(e, form, y, arguments);
    if (form < FORM_JVP) return derivative_of(e, form, subject, arguments.items[0]->at);
    Value seed = evaluate_expression(e, arguments.items[2]);
    e->b.at = at;
    return seeded_derivative(e, form == FORM_JVP ? DERIVATIVE_JVP : DERIVATIVE_VJP, subject, seed);
}

static Value grad(Elab *e, Exprs arguments) {
    return evaluate_form(e, FORM_GRAD, arguments);
}

static Value jacobian(Elab *e, Exprs arguments) {
    return evaluate_form(e, FORM_JACOBIAN, arguments);
}

static Value hessian(Elab *e, Exprs arguments) {
    return evaluate_form(e, FORM_HESSIAN, arguments);
}

static Value jvp(Elab *e, Exprs arguments) {
    return evaluate_form(e, FORM_JVP, arguments);
}

static Value vjp(Elab *e, Exprs arguments) {
    return evaluate_form(e, FORM_VJP, arguments);
}

static Value stop_leaf(Elab *e, const Value *leaves, const void *state) {
    (void)state;
    Value leaf = tensor_of(e, leaves[0]);
    return with_node(leaf, build_stop_gradient(&e->b, leaf.node));
}

static Value stop_gradient(Elab *e, const Value *arguments) {
    return map_fields(e, stop_leaf, NULL, arguments, 1);
}

static Value with_gradient_leaf(Elab *e, const Value *leaves, const void *state) {
    (void)state;
    Value both[] = {tensor_of(e, leaves[0]), tensor_of(e, leaves[1])};
    if (!is_float_tensor(both[1])) return stop_leaf(e, both, NULL);
    Precision precision = real_precision(e, both, 2);
    Node *value = node_as(e, both[0], precision.dtype);
    Node *like = node_as(e, both[1], precision.dtype);
    Node *none = build_full(&e->b, like->type, 0);
    Type type = build_binary(&e->b, OP_ADD, build_full(&e->b, value->type, 0), none)->type;
    value = build_broadcast(&e->b, value, type.rank, type.dims);
    like = build_broadcast(&e->b, like, type.rank, type.dims);
    return tensor_result(e, build_with_gradient(&e->b, value, like), precision);
}

static Value with_gradient(Elab *e, const Value *arguments) {
    return map_fields(e, with_gradient_leaf, NULL, arguments, 2);
}

static Value checkpoint(Elab *e, Exprs arguments) {
    Span at = e->b.at;
    begin_checkpoint(&e->b);
    Value value = evaluate_expression(e, arguments.items[0]);
    e->b.at = at;
    Values leaves = leaves_of(e->cx, value);
    for (int i = 0; i < leaves.count; i++) {
        Value *leaf = &leaves.items[i];
        if (leaf->kind == VALUE_RANGE) tensor_of(e, *leaf);
        if (leaf->kind != VALUE_TENSOR || (is_float_tensor(*leaf) && !leaf->is_weak)) continue;
        Node *constant = try_constant(e, leaf->node);
        if (constant) leaf->node = constant;
    }
    Node *owner = end_checkpoint(&e->b);
    for (int i = 0; i < leaves.count; i++)
        if (leaves.items[i].kind == VALUE_TENSOR)
            leaves.items[i].node = build_leave(&e->b, owner, leaves.items[i].node);
    return with_leaves(&e->b, value, leaves.items);
}

const Builtin derivative_builtins[] = {
    {"grad", NULL, grad},
    {"jacobian", NULL, jacobian},
    {"hessian", NULL, hessian},
    {"jvp", NULL, jvp},
    {"vjp", NULL, vjp},
    {"checkpoint", NULL, checkpoint},
    {"stop_gradient", stop_gradient, NULL},
    {"with_gradient", with_gradient, NULL},
    {0},
};
