/* Turns max_pool(relu(x)) into relu(max_pool(x)), where nothing else reads the `relu`. It then has
 * fewer elements to work on and to keep. Unless plain forms are kept, the two share one mask. */
#ifndef GRADC_DIFF_POOL_BEFORE_RELU_H
#define GRADC_DIFF_POOL_BEFORE_RELU_H

#include "diff/diff.h"

const Graph *pool_before_relu(Context *cx, const Graph *graph, const DiffOptions *options);

#endif
