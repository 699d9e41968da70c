/* Standard errors of the fitted parameters. These functions set the fit's `errors`: NaN for an
 * unknown on a bound, and infinity, with a warning, for those that the data cannot tell apart. */
#ifndef GRADC_FIT_STANDARD_ERRORS_H
#define GRADC_FIT_STANDARD_ERRORS_H

#include "fit/fit.h"

/* From the Jacobian in the fit's callable, and the variance of the residuals. */
void find_residual_errors(Context *cx, Fit *fit);

/* For a loss that is a negative log-likelihood. `hessian` is of with_hessian, and was called. */
void find_likelihood_errors(Context *cx, Fit *fit, const Callable *hessian);

/* Whether find_residual_errors would find every unknown determined. */
bool has_full_rank(Context *cx, const Fit *fit);

#endif
