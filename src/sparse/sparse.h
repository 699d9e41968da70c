/* Sparse results: finds their patterns, and the code for their entries alone. */
#ifndef GRADC_SPARSE_SPARSE_H
#define GRADC_SPARSE_SPARSE_H

#include "graph/program.h"

/* Makes each result that is marked `sparse` the vector of its entries, with a pattern in its
 * layout. The new graph may hold derivatives, as an elaborated one does. */
void sparsify(Context *cx, Export *export);

#endif
