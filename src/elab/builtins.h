/* The bodies of the functions that runtime/lib/core.gd declares `extern`. Elementwise ops and casts
 * need no row: they go by their names in graph/ops.h and base/type.h. */
#ifndef GRADC_ELAB_BUILTINS_H
#define GRADC_ELAB_BUILTINS_H

#include "elab/compile_time.h"
#include "elab/operators.h"
#include "elab/type_promotion.h"

/* An argument for each parameter, with a tuple for `...`. */
typedef Value BuiltinFunction(Elab *e, const Value *arguments);

/* One that needs its arguments unevaluated: one for each parameter, then those for `...`. */
typedef Value SpecialForm(Elab *e, Exprs arguments);

typedef struct {
    const char *name;
    BuiltinFunction *function;
    SpecialForm *form;
} Builtin;

/* Each ends with a row that has no name. */
extern const Builtin algebra_builtins[], call_builtins[], derivative_builtins[],
    quantised_builtins[], query_builtins[], shape_builtins[];

/* NULL for a function that is not a special form. */
SpecialForm *special_form(Elab *e, const Symbol *function);
Value call_builtin(Elab *e, const Symbol *function, const Value *arguments);

/* `grad(function, position)`, or another form; and a call of the function that it gives. */
Value partial_of(Elab *e, DerivativeForm form, Value function, Value position);
Value apply_partial(Elab *e, Value partial, const Value *values);

/* An axis of `type`, counted from 0. */
int demand_axis(Elab *e, Type type, Value axis);
/* From an axis, a list of them, or None for all. */
Integers demand_axes(Elab *e, Type type, Value axes);

#endif
