/* The steps of optimising, in the order in which optimise.c runs them. */
#ifndef GRADC_OPT_PASSES_H
#define GRADC_OPT_PASSES_H

#include "graph/copy.h"
#include "target/target.h"

/* Rewrites that would be wrong or wasteful before differentiation, or that need to know a node's
 * uses: powers become products, and sums move inside contractions. */
Graph *rewrite_algebra(Context *cx, const Graph *graph, const Target *target, bool is_last);

/* For that pass: the power as products, or NULL if it needs pow. */
Node *expand_power(Builder *b, Node *x, Node *exponent, const Target *target);

/* For that pass: a PUT_ADD through windows that overlap, or a view of one, as a sum. Or NULL. */
Node *sum_overlapping_windows(Copier *copier, const Node *node, const int *uses);

/* Splits small tensors into scalars and unrolls small loops, so that value numbering and zero
 * folding find their sparsity. */
Graph *scalarise(Context *cx, const Graph *graph, const Target *target, bool unrolls_jacobians);

/* Moves work out of the scalar code in a Jacobian's loop over its directions. */
Graph *regroup_tangents(Context *cx, const Graph *graph);

/* Makes one loop of two that start from the same state, as a value's and its tangent's do. */
Graph *merge_loops(Context *cx, Graph *graph);

/* Runs loops of scalar masked products unmasked, and masked only if that gives a NaN. */
Graph *speculate_on_masks(Context *cx, Graph *graph, const Target *target);

/* Takes most of a small reverse loop out of its chain of dependence, into loops that batch. */
Graph *preaccumulate(Context *cx, Graph *graph, const Target *target);

/* Turns each loop whose trips are independent, but for what they accumulate, into operations on
 * tensors that hold all the trips, or a strip of them. */
Graph *batch_loops(Context *cx, const Graph *graph, const Target *target);

/* Has the gradients of a convolution before a max pool visit only what the pool chose. */
Graph *skip_pooled_zeros(Context *cx, Graph *graph, const Target *target);

enum { FEWEST_ELEMENTS_OF_A_STENCIL = 1000 };

/* Cuts a formula of several shifts into pieces that read them where they lie. */
Graph *cut_stencils(Context *cx, Graph *graph, const Target *target);

/* Computes the few rows of a matrix of scalars in the lanes of vectors. */
Graph *pack_rows(Context *cx, Graph *graph, const Target *target);

/* Adds a carry for the rounding error of each f32 sum over many strips or a run-time count. */
Graph *compensate_sums(Context *cx, const Graph *graph);

/* Keeps small integers, such as the positions of the maxima in pooling, as bytes. */
Graph *narrow_positions(Context *cx, const Graph *graph);

#endif
