/* Copies nodes through the builders, within a graph or to a new one. Every pass is such a copy. */
#ifndef GRADC_GRAPH_COPY_H
#define GRADC_GRAPH_COPY_H

#include "graph/build.h"

typedef struct Copier Copier;

/* Returns what stands for `node`: copy_node's result, or something else. It sees every node of a
 * region's list, owners and exits too, and may return NULL for one that no copied node uses. */
typedef Node *Rewrite(Copier *copier, Node *node);

struct Copier {
    Builder *b;
    Rewrite *rewrite; /* NULL for copy_node */
    void *state;
    const bool *live; /* by id; if given, other nodes and carries are left out */
    Map copies;
};

/* What stands for `node`. A node that was never copied stands for itself, which suits a copy
 * within one graph. Constants are copied on demand. */
Node *copy_of(Copier *copier, Node *node);
void set_copy(Copier *copier, const Node *node, Node *copy);

/* Builds `node` on the copies of its operands. An owner is copied with its regions. */
Node *copy_node(Copier *copier, Node *node);

/* Copies the region's list into the builder's current region. To unroll a loop, set the copies of
 * its counter and carries first, for each trip. */
void copy_region(Copier *copier, const Region *region);

/* The steps of copying a loop, for a pass that adds to it. The first sets the copy of the counter,
 * the second makes the carries and copies the nodes, and the last needs the carries' copies. */
Region *begin_loop_like(Copier *copier, const Region *old);
void copy_loop_body(Copier *copier, const Region *old);
Node *end_loop_like(Copier *copier, const Region *old);

/* A new graph with the same inputs and outputs, from the nodes that those need. */
Graph *copy_graph(Context *cx, const Graph *graph, Rewrite *rewrite, void *state);

#endif
