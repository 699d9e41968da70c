/* Declared types, and the values that meet them. */
#ifndef GRADC_ELAB_DECLARED_TYPES_H
#define GRADC_ELAB_DECLARED_TYPES_H

#include "elab/elaborator.h"

/* DTYPE_COUNT if there is none of that name. */
DType dtype_named(const char *name);

/* The struct that `type` names, or NULL for a tensor type. Fails if it is neither. */
Symbol *struct_of_type(Elab *e, const TypeExpr *type, bool is_library);

/* A size in a type, which may still be negative. */
int64_t evaluate_size(Elab *e, const Expr *size, bool is_library);

const Layout *layout_of_type(Elab *e, const TypeExpr *type, bool is_library);
const Layout *layout_of_struct(Elab *e, Symbol *type);
/* `element` is a scalar or a single struct. */
const Layout *layout_of_array(Elab *e, const Layout *element, Type shape);
/* With another first size. `length` may be NULL. */
const Layout *with_rows(Elab *e, const Layout *layout, const char *length, int64_t rows);
/* A struct's is the declared one, whatever its fields have become. */
const Layout *layout_of_value(Elab *e, Value value);

/* `value` converted to the layout. `what` is like "the result of 'f'". */
Value conform(Elab *e, Value value, const Layout *layout, const char *what);

Value zeros_of(Elab *e, const Layout *layout);

/* A value of that layout, made of new inputs. */
Value build_inputs(Elab *e, const Layout *layout, const char *path);

/* Whether every tensor of the declared type has grown axes or fields in `value`, as in a Jacobian
 * or a Hessian. */
bool is_block(Context *cx, Value value, const Layout *declared);

#endif
