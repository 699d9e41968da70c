/* Node creation for the builders: constant folding, value numbering and loop-invariant hoisting.
 * Nothing outside graph/ makes nodes this way. */
#ifndef GRADC_GRAPH_INTERN_H
#define GRADC_GRAPH_INTERN_H

#include "graph/build.h"

/* A new node like `draft`, in `region` but not in its list. */
Node *create_node(Builder *b, const Node *draft, Region *region);

/* A new node like `draft`, at the end of the current region. */
Node *append_node(Builder *b, const Node *draft);

/* The constant that `draft` folds to; or a visible node equal to it; or else a new one, placed as
 * far out as it may go. The draft's operands and attributes may be the caller's locals. */
Node *intern_node(Builder *b, const Node *draft);

/* NULL unless the operands are constants and the result is within the builder's fold limit. */
Node *fold_node(Builder *b, const Node *draft);

/* Fails if the type is past a limit. */
Type checked_type(Builder *b, DType dtype, int rank, const int64_t *dims);

/* `x` at position 0 of the `axes`, which go. */
Node *drop_axes(Builder *b, Node *x, unsigned axes);

#endif
