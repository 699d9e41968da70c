/* `fn f.jvp` and `fn f.vjp`. A call of `f` keeps its value, and takes its derivative from a call op
 * that holds each rule as a graph of its own. */
#ifndef GRADC_ELAB_DERIVATIVE_RULES_H
#define GRADC_ELAB_DERIVATIVE_RULES_H

#include "elab/elaborator.h"

bool has_rules(const Symbol *function);

/* What `function` gives for `arguments`, with the derivative that its rules give, if it has any. */
typedef Value FunctionBody(Elab *e, Value function, const Value *arguments);
Value apply_with_rules(Elab *e, FunctionBody *body, Value function, const Value *arguments);

/* Likewise for a result that is already computed. */
Value attach_rules(Elab *e, Symbol *function, const Value *arguments, Value result);

#endif
