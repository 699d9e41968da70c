/* Follows a batch axis from an input through the nodes that treat its items independently, to find
 * what can be computed on one part of the batch at a time. */
#ifndef GRADC_OPT_BATCH_AXES_H
#define GRADC_OPT_BATCH_AXES_H

#include "graph/graph.h"

enum { NOT_SPLIT = -1 };

/* One part of a batch is made from these parts of the node's operands. */
typedef struct {
    int axis; /* of the result; NOT_SPLIT if it is whole, or is the sum of its parts */
    bool sums;
    bool is_at_hand;   /* it is an input or a view of one, so the whole costs nothing */
    int *operand_axes; /* NULL unless it has an axis, or sums */
} BatchRole;

/* By id, for the live nodes of the root region, where the first axis of `input` is cut into `parts`
 * of one size. */
BatchRole *follow_batch(Context *cx, const Graph *graph, const bool *live, const Node *input,
                        int64_t parts);

#endif
