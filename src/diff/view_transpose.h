/* The transpose of TAKE. In general that is a scatter-add (PUT_ADD), but most views have something
 * cheaper: a sum for a broadcast, another view for a permutation, and a concatenation for slices
 * that lie side by side. */
#ifndef GRADC_DIFF_VIEW_TRANSPOSE_H
#define GRADC_DIFF_VIEW_TRANSPOSE_H

#include "graph/build.h"

/* Values that are to be added through a view. */
typedef struct {
    const Node *take;
    Node **indices;       /* for each axis of the viewed tensor, or NULL if there are none */
    unsigned summed_axes; /* the view's axes that `values` has lost */
    Node *values;
} Scatter;

typedef VECTOR(Scatter) Scatters;

/* `view` is that of `take`, on other indices. */
Scatter new_scatter(Builder *b, const Node *take, const View *view, Node *cotangent);

/* The scatter as a tensor of the viewed shape, if it covers each element once; otherwise NULL. */
Node *scatter_as_whole(Builder *b, Scatter scatter);

Node *apply_scatter(Builder *b, Node *base, Scatter scatter);

/* The scatters added to zeros. */
Node *assemble_scatters(Builder *b, Type type, Scatters scatters);

/* If the scatter's only index is the loop's counter, and that runs over a whole axis; otherwise -1.
 */
int counted_axis(Scatter scatter, const Region *body);

/* Like assemble_scatters, for the row at the counter along the scatters' counted axis. */
Node *assemble_row(Builder *b, Type type, Scatters scatters, int axis);

#endif
