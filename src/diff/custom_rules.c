#include "diff/custom_rules.h"

#include "base/text.h"
#include "diff/linearity.h"

enum { MOST_NESTED_TRANSPOSITIONS = 32 };

static _Noreturn void fail_for_want_of_rule(const DiffState *d, const Node *call) {
    const Callee *callee = call->callee;
    const char *help =
        callee->missing_rule_help ? format(d->cx, "\nhelp: %s", callee->missing_rule_help) : "";
    if (callee->vjp)
        fail_at(d->cx, call->at,
                "the derivative on line %d needs forward mode through '%s', which has only a vjp "
                "rule%s",
                span_line(d->at), callee->name, help);
    fail_at(d->cx, call->at,
            "the derivative on line %d reaches '%s', which has no derivative rule%s",
            span_line(d->at), callee->name, help);
}

/* A rule is its own entry while it is being expanded. */
static const Graph *ready_rule(DiffState *d, const Node *call, const Graph *rule) {
    const Callee *callee = call->callee;
    if (!rule) fail_for_want_of_rule(d, call);
    const Graph *ready = map_get(d->rules, rule);
    if (ready == rule)
        fail_at(d->cx, call->at,
                "the rule for '%s' takes a derivative of '%s', which needs that very rule\n"
                "help: differentiate a function that has the same body and no rule",
                callee->name, callee->name);
    if (ready) return ready;
    map_put(d->cx, d->rules, rule, rule);
    Graph *expanded = expand_apart(d, rule);
    Nodes seeds = nodes_at(expanded->inputs.items + call->operand_count,
                           expanded->inputs.count - call->operand_count);
    if (rule == callee->jvp) check_linear(d, callee, expanded, seeds);
    ready = mask_products_of(d, expanded, seeds);
    map_put(d->cx, d->rules, rule, ready);
    return ready;
}

static Nodes primal_operands(TapeFrame *frame, const Node *call) {
    Nodes operands = {0};
    for (int i = 0; i < call->operand_count; i++)
        PUSH(frame->d->cx, operands, primal(frame, call->operands[i]));
    return operands;
}

static Node **apply_jvp(TapeFrame *frame, const Node *call, Node *const *tangents) {
    Builder *b = frame->d->b;
    const Graph *rule = ready_rule(frame->d, call, call->callee->jvp);
    Nodes inputs = primal_operands(frame, call);
    for (int i = 0; i < call->operand_count; i++) {
        Type type = call->operands[i]->type;
        if (is_float(type.dtype))
            PUSH(b->cx, inputs, tangents[i] ? tangents[i] : build_zeros(b, type));
    }
    Node **outputs = inline_graph(b, rule, inputs.items).items;
    Node **pushed = NEW_ARRAY(b->cx, Node *, call->callee->results.count);
    FOR_EACH_INDEXED(i, type, call->callee->results)
        if (is_float(type.dtype)) pushed[i] = *outputs++;
    return pushed;
}

Node **push_through_call(TapeFrame *frame, const Node *call, Node *const *tangents) {
    for (int i = 0; i < call->operand_count; i++)
        if (tangents[i]) return apply_jvp(frame, call, tangents);
    return NEW_ARRAY(frame->d->cx, Node *, call->callee->results.count);
}

static Node **apply_vjp(TapeFrame *frame, const Node *call, Node *const *cotangents) {
    Builder *b = frame->d->b;
    const Graph *rule = ready_rule(frame->d, call, call->callee->vjp);
    Nodes inputs = primal_operands(frame, call);
    for (int i = 0; i < call->callee->results.count; i++) {
        Type type = result_type(call, i);
        if (is_float(type.dtype))
            PUSH(b->cx, inputs, cotangents[i] ? cotangents[i] : build_zeros(b, type));
    }
    Node **outputs = inline_graph(b, rule, inputs.items).items;
    Node **pulled = NEW_ARRAY(b->cx, Node *, call->operand_count);
    for (int i = 0; i < call->operand_count; i++)
        if (is_float(call->operands[i]->type.dtype)) pulled[i] = *outputs++;
    return pulled;
}

/* Builds the rule on placeholders, and goes back through the linear nodes that it makes. */
static Node **transpose_jvp(TapeFrame *frame, const Node *call, Node *const *cotangents,
                            const bool *is_wanted) {
    Builder *b = frame->d->b;
    Node **by_operand = NEW_ARRAY(b->cx, Node *, call->operand_count);
    Nodes placeholders = {0};
    for (int i = 0; i < call->operand_count; i++) {
        if (!is_wanted[i]) continue;
        by_operand[i] = build_bind(b, build_zeros(b, call->operands[i]->type), NULL);
        PUSH(b->cx, placeholders, by_operand[i]);
    }
    Node **pushed = apply_jvp(frame, call, by_operand);
    Nodes tangents = {0};
    Nodes seeds = {0};
    for (int i = 0; i < call->callee->results.count; i++) {
        if (!cotangents[i]) continue;
        PUSH(b->cx, tangents, pushed[i]);
        PUSH(b->cx, seeds, cotangents[i]);
    }
    if (++frame->d->open_transpositions > MOST_NESTED_TRANSPOSITIONS)
        fail_at(b->cx, call->at,
                "'%s' is applied to a tangent within its own jvp rule, so reverse mode cannot be "
                "made from that rule\nhelp: write 'fn %s.vjp' too",
                call->callee->name, call->callee->name);
    Node **pulled = pull_back(frame->d, tangents, placeholders, seeds).items;
    frame->d->open_transpositions--;
    for (int i = 0; i < call->operand_count; i++)
        if (is_wanted[i]) by_operand[i] = *pulled++;
    return by_operand;
}

Node **pull_through_call(TapeFrame *frame, const Node *call, Node *const *cotangents,
                         const bool *is_wanted) {
    for (int i = 0; i < call->callee->results.count; i++)
        if (cotangents[i] && !is_uniformly(cotangents[i], 0))
            return call->callee->vjp ? apply_vjp(frame, call, cotangents)
                                     : transpose_jvp(frame, call, cotangents, is_wanted);
    return NEW_ARRAY(frame->d->cx, Node *, call->operand_count);
}
