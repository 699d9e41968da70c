/* Arrays of structs. One is a struct whose tensors all begin with the array's axes, so that a field
 * of it is already stacked, and whatever works field by field works on it. */
#ifndef GRADC_ELAB_STRUCT_ARRAYS_H
#define GRADC_ELAB_STRUCT_ARRAYS_H

#include "elab/type_promotion.h"

/* The type of an array with that many axes, of the same struct as `type`. */
Symbol *struct_array_type(Context *cx, Symbol *type, int rank);

/* The type of a tensor, or the shape of an array of structs. Fails if an array's fields disagree.
 */
Type array_shape(Elab *e, Value array);

/* A tensor, a struct or an array of structs like `value`, on tensors that have gained `added`
 * leading axes, or lost them if that is negative. */
Value with_leading_axes(Elab *e, Value value, const Value *leaves, int added);

/* A struct as it is, and anything else as a tensor. */
Value list_item(Elab *e, Value value);

/* Tensors, or structs of one type, along a new axis. */
Value stack_items(Elab *e, const Value *items, int count, int axis);

/* Fails unless all are of one struct, with as many axes. Returns their tensors: those of the first
 * field, then those of the second. */
Value *tensors_by_field(Elab *e, const Value *structs, int count);

/* The elements of a tensor or an array that a view of its own axes picks. */
Value read_view(Elab *e, Value array, const View *view);
Value read_item(Elab *e, Value array, Node *index);

/* `view`, which is of the first `rank` axes of `type`, with the others whole after it. */
View with_trailing_axes(Elab *e, const View *view, int rank, Type type);

/* What a weak tensor becomes once the view's indices have picked from it. */
Precision picked_precision(Elab *e, Precision precision, const View *view, int viewed_rank);

#endif
