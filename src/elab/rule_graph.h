/* One derivative rule as a graph, in the form that graph/callee.h gives. */
#ifndef GRADC_ELAB_RULE_GRAPH_H
#define GRADC_ELAB_RULE_GRAPH_H

#include "elab/rule_call.h"
#include "graph/callee.h"

/* A rule whose graph is under construction. */
struct OpenRule {
    const OpenRule *outer;
    RuleCall call; /* on that graph's inputs */
};

/* NULL if the function has no such rule. */
const Graph *rule_graph(Elab *e, const RuleCall *call, RuleMode mode);

/* Advice that shows the head of a jvp rule for the function. */
const char *rule_to_write(Context *cx, const Decl *function);

#endif
