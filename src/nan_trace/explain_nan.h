/* Finds where a NaN or an infinity in a result came from. */
#ifndef GRADC_NAN_TRACE_EXPLAIN_NAN_H
#define GRADC_NAN_TRACE_EXPLAIN_NAN_H

#include "driver/callable.h"

/* Runs the loaded `export` again, and adds a warning at the source of the first NaN or infinity
 * that reaches a result, an `inout` value or a gradient. Returns false if all of them are finite.
 * `arguments` are those of a Callable before its call; `cotangents` are likewise, and are
 * empty to leave out the backward pass. */
bool explain_nan(Context *cx, const Program *program, const Export *export, NamedArrays arguments,
                 NamedArrays cotangents, Engine engine);

#endif
