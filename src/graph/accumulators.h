/* Carries that a loop only adds to or writes into. No trip reads what the others left there. */
#ifndef GRADC_GRAPH_ACCUMULATORS_H
#define GRADC_GRAPH_ACCUMULATORS_H

#include "graph/graph.h"

/* Whether `carry` is one. `versions` gains each of its values on the way to the next trip, mapped
 * to the carry: those in arms and inner loops too. */
bool trace_accumulator(Context *cx, const Node *carry, Map *versions);

/* Whether all the carries of a loop with a fixed count are. */
bool has_independent_trips(Context *cx, const Region *body);

#endif
