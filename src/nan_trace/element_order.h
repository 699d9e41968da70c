/* Gives every element that a differentiated graph computes a number, its tick, in order of
 * execution. The earliest NaN is then the one with the least tick. */
#ifndef GRADC_NAN_TRACE_ELEMENT_ORDER_H
#define GRADC_NAN_TRACE_ELEMENT_ORDER_H

#include "graph/graph.h"

/* Ticks are whole numbers held in doubles, as the generated code holds them. */
typedef struct {
    const Graph *graph;
    double *starts;  /* by id: from the start of the node's region, or of one trip of it */
    double *lengths; /* by id: of the node, but for a loop that of one trip */
    double *trips;   /* by id: of a loop, the most that it makes at a time */
    double total;
} ElementOrder;

/* The same inputs, and one i32 output: for each of the `loops`, the most trips that it makes at a
 * time. Those are the dynamic loops. */
Graph *count_trips_made(Context *cx, const Graph *graph, Nodes *loops);

ElementOrder new_element_order(Context *cx, const Graph *graph, Nodes loops, const int32_t *trips);

/* The elements that a node makes: its own, but for a PUT_ADD those that it touches. */
Type ticking_type(const Node *node);

typedef struct {
    const Node *node;
    int64_t element;
    VECTOR(int64_t) counters; /* of the loops around the node, outermost first */
} ExecutionPoint;

ExecutionPoint point_at(Context *cx, const ElementOrder *element_order, double tick);

#endif
