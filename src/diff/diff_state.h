/* The state that differentiation shares, and the entry points of its modes. They work on a graph
 * that is being built and holds no DERIVATIVE. */
#ifndef GRADC_DIFF_DIFF_STATE_H
#define GRADC_DIFF_DIFF_STATE_H

#include "diff/diff.h"
#include "graph/masks.h"

/* What all the derivatives of one export share. */
typedef struct {
    Context *cx;
    const DiffOptions *options;
    Builder *b;
    Builder formulas; /* a graph of its own, for slopes in terms of their op's operands */
    Span at;          /* of the derivative in hand */
    int first_id;     /* of the nodes made for it */
    int64_t visits;   /* to nodes, by all searches so far */
    Map is_inexact;   /* recomputed values whose last bits may differ from the originals' */
    Masks masks;
    Map *rules; /* the graphs of derivative rules, ready to inline, by their originals */
    int open_transpositions;                  /* of jvp rules, one within another */
    const Node *unrolled_loop, *unrolled_for; /* the longest so far, and its derivative */
    bool reverses_twice;      /* the snapshots of some loop are state that is reversed in turn */
    bool keeps_tape;          /* the reverse pass in hand is `_backward` */
    bool accumulates;         /* and it adds to the gradients that the caller has */
    int64_t fewest_snapshots; /* of any loop so far; or 0 */
} DiffState;

/* Each of these builds in the current region. The xs are nodes of regions that are open. */

/* A tangent for each y, from a seed for each x. `is_repeated` says that the same point will be
 * differentiated along other seeds too, so that its values are worth storing. */
Nodes push_forward(DiffState *d, Nodes ys, Nodes xs, Nodes seeds, bool is_repeated);

/* A cotangent for each x, from a seed for each y. */
Nodes pull_back(DiffState *d, Nodes ys, Nodes xs, Nodes seeds);

/* Item i * xs.count + j is the Jacobian of y[i] by x[j]. */
Nodes build_jacobians(DiffState *d, Nodes ys, Nodes xs);

/* A graph that is to be inlined, with its own derivatives taken and its bindings gone. */
Graph *expand_apart(const DiffState *outer, const Graph *graph);

static inline Nodes nodes_at(Node **items, int count) {
    return (Nodes){items, count, count};
}

static inline Nodes ys_of(const Node *derivative) {
    return nodes_at(derivative->operands, derivative->derivative.y_count);
}

static inline Nodes xs_of(const Node *derivative) {
    Derivative counts = derivative->derivative;
    return nodes_at(derivative->operands + counts.y_count, counts.x_count);
}

static inline Nodes seeds_of(const Node *derivative) {
    int before = derivative->derivative.y_count + derivative->derivative.x_count;
    return nodes_at(derivative->operands + before, derivative->operand_count - before);
}

static inline Node *build_zeros(Builder *b, Type type) {
    return build_full(b, type, 0);
}

#endif
