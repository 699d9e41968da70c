/* The derivative rules that a graph's calls have, and those that the rules' own calls have. */
#ifndef GRADC_GRADCHECK_WRITTEN_RULES_H
#define GRADC_GRADCHECK_WRITTEN_RULES_H

#include "base/text.h"
#include "graph/graph.h"

typedef struct {
    Strings names;           /* "j0.jvp", each once */
    bool lacks_forward_mode; /* some function has only a vjp rule */
    bool has_odeint; /* whose rule is that of the exact solution, which its value only nears */
} WrittenRules;

WrittenRules find_written_rules(Context *cx, const Graph *graph);

#endif
