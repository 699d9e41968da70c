/* Lets a loop stay rolled in one case that would otherwise unroll it (see binding_conflicts.h):
 * `grad(y, x)` is inside the loop, the carry x may still hold the value that it entered with, and y
 * also depends on that value through nodes that were computed before the loop. */
#ifndef GRADC_DIFF_RELINK_LOOPS_H
#define GRADC_DIFF_RELINK_LOOPS_H

#include "diff/binding_conflicts.h"

/* Each trip makes those values again from `where(is_first, carry, first)`, which always equals the
 * first binding, and leads to the carry for just as long as that holds it. So the carry needs no
 * other tie to that binding, and starts from a new one. */
Graph *relink_loops(Context *cx, const Graph *graph, const Map *lingering);

#endif
