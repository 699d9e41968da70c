#include "elab/derivative_rules.h"

#include "elab/closures.h"
#include "elab/compile_time.h"
#include "elab/rule_call.h"
#include "elab/rule_graph.h"

/* The rules of a function, made for one signature. */
struct RuleSet {
    RuleCall call;
    DType working;
    int order; /* how many of the same function's rules were open when it was made */
    Callee callee;
};

bool has_rules(const Symbol *function) {
    return function->rules[RULE_JVP] || function->rules[RULE_VJP];
}

static int open_rule_count(const Elab *e, const Symbol *function) {
    int count = 0;
    for (const OpenRule *open = e->scope.open_rule; open; open = open->outer)
        count += open->call.function == function;
    return count;
}

static void elaborate_rules(Elab *e, void *state) {
    RuleSet *rules = state;
    rules->callee.jvp = rule_graph(e, &rules->call, RULE_JVP);
    rules->callee.vjp = rule_graph(e, &rules->call, RULE_VJP);
}

static RuleSet *new_rule_set(Elab *e, const RuleCall *call, int order) {
    const Decl *decl = call->function->decl;
    RuleSet *rules = NEW(e->cx, RuleSet);
    *rules = (RuleSet){*call, e->working, order, .callee = {decl->name, .at = decl->at}};
    for (int i = call->argument_leaf_count; i < call->leaves.count; i++)
        if (is_float_tensor(call->leaves.items[i]))
            PUSH(e->cx, rules->callee.results, call->leaves.items[i].node->type);
    rules->callee.missing_rule_help =
        order < LIMIT_RULE_ORDER
            ? rule_to_write(e->cx, decl)
            : format(e->cx,
                     "its rule calls it with other sizes, integers or functions each time, and so "
                     "reaches the limit of %d orders of derivative",
                     LIMIT_RULE_ORDER);
    return rules;
}

/* The rule may have failed for want of an integer that a loop's unrolling would make constant. */
static void unroll_for_integers(Elab *e, const RuleCall *call) {
    if (!is_plain_error(e)) return;
    FOR_EACH_INDEXED(i, leaf, call->leaves)
        if (call->is_operand[i] && !is_float_tensor(leaf))
            request_unrolling(e, leaf.node, INT64_MAX, e->cx->last_diagnostic->message);
}

/* A rule that calls its function with the same signature finds the set that is being made. */
static const Callee *callee_for(Elab *e, const RuleCall *call) {
    int order = open_rule_count(e, call->function);
    RuleSets *known = &e->module->rule_sets;
    count_steps(e, known->count / 16);
    FOR_EACH(rules, *known)
        if (rules->order <= order && rules->working == e->working &&
            same_signature(&rules->call, call))
            return &rules->callee;
    RuleSet *rules = new_rule_set(e, call, order);
    int known_count = known->count;
    PUSH(e->cx, *known, rules);
    if (order == LIMIT_RULE_ORDER || try_action(e, elaborate_rules, rules)) return &rules->callee;
    known->count = known_count;
    unroll_for_integers(e, call);
    context_unwind(e->cx);
}

static bool has_varying_argument(const RuleCall *call) {
    for (int i = 0; i < call->argument_leaf_count; i++)
        if (is_varying_capture(call->leaves.items[i])) return true;
    return false;
}

/* A rule says how the value moves with what a function captures, so to count the rule's own call
 * as a use of those bindings would be circular: that call takes the rule's inputs, `own`. */
static Value with_rule_call(Elab *e, const RuleCall *call, const RuleCall *own) {
    Nodes operands = {0};
    FOR_EACH_INDEXED(i, leaf, call->leaves) {
        if (!call->is_operand[i]) continue;
        if (own && call->is_captured[i]) leaf = own->leaves.items[i];
        PUSH(e->cx, operands,
             i < call->argument_leaf_count ? leaf.node : build_stop_gradient(&e->b, leaf.node));
    }
    Node *node = build_call(&e->b, callee_for(e, call), operands.items, operands.count);
    Values results = leaves_of(e->cx, call->result);
    int position = 0;
    FOR_EACH_INDEXED(i, result, results)
        if (is_float_tensor(result))
            results.items[i].node =
                build_with_gradient(&e->b, result.node, build_result(&e->b, node, position++));
    return with_leaves(&e->b, call->result, results.items);
}

static bool has_float(Context *cx, Value value) {
    Values leaves = leaves_of(cx, value);
    FOR_EACH(leaf, leaves)
        if (is_float_tensor(leaf)) return true;
    return false;
}

Value attach_rules(Elab *e, Symbol *function, const Value *arguments, Value result) {
    if (!has_rules(function) || !has_float(e->cx, result)) return result;
    RuleCall call = take_call_apart(e, function, arguments, result);
    if (!has_varying_argument(&call)) return result;
    return with_rule_call(e, &call, NULL);
}

Value apply_with_rules(Elab *e, FunctionBody *body, Value function, const Value *arguments) {
    Symbol *symbol = function.function->symbol;
    const OpenRule *open = e->scope.open_rule;
    if (open && open->call.function == symbol) {
        RuleCall call = take_call_apart(e, symbol, arguments, open->call.result);
        if (has_own_arguments(&call, &open->call)) return with_rule_call(e, &call, &open->call);
    }
    return attach_rules(e, symbol, arguments, body(e, function, arguments));
}
