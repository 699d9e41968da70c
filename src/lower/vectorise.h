/* Which axis of a kernel to put in vectors, and roughly what the kernel then costs. */
#ifndef GRADC_LOWER_VECTORISE_H
#define GRADC_LOWER_VECTORISE_H

#include "loops/kernel.h"
#include "target/target.h"

typedef struct {
    int axis; /* NO_AXIS for scalar code */
    int lanes;
    double cycles;
} VectorChoice;

/* Whether every operation on the kernel's tensors can be done on vectors. */
bool has_vector_form(const Kernel *kernel);

/* These read the flattened accesses. */
VectorChoice choose_vectors(const Kernel *kernel, const Target *target);

/* Whether axis `outer` just goes on where `length` points along `inner` end, in every access. */
bool continues(const Kernel *kernel, int outer, int inner, int64_t length);

/* The one factor of a product that moves along the axis, which is not summed; or NULL. */
Expr *swept_operand(const Kernel *kernel, int axis);

/* Whether the load is better made from a copy that is contiguous along the axis. */
bool wants_packing(const Kernel *kernel, const Expr *load, int axis);

#endif
