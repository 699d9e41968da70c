/* Graph to graph, after differentiation. */
#ifndef GRADC_OPT_OPT_H
#define GRADC_OPT_OPT_H

#include "graph/program.h"
#include "target/target.h"

/* Turns the matrix ops into loops. Lowering needs this. */
Graph *expand_linear_algebra(Context *cx, Graph *graph, const Target *target);

/* Runs the batch of one of the export's graphs in a loop over parts of one size: at least that
 * many, or else one for each item. Uses up `graph`. */
Graph *split_batch(Context *cx, Graph *graph, const Export *export, int64_t least_parts);

/* The same function, made faster. Lowering does not need this. */
Graph *optimise(Context *cx, const Graph *source, const Target *target);

#endif
