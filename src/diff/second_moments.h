/* The gradient of weighted squares of `a @ w` by `w` is `a.T @ (weights * (a @ w))`. Taken as
 * `(a.T @ (weights * a)) @ w`, it needs only a triangle of the second moments of the points `a`,
 * and their large product is neither taped nor made again.
 *
 * The points' rounding errors then no longer average out. Only f64 has the digits to spare. */
#ifndef GRADC_DIFF_SECOND_MOMENTS_H
#define GRADC_DIFF_SECOND_MOMENTS_H

#include "graph/graph.h"

/* For a graph that still has its masked products, by which it knows the chain rule's from the
 * model's own. */
Graph *regroup_as_second_moments(Context *cx, Graph *graph);

#endif
