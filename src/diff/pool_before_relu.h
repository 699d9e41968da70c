/* Turns max_pool(relu(x)) into relu(max_pool(x)), where nothing else reads the `relu`. It then has
 * fewer elements to work on and to keep. */
#ifndef GRADC_DIFF_POOL_BEFORE_RELU_H
#define GRADC_DIFF_POOL_BEFORE_RELU_H

#include "graph/graph.h"

const Graph *pool_before_relu(Context *cx, const Graph *graph, bool saves_memory);

#endif
