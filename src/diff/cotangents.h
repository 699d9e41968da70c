/* Accumulates cotangents in reverse mode. Each reversed loop or arm has a map of its own, and the
 * running sums of outer values are threaded through it. So the reverse of reading one element of a
 * large tensor is one addition. */
#ifndef GRADC_DIFF_COTANGENTS_H
#define GRADC_DIFF_COTANGENTS_H

#include "diff/diff_state.h"
#include "diff/view_transpose.h"

typedef struct CotangentMap CotangentMap;

/* For the mirror of `source`, which is the builder's current region. The outermost cotangent map
 * has neither parent nor source. */
CotangentMap *new_cotangent_map(DiffState *d, CotangentMap *parent, const Region *source);

void add_cotangent(CotangentMap *cotangent_map, Node *node, Node *term);
void add_scatter(CotangentMap *cotangent_map, Node *node, Scatter scatter);

/* The sum so far, which may be a constant zero. */
Node *cotangent_of(CotangentMap *cotangent_map, Node *node);

/* These end the mirror, and pass what it added to outer values on to the parent cotangent map. */
void end_mirror_loop(CotangentMap *cotangent_map);
void end_mirror_arm(CotangentMap *cotangent_map);
void build_mirror_branch(Node *condition, CotangentMap *if_true, CotangentMap *if_false);

#endif
