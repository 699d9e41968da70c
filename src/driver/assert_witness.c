#include "driver/assert_witness.h"

#include "diff/tape.h"
#include "graph/instrument.h"

#include <string.h>

typedef struct {
    Span at;
    const char *message;
    const Node *assertion;
    Reading first;
} WitnessWatch;

static Node *is_unfound(Builder *b, Node *facts) {
    return build_with_number(b, OP_EQUAL, build_element(b, facts, WITNESS_IS_FOUND), 0);
}

static void record_witness(Copier *copier, const Node *assertion) {
    Builder *b = copier->b;
    WitnessWatch *watch = copier->state;
    Node *fails = build_unary(b, OP_NOT, copy_of(copier, assertion->operands[0]));
    Node *facts[WITNESS_FACTS] = {
        [WITNESS_IS_FOUND] = build_reduce(b, OP_MAX, build_convert(b, fails, F64), ~0U),
        [WITNESS_VALUE] = build_convert(b, copy_of(copier, assertion->operands[1]), F64),
    };
    for (int i = 0; i < WITNESS_FACTS; i++)
        facts[i] = build_reshape(b, facts[i], 1, (int64_t[]){1});
    Node **first = &watch->first.value;
    *first =
        build_where(b, is_unfound(b, *first), build_concat(b, facts, WITNESS_FACTS, 0), *first);
    watch->assertion = assertion;
}

/* The probe runs on past every failure. */
static Node *watch_node(Copier *copier, Node *node) {
    WitnessWatch *watch = copier->state;
    if (is_owner(node->op)) return copy_owner_with(copier, node, &watch->first);
    if (node->op == OP_ASSERT && node->check->witness && node->at.source == watch->at.source &&
        node->at.begin == watch->at.begin && strcmp(node->check->message, watch->message) == 0)
        record_witness(copier, node);
    return copy_without_checks(copier, node);
}

WitnessProbe probe_witness(Context *cx, const Graph *graph, Span at, const char *message) {
    WitnessWatch watch = {.at = at, .message = message};
    Copier copier = begin_copy(cx, graph, graph->inputs.count, watch_node, &watch);
    Type facts = tensor_type(cx, F64, 1, (int64_t[]){WITNESS_FACTS});
    watch.first = (Reading){build_full(copier.b, facts, 0), is_unfound};
    copy_region(&copier, graph->root);
    PUSH(cx, copier.b->graph->outputs, watch.first.value);
    return (WitnessProbe){copier.b->graph, watch.assertion};
}
