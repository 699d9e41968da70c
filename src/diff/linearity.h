/* Checks that a derivative rule from the model is linear, and masks its products. Its `seeds` are
 * the inputs that are tangents or cotangents. */
#ifndef GRADC_DIFF_LINEARITY_H
#define GRADC_DIFF_LINEARITY_H

#include "diff/diff_state.h"

/* Fails unless the outputs are linear in the seeds, without which a transpose would be wrong. A
 * call is taken on trust. */
void check_linear(DiffState *d, const Callee *callee, const Graph *rule, Nodes seeds);

/* The rule, with its products and quotients keeping masked zeros, as the compiler's own rules do.
 */
Graph *mask_products_of(DiffState *d, const Graph *rule, Nodes seeds);

#endif
