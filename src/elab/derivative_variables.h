/* Resolves the `x` of `grad(y, x)`, and warns of derivatives that are legal but seldom meant. */
#ifndef GRADC_ELAB_DERIVATIVE_VARIABLES_H
#define GRADC_ELAB_DERIVATIVE_VARIABLES_H

#include "elab/elaborator.h"

/* Those of the float leaves that have elements. */
Nodes float_nodes(Elab *e, Value value);

/* What `x`, `x.field` or `x[0]` names in a variable; unbound if `x` is no such thing. */
Value path_value(Elab *e, const Expr *x);

/* Whether a float of `y` is one of `x`, or was computed from one. */
bool is_computed_from(Elab *e, Value y, Value x);

/* A side of a derivative, as written and as evaluated. */
typedef struct {
    const Expr *expr;
    Value value;
} WrittenOperand;

/* `x` is a variable, a part of one, or a tuple of those. */
void check_binding(Elab *e, DerivativeForm form, WrittenOperand y, WrittenOperand x);

/* What could not be told until the loop had ended. */
void check_bindings_across_trips(Elab *e, const Region *body);

#endif
