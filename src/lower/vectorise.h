/* Chooses the axis of a kernel to vectorise, from a rough model of its cost in cycles. */
#ifndef GRADC_LOWER_VECTORISE_H
#define GRADC_LOWER_VECTORISE_H

#include "loops/kernel.h"
#include "target/target.h"

enum { MOST_BLOCKS_OF_A_SUM = 512 }; /* each is added to its total, and rounds it once more */

typedef struct {
    int axis; /* NO_AXIS for scalar code */
    int lanes;
    double cycles;
} VectorChoice;

/* Whether every operation on the kernel's tensors can be done on vectors. */
bool has_vector_form(const Kernel *kernel);

/* These read the flattened accesses. */
VectorChoice choose_vectors(const Kernel *kernel, const Target *target);

/* The lanes of a vector along that axis, for a run of `length` points. */
int lanes_for(const Kernel *kernel, const Target *target, int axis, int64_t length);

/* Whether the two axes can be one loop: in every access, a step along `outer` equals `length` steps
 * along `inner`. */
bool can_merge_axes(const Kernel *kernel, int outer, int inner, int64_t length);

/* The one factor of a product that moves along the axis, which is not summed; or NULL. */
KernelExpr *swept_operand(const Kernel *kernel, int axis);

/* Whether the product has its vectors along its only sum, and several rows in each factor. */
bool multiplies_rows(const Kernel *kernel, int axis);

/* Those in which such a product's sum is cut, for a tile's rows to fit the nearest cache; or 1. */
int64_t blocks_of_a_sum(const Kernel *kernel, int axis, const Target *target);

/* Whether the load is better made from a copy that is contiguous along the axis. */
bool wants_packing(const Kernel *kernel, const KernelExpr *load, int axis);

/* Of the axis, once the outer ones that continue it are joined to it. */
int64_t run_length(const Kernel *kernel, int axis);

/* Whether so many rows, that far apart, overflow the few sets of the cache that they share. */
bool rows_alias(int64_t row_bytes, int64_t rows);

/* Gives its rows the padding that makes them whole vectors, unless that takes too much memory. */
void pad_to_vectors(Buffer *buffer, const Target *target);

#endif
