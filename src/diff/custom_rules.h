/* Derivatives of calls, by the rules that the model gives. A rule is inlined at each use, so higher
 * orders differentiate it like any other code. With no `vjp` rule, reverse mode transposes `jvp`.
 */
#ifndef GRADC_DIFF_CUSTOM_RULES_H
#define GRADC_DIFF_CUSTOM_RULES_H

#include "diff/tape.h"
#include "graph/callee.h"

/* In both, NULL stands for zero. From a tangent for each operand to one for each result. */
Node **push_through_call(TapeFrame *frame, const Node *call, Node *const *tangents);

/* From a cotangent for each result to one for each operand that is wanted. */
Node **pull_through_call(TapeFrame *frame, const Node *call, Node *const *cotangents,
                         const bool *is_wanted);

#endif
