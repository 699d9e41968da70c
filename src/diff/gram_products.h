/* A Gram matrix such as `x @ x.T` has x as both factors, so its gradient is two products. They are
 * one, with the cotangent added to its own transpose. */
#ifndef GRADC_DIFF_GRAM_PRODUCTS_H
#define GRADC_DIFF_GRAM_PRODUCTS_H

#include "graph/build.h"

/* The cotangent to pull through the node's first factor alone; or NULL, if the node is no Gram
 * matrix, or the transpose would not pay. */
Node *symmetrised_cotangent(Builder *b, const Node *node, Node *cotangent);

#endif
