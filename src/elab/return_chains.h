/* What follows an early `return` is an arm of its branch, so a chain of them nests ever deeper, and
 * each value that leaves it passes a merge at every level. A long chain is cut into sections, which
 * follow one another. */
#ifndef GRADC_ELAB_RETURN_CHAINS_H
#define GRADC_ELAB_RETURN_CHAINS_H

#include "elab/elaborator.h"

typedef VECTOR(const Stmts *) Sections;

/* None, unless the block has a long chain. */
Sections sections_of(Elab *e, const Stmts *block);

#endif
