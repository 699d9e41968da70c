/* A literal integer becomes an i32 where that holds it. How far one that a loop carries will grow
 * is not known until the loop has ended, so its width is a guess, checked on the finished graph. */
#ifndef GRADC_ELAB_INTEGER_WIDTHS_H
#define GRADC_ELAB_INTEGER_WIDTHS_H

#include "elab/elaborator.h"

/* I32, unless that has proved too narrow at the current place. */
DType guess_width(Elab *e, const Node *literal);

/* If not, the graph is to be built again, and the guesses that failed will be I64. */
bool widths_hold(Elab *e);

#endif
