/* The functions that a fit compiles: the user's export, with more results. */
#ifndef GRADC_FIT_DERIVED_EXPORTS_H
#define GRADC_FIT_DERIVED_EXPORTS_H

#include "fit/fit.h"

/* Adds a result for each block: the derivative of the first result by each of its elements in
 * turn, as f64. Together they are the Jacobian in column-major order, or the gradient. */
const Export *with_jacobian(Context *cx, const Fit *fit);

/* Adds a result for each pair of blocks, in row-major order: that part of the Hessian, as f64. */
const Export *with_hessian(Context *cx, const Fit *fit);

static const double ADAM_MEAN_DECAY = 0.9, ADAM_SQUARE_DECAY = 0.999;

/* One step of Adam within the bounds. Each `param` becomes `inout`. After the export's arguments
 * come an f64 step size, and then two `inout` moments for each block. */
const Export *with_adam_step(Context *cx, const Fit *fit);

#endif
