/* Finds the stop_gradient and with_gradient markers by which a derivative differs from finite
 * differences on purpose. */
#ifndef GRADC_GRADCHECK_GRADIENT_STOPS_H
#define GRADC_GRADCHECK_GRADIENT_STOPS_H

#include "graph/graph.h"

/* Indexed by id. They are each stop_gradient on the way to a value, and each with_gradient that
 * lends a slope to a step function, as a straight-through estimator does. Any other with_gradient
 * claims to be the true derivative. */
const bool *find_gradient_stops(Context *cx, const Graph *graph);

#endif
