/* The derivative of one node, for both modes. */
#ifndef GRADC_DIFF_RULES_H
#define GRADC_DIFF_RULES_H

#include "diff/tape.h"

/* A tangent or a cotangent times the slope of an elementwise node by one operand, which is the rule
 * in either direction. */
Node *times_slope(TapeFrame *frame, Node *node, int operand, Node *factor);

/* The tangent of a node that is neither elementwise nor part of a region's structure, given its
 * operands' tangents. NULL is zero, in both. */
Node *tangent_rule(TapeFrame *frame, Node *node, Node *const *tangents);

/* Likewise, for the matrix ops. */
Node *matrix_tangent_rule(TapeFrame *frame, Node *node, Node *const *tangents);

/* The transpose of a solve in its right-hand side. */
Node *solve_transposed(TapeFrame *frame, const Node *solve, Node *cotangent);

/* The cotangent of the matrix that was factorised. */
Node *cholesky_transposed(TapeFrame *frame, Node *factor, Node *cotangent);

/* Names a tangent or a cotangent after its node, if it is new and has no name. Returns it. */
Node *name_after(const DiffState *d, const Node *node, Node *derivative);

/* The sum of two terms, of which either may be NULL. */
Node *add_terms(Builder *b, Node *sum, Node *term);

#endif
