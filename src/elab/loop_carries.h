/* Loop-carried variables, and the inference of their types.
 *
 * `total = 0` before a loop does not tell the type that `total` has inside. So the body is built
 * with a guess (a plan) for each carry. If a trip ends in another type, the plan is revised and the
 * body is built again. */
#ifndef GRADC_ELAB_LOOP_CARRIES_H
#define GRADC_ELAB_LOOP_CARRIES_H

#include "elab/elaborator.h"

typedef struct {
    Type type;
    bool is_weak;
    /* A literal integer that every trip moves by `step` is computed from the counter instead. */
    bool is_stepped;
    int64_t step;
    bool drops_result_names; /* in a variable's first plan: a trip binds results of other names */
} CarryPlan;

typedef struct {
    const NameUse *use;
    Value before;
    Values leaves;    /* of `before` */
    CarryPlan *plans; /* for each leaf */
    Value *inside;    /* the leaves at the start of a trip */
} CarriedVariable;

typedef VECTOR(CarriedVariable) Carries;

typedef enum { CARRIES_HOLD, CARRIES_REVISED, CARRIES_CANNOT_HOLD } CarryVerdict;

/* Of the variables that `loop` binds and that have values now. A loop that is met again in the same
 * circumstances starts from the plans that it ended with, so nests take no exponential time. */
Carries plan_carries(Elab *e, const Stmt *loop, uint64_t circumstances);

/* Gives the variables their planned types, which must hold. */
void convert_carried(Elab *e, Carries carries);

/* Opens the loop, with the variables set to its carries. */
Region *begin_carrying(Elab *e, Carries carries, LoopSpec loop);

/* At the end of the body. */
CarryVerdict revise_plans(Elab *e, Carries carries);

/* For a dynamic loop whose plans cannot hold. */
_Noreturn void fail_unsteady_carry(Elab *e, Carries carries);

/* Closes the loop, with the variables set to their last values. The plans must hold. */
void end_carrying(Elab *e, Carries carries);

/* Hashes everything about `value` that can decide the types of what is computed from it. */
uint64_t hash_kind(uint64_t hash, Value value);

#endif
