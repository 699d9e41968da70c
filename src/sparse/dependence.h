/* Runs a graph at compile time, on cells: trip by trip through loops of a known count, through both
 * arms of a branch that is not known, and to a fixed point otherwise. It runs only what the nodes
 * asked for need, and remembers the root region's cells from one question to the next. */
#ifndef GRADC_SPARSE_DEPENDENCE_H
#define GRADC_SPARSE_DEPENDENCE_H

#include "sparse/cells.h"

typedef struct Dependence Dependence;

/* Errors are placed at `at`. */
Dependence *new_dependence(Context *cx, Span at);
CellRules *rules_of(Dependence *d);

/* From now on the node has the cells returned, which the caller sets, whatever its operands are. */
Cells *pin_cells(Dependence *d, const Node *node);

/* Pins each element to depend on its own position. */
void make_seed(Dependence *d, const Node *node);

/* Of a node of the root region. */
const Cells *cells_of(Dependence *d, Node *node);

/* Runs a loop of the root region, and both arms of each branch in it, as far as the `watched`
 * nodes need. Calls `visit` after each trip, until that returns false. */
typedef bool TripVisit(void *state, int64_t counter);
bool watch_trips(Dependence *d, const Region *body, Nodes watched, TripVisit *visit, void *state);

/* Of a watched node, during a visit. */
const Cells *watched_cells(Dependence *d, const Node *node);

/* Of a node of that loop's body, on any trip at all. */
const Cells *cells_on_any_trip(Dependence *d, const Region *body, Node *node);

/* Where a TAKE or a PUT reads or writes each element of its view, or -1 outside the tensor. Fails
 * unless the indices, which must be of the root region or being watched, are known. */
bool find_viewed_positions(Dependence *d, const Node *node, int32_t *positions, int64_t stride);

#endif
