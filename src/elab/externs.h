/* Calls of the C functions that a model declares with `extern fn`. */
#ifndef GRADC_ELAB_EXTERNS_H
#define GRADC_ELAB_EXTERNS_H

#include "elab/elaborator.h"

/* Fails at what a C function's signature cannot have. */
void check_extern(Elab *e, const Decl *decl);

/* Whether it is an extern of scalars, which takes tensors of any shapes that broadcast. */
bool applies_elementwise(const Decl *decl);

Value apply_extern(Elab *e, Value function, const Value *arguments);

#endif
