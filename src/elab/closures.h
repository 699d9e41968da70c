/* Functions that are written inside others. A closure is a function value whose items are the
 * values that it captured, so loops, branches and checkpoints carry them as they do fields. */
#ifndef GRADC_ELAB_CLOSURES_H
#define GRADC_ELAB_CLOSURES_H

#include "elab/elaborator.h"

Value make_closure(Elab *e, const Decl *decl);

/* Gives the current frame the closure's variables, and its own name. */
void restore_captures(Elab *e, Value closure);

/* The default of a closure's parameter, as it was where the closure was written. */
Value captured_default(Value closure, const Parameter *parameter);

/* Whether a leaf that a closure captured has a derivative: a constant has none. */
bool is_varying_capture(Value leaf);

/* `value` with a tuple in place of each function: that of its varying captures. A tangent or a
 * gradient of `value` has this structure. */
Value tangent_structure(Elab *e, Value value);

/* Fails if the function's captures cannot be made independent variables. */
void check_captures_separable(Elab *e, Value function);

/* The function with a new binding for each varying capture. */
Value bind_captures(Elab *e, const char *name, Value function);

#endif
