/* What people bring from NumPy and PyTorch that means something else here, or nothing. */
#ifndef GRADC_ELAB_NUMPY_PITFALLS_H
#define GRADC_ELAB_NUMPY_PITFALLS_H

#include "elab/elaborator.h"

#define PAD_MODES                                                                                  \
    "pad fills with a number; the other modes are pad_edge(x, widths), pad_reflect(x, widths) "    \
    "and pad_wrap(x, widths)"

/* At the model's call of a library function; there is a value for each parameter. */
void check_call_habits(Elab *e, const Decl *decl, const Expr *call, const Value *values);

/* At the model's `a op b`. */
void check_operator_habits(Elab *e, Operator op, Value a, Value b);

/* A line of help for an argument's name that `decl` lacks; or NULL. */
const char *foreign_keyword_help(Context *cx, const Decl *decl, const char *keyword);

#endif
