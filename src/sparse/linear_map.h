/* The matrix of a linear map in the graph, such as the one from a direction to its tangent. Its
 * rows are the elements of the map's value, and its columns those of `seed`, a BIND. */
#ifndef GRADC_SPARSE_LINEAR_MAP_H
#define GRADC_SPARSE_LINEAR_MAP_H

#include "diff/activity.h"
#include "sparse/entries.h"

SparseEntries matrix_of_map(Sparsifier *s, Node *value, Node *seed);

/* The general way, for each of `values`: products with sums of unit vectors. */
SparseEntries *compress_map(Sparsifier *s, Nodes values, Node *seed);

/* The fast way, for a loop whose trips are independent stages: the matrix of one of its exits by
 * one tensor from outside, as far as that does not come through a carry's first value. */
typedef struct {
    const Node *exit;
    Node *tensor;
    SparseEntries entries;
} StageBlock;

typedef VECTOR(StageBlock) StageBlocks;

/* Returns NULL unless the loop is of that kind. */
StageBlocks *differentiate_stages(Sparsifier *s, const Activity *activity, const Node *loop,
                                  DType dtype);

#endif
