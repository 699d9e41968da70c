/* A compiled gradient, behind flat vectors. */
#ifndef GRADC_GRADCHECK_FLAT_GRADIENT_H
#define GRADC_GRADCHECK_FLAT_GRADIENT_H

#include "driver/callable.h"
#include "gradcheck/compare.h"

/* From the cotangents of all its float results to the gradients of all its float parameters. */
Routine flat_gradient(Context *cx, const Callable *with_gradient);

#endif
