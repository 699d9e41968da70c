/* A product of the values of sparse windows and a dense tensor. It visits each window once, and
 * reads the dense tensor at an offset that the window's choice gives. */
#ifndef GRADC_OPT_GATHERED_PRODUCT_H
#define GRADC_OPT_GATHERED_PRODUCT_H

#include "opt/sparse_windows.h"
#include "target/target.h"

/* Its first axes are those of the windows' space. The rest are the dense tensor's *own*. */
typedef struct {
    SparseWindows windows;
    int rank;
    int64_t dims[MAX_RANK];
    unsigned summed;
    int outputs; /* the axis of the space that a convolution's output channels are, or -1 */

    Node *dense; /* in the new graph */
    Type result;
    const char *name; /* of the result, or NULL */
    /* Over its axes. An axis within a window stands for the choice, and does not move the second.
     * Terms that the second puts in one place add up. */
    View reading, placing;
} GatheredProduct;

/* NULL unless it is quicker than a dense product of that many terms. */
Node *build_gathered_product(Copier *copier, GatheredProduct product, double dense_terms,
                             const Target *target);

/* Whether its windows are 2 x 2, and their rows are adjacent elements of the dense tensor. */
bool has_square_windows(const GatheredProduct *product);

/* Of such a product, whose result's axes are `kept`. It selects where the other gathers. */
Node *build_corner_product(Copier *copier, const GatheredProduct *product, const uint8_t *kept);

#endif
