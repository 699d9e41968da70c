/* What `fit` adds to the inputs of `run`: a start, rows for batches, bounds and held-out rows. */
#ifndef GRADC_CLI_FIT_INPUTS_H
#define GRADC_CLI_FIT_INPUTS_H

#include "cli/bind_inputs.h"
#include "fit/batches.h"
#include "fit/fit.h"

/* Fails unless every `param` has a value. */
void require_start(Context *cx, const RunRequest *request);

/* The inputs with more rows than their arguments, or with any other number if `may_be_fewer`. */
Batches find_batches(Context *cx, const RunRequest *request, bool may_be_fewer);

/* Compiles the request's export, or one derived from it, and binds all but the batched inputs. */
const Callable *compile_and_bind(Context *cx, const RunRequest *request, const Export *export,
                                 const Batches *batches, CallOptions options);

/* --bounds */
void read_bounds(Context *cx, const Invocation *invocation, Fit *fit);

/* --test: the `training` request with those rows in place of its own, and sized for them. */
RunRequest read_test_request(Context *cx, const Invocation *invocation, const RunRequest *training);

#endif
