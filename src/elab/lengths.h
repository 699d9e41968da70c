/* Run-time lengths in signatures: `n: i32, points: f64[n, 2]`. */
#ifndef GRADC_ELAB_LENGTHS_H
#define GRADC_ELAB_LENGTHS_H

#include "elab/elaborator.h"

/* Finds the sizes in the signature that are run-time lengths, and refuses those that cannot be.
 * Call it before asking for the layout of any of its types. */
void find_lengths(Elab *e, const Decl *function);

/* The argument that is the type's first size, or NULL. */
const Parameter *length_of_type(const Elab *e, const TypeExpr *type);

/* Whether the argument is the first size of a later one, which can then stand in for it. */
bool is_implied_length(Elab *e, const Decl *function, const Parameter *parameter);

/* In a call from .gd: gives each length that is unbound in `values` the rows of its first tensor,
 * and checks the rows of the others. */
void match_lengths(Elab *e, const Decl *function, Value *values);

/* Gives each port that has a run-time length its capacity: the most rows for which every index of
 * every such port, and of a result whose rows have `least_row_size`, fits an i32. */
void settle_capacities(Elab *e, Export *export, int64_t least_row_size);

/* What one row counts against that limit: its elements, or in an array of structs its bytes. */
int64_t row_size(const Layout *layout);

/* The export's argument as its body sees it. A length is checked here. */
Value build_argument(Elab *e, const Export *export, const Port *port);

/* Under ElabOptions.fixed_lengths, makes plain tensors of the ports that have lengths. */
void drop_fixed_lengths(Elab *e, Export *export);

#endif
