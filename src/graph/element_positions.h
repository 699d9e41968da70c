/* The flat positions that a view, a reduction or a concatenation reads, listed at compile time for
 * constant folding and scalarisation. */
#ifndef GRADC_GRAPH_ELEMENT_POSITIONS_H
#define GRADC_GRAPH_ELEMENT_POSITIONS_H

#include "graph/graph.h"

/* Row-major. */
void dense_strides(Type type, int64_t *strides);

/* For each element i of `space`, in order: start + sum(steps[j] * i[j]). */
int64_t *affine_positions(Context *cx, Type space, int64_t start, const int64_t *steps);

/* For each element of a TAKE's or a PUT's view, its flat position in operand 0, leaving out the
 * index operands. */
int64_t *view_positions(Context *cx, const Node *node);
/* The same as a start, which it returns, and MAX_RANK steps. */
int64_t view_steps(const Node *node, int64_t *steps);

/* The terms of a reduction or a contraction: result element i combines, for each j, the elements
 * at first[k][i] + offsets[k][j] of operand k. */
typedef struct {
    int64_t count;
    int64_t *first[2];
    int64_t *offsets[2];
} Terms;

Terms term_positions(Context *cx, const Node *node);

/* The sizes of all a contraction's labels, or of the axes of a reduction's operand. */
Type iteration_space(Context *cx, const Node *node);

/* For each element of a CONCAT, the part that it comes from and its flat position there. */
typedef struct {
    int part;
    int64_t position;
} PartPosition;

PartPosition *concat_positions(Context *cx, const Node *node);

#endif
