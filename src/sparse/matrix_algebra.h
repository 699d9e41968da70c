/* The part of an export's graph that turns Jacobians, masks and broadcasts into a sparse result:
 * `eye(N) - dt * jacobian(f, x)`. Its nodes are symbolic: they are never computed whole, and may be
 * of any size. The nodes that they use from outside are its leaves. */
#ifndef GRADC_SPARSE_MATRIX_ALGEBRA_H
#define GRADC_SPARSE_MATRIX_ALGEBRA_H

#include "sparse/entries.h"

typedef struct {
    Sparsifier *s;
    Map is_symbolic;
    Nodes jacobians, leaves; /* that the results use */
    Map copies;              /* of the leaves, in the graph that `s` builds */
    Map forms;               /* the SparseEntries of a node, which the caller sets for Jacobians */
} MatrixAlgebra;

void find_matrix_algebra(Context *cx, const Graph *graph, Nodes results, MatrixAlgebra *algebra);

/* Sorted. Each key that can be other than zero has an entry. */
SparseEntries entries_of(MatrixAlgebra *algebra, Node *node);

/* The rest is between the files that do this. */

typedef struct {
    int64_t *items;
    int count;
} SparseKeys;

/* NULL if the node is full, or as far as is known. */
const SparseEntries *sparse_form(MatrixAlgebra *algebra, Node *node);

/* What is known of the node's elements at those keys, and the vector of them. */
Scalar *cells_at(MatrixAlgebra *algebra, Node *node, SparseKeys keys);
Node *values_at(MatrixAlgebra *algebra, Node *node, SparseKeys keys);

/* The keys in operand 0 of those elements of a TAKE's or a PUT's view. */
SparseKeys viewed_keys(MatrixAlgebra *algebra, const Node *node, SparseKeys keys);

SparseKeys new_keys(Sparsifier *s, int64_t count);

#endif
