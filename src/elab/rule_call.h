/* A call of a function that has `jvp` or `vjp` rules. Its arguments and result are split into
 * compile-time values, for which the rules are specialised, and the operands of a call op. */
#ifndef GRADC_ELAB_RULE_CALL_H
#define GRADC_ELAB_RULE_CALL_H

#include "elab/elaborator.h"

typedef struct {
    Symbol *function;
    Value arguments, result; /* the first is a tuple */
    Values leaves;           /* those of the arguments, then those of the result */
    int argument_leaf_count;
    const bool *is_operand; /* for each leaf */
    const bool *is_captured;
} RuleCall;

/* `result` may be None, while it is not known. */
RuleCall take_call_apart(Elab *e, Symbol *function, const Value *arguments, Value result);

/* The same call in the current graph, on a new input for each operand. */
RuleCall call_on_inputs(Elab *e, const RuleCall *call);

/* Whether the same rule graphs serve both. */
bool same_signature(const RuleCall *a, const RuleCall *b);

/* Whether `call`, in the graph of a rule, has the very arguments that the rule was given. */
bool has_own_arguments(const RuleCall *call, const RuleCall *own);

#endif
