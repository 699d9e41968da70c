/* Functions that are called rather than inlined. A call is pure, so it is shared, hoisted, dropped
 * and made again like any other node. There are four kinds of callee:
 *
 * - one with a body, which becomes a static function of the generated C;
 * - an extern, which the user's C defines;
 * - an integer layer, which has a tuned kernel;
 * - one with only rules. Its calls are never run: each stands as the `like` of a WITH_GRADIENT,
 *   whose value is the function inlined. */
#ifndef GRADC_GRAPH_CALLEE_H
#define GRADC_GRAPH_CALLEE_H

#include "graph/copy.h"

typedef struct IntegerLayer IntegerLayer;

struct Callee {
    const char *name;
    Span at;
    VECTOR(Type) results;
    const Graph *body; /* holds no check and no derivative */
    const IntegerLayer *layer;
    bool is_extern;
    /* It takes and gives scalars, and a call applies it to tensors of one shape. The body, if any,
     * is all elementwise. An extern of this kind has one result, which it returns. */
    bool is_elementwise;

    /* Either may be NULL, and may call this callee. The inputs of each are the call's operands, and
     * then a tangent for each float operand, or a cotangent for each float result. The outputs are
     * a tangent for each float result, or a gradient for each float operand. */
    const Graph *jvp, *vjp;
    const char *missing_rule_help; /* the rule to write, for an error; or NULL */
};

Node *build_call(Builder *b, const Callee *callee, Node *const *arguments, int count);
Node *build_result(Builder *b, Node *call, int position);
Type result_type(const Node *call, int position);

/* Copies what the graph's outputs need into the current region, and returns those. */
Nodes inline_graph(Builder *b, const Graph *graph, Node *const *inputs);

/* The graph, with the body of each callee in place of its calls. */
const Graph *inline_calls(Context *cx, const Graph *graph);

/* The graph, with each body, and those that it calls, replaced by what `transform` makes of it. */
typedef Graph *BodyTransform(Context *cx, const Graph *body, const void *state);
Graph *transform_callees(Context *cx, Graph *graph, BodyTransform *transform, const void *state);

#endif
