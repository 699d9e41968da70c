/* Traces NaN and infinity to where they were made, by two transforms of a differentiated graph.
 * Both keep its inputs. */
#ifndef GRADC_NAN_TRACE_NAN_ORIGIN_H
#define GRADC_NAN_TRACE_NAN_ORIGIN_H

#include "nan_trace/element_order.h"

/* What to blame for a value that was not finite in an input. */
typedef enum {
    BLAME_INPUT,
    BLAME_FAILED_MASK, /* an operation that multiplies it by 0, if there is one */
    BLAME_FIRST_USE    /* the first operation that computes with it */
} Blame;

/* Gives an f64 origin for each output: the least of those of its elements. A value that is
 * discarded, or that becomes finite again, passes on none. */
Graph *trace_origins(Context *cx, const ElementOrder *element_order, Blame blame);

/* An origin is the tick at which an infinity was made, or that of a NaN less ORIGIN_CONSTANT, so
 * that the least is the one to blame. For a NaN that grew out of an infinity, it has that one's
 * tick. An infinite constant is a mask, and is never blamed for a NaN. */
#define ORIGIN_CONSTANT 0x1p52

static inline double tick_of_origin(double origin) {
    return origin < 0 ? origin + ORIGIN_CONSTANT : origin;
}

/* Gives one f64 vector: a number for each operand of the point's node, then its result. They are
 * the elements themselves for an elementwise op, and otherwise the operands' largest magnitudes. */
Graph *capture_point(Context *cx, const Graph *graph, const ExecutionPoint *point);

/* The node whose operands make `node`: itself, or the call of which it is a result. */
const Node *operation_of(const Node *node);
bool acts_elementwise(const Node *operation);

#endif
