/* Operators and elementwise functions, on tensors and field by field. */
#ifndef GRADC_ELAB_OPERATORS_H
#define GRADC_ELAB_OPERATORS_H

#include "elab/elaborator.h"

/* Any elementwise op but OP_CONVERT, with the language's promotion. */
Value apply_elementwise(Elab *e, Op op, const Value *operands);
Value apply_pair(Elab *e, Op op, Value a, Value b);

Value apply_unary(Elab *e, Operator op, Value operand);
Value apply_binary(Elab *e, Operator op, Value a, Value b);
Value apply_cast(Elab *e, Value value, DType dtype);

/* A tuple or a list of literal integers, such as a shape. */
bool is_shape(Value value);

#endif
