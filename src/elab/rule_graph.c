#include "elab/rule_graph.h"

#include "elab/closures.h"
#include "elab/declared_types.h"
#include "elab/type_promotion.h"

typedef struct {
    const RuleCall *call;
    RuleMode mode;
    Span called_at;
    EvalScope outer;
} RuleJob;

typedef VECTOR(int) Positions;

static bool has_tangent(Context *cx, Value value) {
    Values leaves = leaves_of(cx, value);
    FOR_EACH(leaf, leaves)
        if (is_float_tensor(leaf) || leaf.kind == VALUE_FUNCTION) return true;
    return false;
}

/* Those of the items that have a tangent. If the rule is written for `expected` of them, a literal
 * integer may stand for a float, as in f(x, 2). */
static Positions with_tangents(Context *cx, Value tuple, int expected) {
    Positions strict = {0}, lenient = {0};
    for (int i = 0; i < tuple.count; i++) {
        Value item = tuple.items[i];
        if (has_tangent(cx, item)) PUSH(cx, strict, i);
        if (has_tangent(cx, item) || (item.kind == VALUE_TENSOR && is_weak_integer(item)))
            PUSH(cx, lenient, i);
    }
    return lenient.count == expected ? lenient : strict;
}

static Value as_tuple(Elab *e, Value value) {
    if (value.kind == VALUE_TUPLE) return value;
    return tree_value(&e->b, NULL, duplicate(e->cx, &value, 1, sizeof value), 1);
}

/* `whole` with a new input for each float operand, and zeros for the other tensors. Its leaves are
 * those of the call from `first` on. */
static Value seeds_for(Elab *e, const RuleCall *call, Value whole, int first) {
    Values leaves = leaves_of(e->cx, whole);
    FOR_EACH_INDEXED(i, leaf, leaves) {
        if (leaf.kind != VALUE_TENSOR) continue;
        leaves.items[i] = strong_value(is_float_tensor(leaf) && call->is_operand[first + i]
                                           ? build_input(&e->b, leaf.node->type, NULL)
                                           : build_full(&e->b, leaf.node->type, 0));
    }
    return tangent_structure(e, with_leaves(&e->b, whole, leaves.items));
}

static const char *derivative_name(Context *cx, const Parameter *parameter) {
    return format(cx, "d%s", parameter->name);
}

static const char *rule_head(Context *cx, const char *name, const Decl *function, Strings seeds) {
    Strings names = {0};
    FOR_EACH(parameter, function->parameters) PUSH(cx, names, parameter->name);
    FOR_EACH(seed, seeds) PUSH(cx, names, seed);
    return format(cx, "fn %s(%s)", name, join(cx, names, ", "));
}

const char *rule_to_write(Context *cx, const Decl *function) {
    Strings seeds = {0};
    FOR_EACH(parameter, function->parameters)
        if (!parameter->type || dtype_named(parameter->type->name) >= F32)
            PUSH(cx, seeds, derivative_name(cx, parameter));
    return format(cx, "write '%s = ...', which gives the change in the result",
                  rule_head(cx, format(cx, "%s.jvp", function->name), function, seeds));
}

static void check_arity(Elab *e, const RuleJob *job, Positions seeded) {
    const Decl *function = job->call->function->decl;
    const Decl *rule = job->call->function->rules[job->mode]->decl;
    int given = function->parameters.count + seeded.count;
    bool fits = given <= rule->parameters.count;
    for (int i = given; i < rule->parameters.count; i++)
        fits &= rule->parameters.items[i]->fallback != NULL;
    if (fits) return;
    Strings seeds = {0};
    FOR_EACH(position, seeded)
        PUSH(e->cx, seeds,
             job->mode == RULE_JVP ? derivative_name(e->cx, function->parameters.items[position])
             : seeded.count == 1   ? "dy"
                                   : format(e->cx, "dy%d", position));
    FAIL(e,
         "'%s' must take the arguments of '%s' and then %s, %d in all, but it takes %d\n"
         "help: write '%s'",
         rule->name, function->name,
         job->mode == RULE_JVP ? "a tangent for each that is a float or a function"
                               : "a cotangent for each float result",
         given, rule->parameters.count, rule_head(e->cx, rule->name, function, seeds));
}

/* Adds an output for each float of `like`. None and a literal number serve for any shape. */
static void add_derivative(Elab *e, Value like, Value given, const char *what) {
    if (is_tree(like) && given.kind == like.kind && given.symbol == like.symbol &&
        given.count == like.count) {
        for (int i = 0; i < like.count; i++) add_derivative(e, like.items[i], given.items[i], what);
        return;
    }
    if (given.kind == VALUE_NONE && !given.symbol) given = integer_value(&e->b, 0);
    bool is_number =
        given.kind == VALUE_TENSOR && given.node->op == OP_CONSTANT && !given.node->type.rank;
    bool is_alike = given.kind == VALUE_TENSOR && like.kind == VALUE_TENSOR &&
                    same_shape(given.node->type, like.node->type);
    Values leaves = leaves_of(e->cx, like);
    FOR_EACH(leaf, leaves) {
        if (!is_float_tensor(leaf)) continue;
        if (!is_number && !is_alike)
            FAIL(e, "%s must be like %s, but it is %s%s", what, describe(e->cx, like),
                 describe(e->cx, given), missing_return_help(given));
        Type type = leaf.node->type;
        PUSH(e->cx, e->b.graph->outputs,
             build_broadcast(&e->b, node_as(e, given, type.dtype), type.rank, type.dims));
    }
}

/* `given` has an item for each item of `tuple` that has a tangent, or is the only one. */
static void add_derivatives(Elab *e, const RuleJob *job, Value tuple, Value given) {
    const Decl *function = job->call->function->decl;
    const char *rule = job->call->function->rules[job->mode]->decl->name;
    const char *each = job->mode == RULE_JVP ? "a tangent for each float result"
                                             : "a gradient for each float argument";
    Positions wanted = with_tangents(e->cx, tuple, as_tuple(e, given).count);
    bool is_wrapped = wanted.count > 1 || (job->mode == RULE_JVP && tuple.count == 1 &&
                                           job->call->result.kind == VALUE_TUPLE &&
                                           given.kind == VALUE_TUPLE && given.count == 1);
    if (is_wrapped && (given.kind != VALUE_TUPLE || given.count != wanted.count))
        FAIL(e, "'%s' must give %s of '%s', %d in all, but this is %s%s", rule, each,
             function->name, wanted.count, describe(e->cx, given), missing_return_help(given));
    FOR_EACH_INDEXED(i, position, wanted) {
        const char *what = job->mode == RULE_JVP
                               ? format(e->cx, "the tangent that '%s' gives", rule)
                               : format(e->cx, "the gradient that '%s' gives for '%s'", rule,
                                        function->parameters.items[position]->name);
        add_derivative(e, tangent_structure(e, tuple.items[position]),
                       is_wrapped ? given.items[i] : given, what);
    }
}

static void build_rule(Elab *e, void *state) {
    const RuleJob *job = state;
    Symbol *rule = job->call->function->rules[job->mode];
    e->b.at = rule->is_library ? job->called_at : rule->decl->at;
    e->scope.depth = job->outer.depth;
    OpenRule *open = NEW(e->cx, OpenRule);
    *open = (OpenRule){job->outer.open_rule, call_on_inputs(e, job->call)};
    e->scope.open_rule = open;
    const RuleCall *call = &open->call;

    bool is_jvp = job->mode == RULE_JVP;
    Value results = as_tuple(e, call->result);
    Value tangents = is_jvp ? seeds_for(e, call, call->arguments, 0) : NONE;
    /* A jvp rule has no use for these, the tangents of the operands that are results. */
    Value cotangents = seeds_for(e, call, results, call->argument_leaf_count);
    int count = call->arguments.count;
    Positions seeded = with_tangents(e->cx, is_jvp ? call->arguments : results,
                                     rule->decl->parameters.count - count);
    check_arity(e, job, seeded);
    Values values = {0};
    for (int i = 0; i < count; i++) PUSH(e->cx, values, call->arguments.items[i]);
    FOR_EACH(position, seeded)
        PUSH(e->cx, values, (is_jvp ? tangents : cotangents).items[position]);

    Value given = call_function(e, symbol_value(e, rule), values.items, values.count);
    add_derivatives(e, job, is_jvp ? results : call->arguments, given);
    if (!is_jvp) add_derivative(e, results, NONE, NULL);
}

const Graph *rule_graph(Elab *e, const RuleCall *call, RuleMode mode) {
    if (!call->function->rules[mode]) return NULL;
    return build_graph_apart(e, build_rule, &(RuleJob){call, mode, e->b.at, e->scope});
}
