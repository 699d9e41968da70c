/* The derivative forms. Here they are only checked and recorded; diff/ takes them. */
#include "elab/builtins.h"

#include <string.h>

/* What `x`, `x.field` or `x[0]` names in `value`, the variable's value; unbound if nothing. */
static Value project(Elab *e, const Expr *x, Value value) {
    if (x->kind == EXPR_NAME) return value;
    Value whole = project(e, x->parts.items[0], value);
    int position = -1;
    if (x->kind == EXPR_FIELD && whole.kind == VALUE_STRUCT) position = find_field(whole, x->text);
    if (x->kind == EXPR_INDEX && whole.kind == VALUE_TUPLE) {
        int64_t index = demand_integer(e, evaluate_expression(e, x->parts.items[1]), "an index");
        if (index >= -whole.count && index < whole.count)
            position = (int)(index < 0 ? index + whole.count : index);
    }
    return position >= 0 ? whole.items[position] : (Value){0};
}

static bool holds_a_float(Elab *e, Value value) {
    Values leaves = leaves_of(e->cx, value);
    FOR_EACH(leaf, leaves)
        if (is_float_tensor(leaf)) return true;
    return false;
}

static bool is_path(const Expr *x) {
    for (; x->kind != EXPR_NAME; x = x->parts.items[0]) {
        bool is_item =
            x->kind == EXPR_INDEX && x->parts.count == 2 && x->parts.items[1]->kind < EXPR_SLICE;
        if (x->kind != EXPR_FIELD && !is_item) return false;
    }
    return true;
}

static Value variable_value(Elab *e, const Expr *x) {
    if (x->kind == EXPR_TUPLE) {
        Value *items = NEW_ARRAY(e->cx, Value, x->parts.count);
        for (int i = 0; i < x->parts.count; i++) items[i] = variable_value(e, x->parts.items[i]);
        return tree_value(&e->b, NULL, items, x->parts.count);
    }
    Value value = evaluate_expression(e, x);
    const Expr *root = root_variable(x);
    Value whole = root ? variable_named(e, root->text)->value : (Value){0};
    bool is_variable =
        whole.kind != VALUE_UNBOUND && is_path(x) && project(e, x, whole).kind != VALUE_UNBOUND;
    locate(e, x->at);
    if (!is_variable)
        FAIL(e, "a derivative is taken with respect to a variable, or a field of one\nhelp: %s",
             whole.kind != VALUE_UNBOUND
                 ? "take it with respect to the whole tensor, and index the result"
                 : "bind this to a name first, and compute from that name");
    if (!holds_a_float(e, value))
        FAIL(e, "cannot differentiate with respect to '%s', which is %s%s", span_text(e->cx, x->at),
             describe(e->cx, value),
             value.kind == VALUE_TENSOR
                 ? "\nhelp: only floats have derivatives: write 2.0 rather than 2"
                 : "");
    return value;
}

static Nodes float_nodes(Elab *e, Value value) {
    Nodes nodes = {0};
    Values leaves = leaves_of(e->cx, value);
    FOR_EACH(leaf, leaves)
        if (is_float_tensor(leaf) && element_count(leaf.node->type)) PUSH(e->cx, nodes, leaf.node);
    return nodes;
}

/* Marks the bindings of `x`, and those that its carries and merges may stand for. Returns the id
 * below which only a carry can lead to one. */
static int mark_bindings(Elab *e, Value x, Map *marks) {
    int oldest = INT32_MAX;
    Nodes pending = float_nodes(e, x);
    while (pending.count) {
        Node *node = POP(pending);
        if (map_get(marks, node)) continue;
        map_put(e->cx, marks, node, node);
        bool is_plain = node->op == OP_BIND || node->op == OP_INPUT;
        if (!is_plain || node->id < oldest) oldest = is_plain ? node->id : 0;
        if (node->op == OP_CARRY) PUSH(e->cx, pending, node->operands[0]);
        if (node->op == OP_FINAL) PUSH(e->cx, pending, node->operands[1]->operands[1]);
        if (node->op == OP_MERGE) PUSH(e->cx, pending, node->operands[1]);
        if (node->op == OP_MERGE) PUSH(e->cx, pending, node->operands[2]);
    }
    return oldest;
}

/* Whether `y` may depend on a marked node. What a later trip will carry is not known yet. */
static bool reaches(Elab *e, Value y, const Map *marks, int oldest) {
    Map seen = {0};
    Nodes pending = float_nodes(e, y);
    while (pending.count) {
        Node *node = POP(pending);
        if (map_get(marks, node)) return true;
        if (node->op == OP_CARRY && node->region->is_open && oldest == 0) return true;
        if ((node->id < oldest && node->op != OP_CARRY) || map_get(&seen, node)) continue;
        map_put(e->cx, &seen, node, node);
        for (int i = 0; i < node->operand_count; i++) PUSH(e->cx, pending, node->operands[i]);
    }
    return false;
}

static bool reaches_earlier_binding(Elab *e, Value y, const Expr *x, const Values *earlier) {
    Nodes current = float_nodes(e, project(e, x, variable_named(e, root_variable(x)->text)->value));
    Map marks = {0};
    spend(e, earlier->count);
    FOR_EACH(value, *earlier) {
        Nodes nodes = float_nodes(e, project(e, x, value));
        FOR_EACH(node, nodes) map_put(e->cx, &marks, node, node);
    }
    FOR_EACH(node, current) map_put(e->cx, &marks, node, NULL);
    return reaches(e, y, &marks, -1);
}

/* The usual mistakes with a name that has been bound more than once. */
static void check_rebinding(Elab *e, const Expr *y_expr, Value y, const Expr *x_expr, Value x) {
    if (x_expr->kind == EXPR_TUPLE) {
        for (int i = 0; i < x.count; i++)
            check_rebinding(e, y_expr, y, x_expr->parts.items[i], x.items[i]);
        return;
    }
    const Values *earlier = variable_named(e, root_variable(x_expr)->text)->earlier;
    if (!earlier) return;
    const char *name = span_text(e->cx, x_expr->at);
    bool is_itself = strcmp(span_text(e->cx, y_expr->at), name) == 0;
    Map marks = {0};
    int oldest = mark_bindings(e, x, &marks);
    if ((!is_itself && reaches(e, y, &marks, oldest)) ||
        !reaches_earlier_binding(e, y, x_expr, earlier))
        return;
    locate(e, x_expr->at);
    const char *help = format(
        e->cx, "help: keep the old '%s' under its own name, and differentiate with respect to that",
        name);
    if (is_itself)
        FAIL(e, "'%s' has been bound again, so this is its derivative with respect to itself\n%s",
             name, help);
    warn_at(e->cx, e->b.at,
            "this derivative is zero: the value depends only on an earlier binding of '%s'\n%s",
            name, help);
}

static Value float_leaf(Elab *e, const Value *leaves, const void *state) {
    (void)state;
    Value leaf = tensor_of(e, leaves[0]);
    return settle(e, convert_to(e, leaf, real_precision(e, &leaf, 1)));
}

/* y and x of one derivative. With several x, `x` is a tuple of them. */
typedef struct {
    Value y, x;
} Subject;

static Subject evaluate_subject(Elab *e, Exprs arguments, int x_count) {
    Span at = e->b.at;
    Expr several = {EXPR_TUPLE, .at = at, .parts = {arguments.items + 1, x_count, x_count}};
    const Expr *x_expr = x_count == 1 ? arguments.items[1] : &several;
    Value y = evaluate_expression(e, arguments.items[0]);
    Subject subject = {map_fields(e, float_leaf, NULL, &y, 1), variable_value(e, x_expr)};
    check_rebinding(e, arguments.items[0], subject.y, x_expr, subject.x);
    e->b.at = at;
    return subject;
}

/* NULL if there is nothing to differentiate. */
static Node *record(Elab *e, DerivativeKind kind, Subject subject, Value seed) {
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
        *leaf = strong(is_zero ? build_full(&e->b, type, 0)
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
    return strong(build_broadcast(&e->b, node_as(e, seed, type.dtype), type.rank, type.dims));
}

static Value product(Elab *e, DerivativeKind kind, Subject subject, Value seed) {
    Value seeded = kind == DERIVATIVE_JVP ? subject.x : subject.y;
    Values leaves = leaves_of(e->cx, seeded);
    FOR_EACH(leaf, leaves) tensor_of(e, leaf);
    if (!is_tree(seeded)) seed = tensor_of(e, seed);
    seed = map_fields(e, fit_seed, NULL, (Value[]){seeded, seed}, 2);
    if (!same_structure(seed, seeded))
        FAIL(e, "the direction is %s, but it must be like %s", describe(e->cx, seed),
             describe(e->cx, seeded));
    return take_parts(e, record(e, kind, subject, seed), &(int){0}, scalar_type(F64),
                      kind == DERIVATIVE_JVP ? subject.y : subject.x);
}

static Value gradient_of(Elab *e, Subject subject, const Expr *y_expr) {
    if (subject.y.kind != VALUE_TENSOR || subject.y.node->type.rank) {
        locate(e, y_expr->at);
        FAIL(e, "a gradient needs a scalar, but this is %s\nhelp: take the sum, or use jacobian",
             describe(e->cx, subject.y));
    }
    return product(e, DERIVATIVE_VJP, subject, real_value(&e->b, 1));
}

/* Shaped like y, with something shaped like x for each leaf. */
static Value jacobian_of(Elab *e, Subject subject) {
    Node *derivative = record(e, DERIVATIVE_JACOBIAN, subject, NONE);
    Values leaves = leaves_of(e->cx, subject.y);
    int position = 0;
    for (int i = 0; i < leaves.count; i++)
        leaves.items[i] =
            take_parts(e, derivative, &position, leaves.items[i].node->type, subject.x);
    return with_leaves(&e->b, subject.y, leaves.items);
}

static Value grad(Elab *e, Exprs arguments) {
    return gradient_of(e, evaluate_subject(e, arguments, arguments.count - 1), arguments.items[0]);
}

static Value jacobian(Elab *e, Exprs arguments) {
    return jacobian_of(e, evaluate_subject(e, arguments, arguments.count - 1));
}

static Value hessian(Elab *e, Exprs arguments) {
    Subject subject = evaluate_subject(e, arguments, 1);
    Value gradient = gradient_of(e, subject, arguments.items[0]);
    subject.y = map_fields(e, float_leaf, NULL, &gradient, 1);
    return jacobian_of(e, subject);
}

static Value directional(Elab *e, DerivativeKind kind, Exprs arguments) {
    Span at = e->b.at;
    Subject subject = evaluate_subject(e, arguments, 1);
    Value seed = evaluate_expression(e, arguments.items[2]);
    e->b.at = at;
    return product(e, kind, subject, seed);
}

static Value jvp(Elab *e, Exprs arguments) {
    return directional(e, DERIVATIVE_JVP, arguments);
}

static Value vjp(Elab *e, Exprs arguments) {
    return directional(e, DERIVATIVE_VJP, arguments);
}

static Value stop_leaf(Elab *e, const Value *leaves, const void *state) {
    (void)state;
    Value leaf = tensor_of(e, leaves[0]);
    return with_node(leaf, build_stop_gradient(&e->b, leaf.node));
}

static Value stop_gradient(Elab *e, const Value *arguments) {
    return map_fields(e, stop_leaf, NULL, arguments, 1);
}

static Value graft_leaf(Elab *e, const Value *leaves, const void *state) {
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
    return map_fields(e, graft_leaf, NULL, arguments, 2);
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
