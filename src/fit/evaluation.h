/* The loss and its derivatives at a point, for the methods that see all the data at once. They come
 * from the export that with_jacobian derives (derived_exports.h). */
#ifndef GRADC_FIT_EVALUATION_H
#define GRADC_FIT_EVALUATION_H

#include "fit/fit.h"

/* The loss at `point`, or NaN if the call fails or it or a derivative is not finite. The fit keeps
 * the point if it is the best, and gets an `ending` if it must stop. */
double evaluate_point(Context *cx, Fit *fit, const double *point);

/* Fails if the model does there. */
void evaluate_start(Context *cx, Fit *fit);

/* Leaves the results at the best point in the callable. */
void return_to_best(const Fit *fit);

/* Of the last call: element `row` of the first result, and its derivatives by one unknown. */
double residual_at(const Fit *fit, int64_t row);
const double *jacobian_column(const Fit *fit, int unknown);

/* Of the last call: the derivative of a scalar loss, or half that of a sum of squares. */
double slope_by(const Fit *fit, int unknown);

/* Whether the loss has fallen from `before` by more than its rounding. */
bool has_fallen(const Fit *fit, double before);

/* return_to_best; but first, if the fit was blocked, says what the model does past there. */
void finish_fit(Context *cx, const Fit *fit);

#endif
