/* Graph to graph, after differentiation. */
#ifndef GRADC_OPT_OPT_H
#define GRADC_OPT_OPT_H

#include "graph/graph.h"
#include "target/target.h"

/* Turns the matrix ops into loops. Lowering needs this. */
Graph *expand_linear_algebra(Context *cx, Graph *graph, const Target *target);

/* The same function, made faster. Lowering does not need this. */
Graph *optimise(Context *cx, const Graph *source, const Target *target);

#endif
