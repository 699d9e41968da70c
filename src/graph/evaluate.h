/* Constant folding on demand, whatever the size. */
#ifndef GRADC_GRAPH_EVALUATE_H
#define GRADC_GRAPH_EVALUATE_H

#include "graph/build.h"

/* The constant that `node` equals, or NULL if it needs an input, a counter, a carry, an exit, a
 * derivative or a matrix factorisation. It sees through BIND, STOP_GRADIENT and WITH_GRADIENT.
 * `known` maps nodes to their constants and gains those that are found, so keep it between calls;
 * a counter that the caller enters in it counts as known. */
Node *evaluate(Builder *b, Node *node, Map *known);

/* One element of an elementwise op other than WHERE, from operands of the type `from`. */
Scalar fold_scalar(Op op, DType from, DType to, Scalar x, Scalar y);

#endif
