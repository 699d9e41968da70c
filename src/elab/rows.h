/* Rows: a tensor, or an array of structs, whose first size is known only at run time. In the graph
 * that size is a capacity, and the tensor is an input or an output that loops visit by row. So rows
 * are a kind of value of their own, which no operation on whole tensors accepts. */
#ifndef GRADC_ELAB_ROWS_H
#define GRADC_ELAB_ROWS_H

#include "elab/elaborator.h"

/* `whole` is made of inputs. */
Value argument_rows(Elab *e, Value whole, const char *name, Node *length);

LoopSpec loop_over_rows(Elab *e, Value rows);

/* Begins the loop of a comprehension, which has a run-time count. */
void begin_rows(Elab *e, LoopSpec loop);
/* Ends it, with what each trip makes. */
Value end_rows(Elab *e, Node *count, Value item);

/* Of rows, a tensor or an array of structs: its first size. */
Value length_of(Elab *e, Value array);

/* With a size of 0 for the length. */
Type shape_of_rows(Elab *e, Value rows);

/* The tensor that holds an argument's rows. Fails for a comprehension, which has none. */
Value stored_rows(Elab *e, Value rows);
/* Only rows from `new_rows` can change. Their tensor is their one item, which loops can carry. */
Value new_rows(Elab *e, const Value *arguments);
Value with_stored_rows(Elab *e, Value rows, Value whole);
/* What a view of the tensor picks, whose first axis is already checked. */
Value read_rows(Elab *e, Value rows, const View *view);
/* A row whose index is known to be below the length. */
Value read_row(Elab *e, Value rows, Node *index);
Value field_of_rows(Elab *e, Value rows, const Expr *access);

/* `first`, after a range error unless it and the `reach` rows after it are all there. */
Node *checked_row(Elab *e, Value rows, Node *first, int64_t reach);

/* `sum` or `mean`, with its three arguments. */
Value reduce_rows(Elab *e, bool is_mean, const Value *arguments);

/* Rows for a layout that has a run-time length. */
Value conform_rows(Elab *e, Value rows, const Layout *layout, const char *what);

/* For a result: the layout of rows whose type is not declared, and the tensor that holds them. */
const Layout *layout_of_rows(Elab *e, Value rows);
Value result_of_rows(Elab *e, Value rows, const Layout *layout, const char *name);

/* Says what rows are good for. `what` is like "assigned to". */
_Noreturn void fail_rows(Elab *e, Value rows, const char *what);

#endif
