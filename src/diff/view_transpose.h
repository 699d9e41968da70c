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
} Patch;

typedef VECTOR(Patch) Patches;

/* `view` is that of `take`, on other indices. */
Patch new_patch(Builder *b, const Node *take, const View *view, Node *cotangent);

/* The patch as a tensor of the viewed shape, if it covers each element once; otherwise NULL. */
Node *patch_as_whole(Builder *b, Patch patch);

Node *apply_patch(Builder *b, Node *base, Patch patch);

/* The patches added to zeros. */
Node *assemble_patches(Builder *b, Type type, Patches patches);

/* If the patch's only index is the loop's counter, and that runs over a whole axis; otherwise -1.
 */
int counted_axis(Patch patch, const Region *body);

/* Like assemble_patches, for the row at the counter along the patches' counted axis. */
Node *assemble_row(Builder *b, Type type, Patches patches, int axis);

#endif
