/* Accumulates cotangents in reverse mode. Each reversed loop or arm has a map of its own, and the
 * running sums of outer values are threaded through it. So the reverse of reading one element of a
 * large tensor is one addition. */
#ifndef GRADC_DIFF_COTANGENTS_H
#define GRADC_DIFF_COTANGENTS_H

#include "diff/diff_state.h"
#include "diff/view_transpose.h"

typedef struct Ledger Ledger;

/* For the mirror of `source`, which is the builder's current region. The outermost ledger has
 * neither parent nor source. */
Ledger *new_ledger(DiffState *d, Ledger *parent, const Region *source);

void add_cotangent(Ledger *ledger, Node *node, Node *term);
void add_patch(Ledger *ledger, Node *node, Patch patch);

/* The sum so far, which may be a constant zero. */
Node *cotangent_of(Ledger *ledger, Node *node);

/* These end the mirror, and pass what it added to outer values on to the parent ledger. */
void end_mirror_loop(Ledger *ledger);
void end_mirror_arm(Ledger *ledger);
void build_mirror_branch(Node *condition, Ledger *if_true, Ledger *if_false);

#endif
