/* Type promotion. Literals are weakly typed, as in JAX: they take the type of what they meet. */
#ifndef GRADC_ELAB_TYPE_PROMOTION_H
#define GRADC_ELAB_TYPE_PROMOTION_H

#include "elab/elaborator.h"

typedef struct {
    DType dtype;
    bool is_weak;
} Precision;

static inline Precision precision_of(Value tensor) {
    return (Precision){tensor.node->type.dtype, tensor.is_weak};
}

/* The default for a float that has no typed float operand to take its type from. */
Precision working_precision(const Elab *e);

/* What the tensors become when they are stored together; so two u8 stay u8. */
Precision common_precision(Elab *e, const Value *tensors, int count);
/* Likewise for arithmetic, which is in i32 at least; and for arithmetic that gives a float. */
Precision number_precision(Elab *e, const Value *tensors, int count);
Precision real_precision(Elab *e, const Value *tensors, int count);

/* Likewise when `chooser`, such as a condition or an index, picks among them: what is picked at run
 * time is no literal. */
Precision chosen_precision(Elab *e, Precision precision, Node *chooser);

Node *node_as(Elab *e, Value tensor, DType dtype);
Value convert_to(Elab *e, Value tensor, Precision precision);

/* A result computed in that precision. */
Value tensor_result(Elab *e, Node *node, Precision precision);

/* Gives a weakly typed tensor its default type. */
Value make_strong(Elab *e, Value tensor);

/* A tuple is stacked; whatever else is no tensor is an error. */
Value tensor_of(Elab *e, Value value);

/* `[a, b, ...]`, on a new axis. */
Value stack_tensors(Elab *e, const Value *items, int count, int axis);

typedef Value LeafFunction(Elab *e, const Value *leaves, const void *state);

/* Field by field. An operand that is no struct or tuple goes to every field. */
Value map_fields(Elab *e, LeafFunction *function, const void *state, const Value *operands,
                 int count);

#endif
