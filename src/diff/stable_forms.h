/* Recognises formulas that overflow, or that have a kink where the function has none, and builds
 * better ones: log(1 + exp(x)) as softplus(x), and norm(x)^2 as a sum of squares. This comes
 * before differentiation, so that every order of derivative gains. */
#ifndef GRADC_DIFF_STABLE_FORMS_H
#define GRADC_DIFF_STABLE_FORMS_H

#include "graph/copy.h"

/* Like copy_node, with those changes. It drops each WITH_STABLE_FORM, by which the library tells of
 * its own functions, and keeps what it said in `declared`. */
Node *copy_in_stable_form(Copier *copier, Node *node, Map *declared);

#endif
