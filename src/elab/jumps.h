/* `break`, `continue` and `return` in loops. A jump only sets flags: what follows it becomes an arm
 * of a branch, and a rolled loop carries whether it is still running. */
#ifndef GRADC_ELAB_JUMPS_H
#define GRADC_ELAB_JUMPS_H

#include "elab/elaborator.h"

/* A `for` or a `while` whose body is being run. */
struct OpenLoop {
    const CallFrame *frame;
    const NameUsage *usage;
    const Value *outside; /* its variables before it began */
    bool is_dynamic;      /* it cannot be unrolled */
};

/* Of the current function; or NULL. */
const OpenLoop *innermost_loop(const Elab *e);

/* The value that a variable had before the innermost loop, which binds it; otherwise NULL. */
const Value *value_before_loop(const Elab *e, const char *name);

void run_jump(Elab *e, JumpExtent leaves);

static inline bool has_surely_left(const Jumps *jumps, JumpExtent extent) {
    return jumps->has_left[extent] && jumps->has_left[extent]->op == OP_CONSTANT;
}

/* What follows the end of a trip or a loop is no longer skipped by a jump out of just that. */
void land_jumps(Elab *e, JumpExtent ended);

/* At the end of a rolled loop's body: makes the loop stop after a trip that has left it, or after
 * which `condition` is false. That may be NULL; `first` is its value before the loop. */
void carry_jumps(Elab *e, const Expr *condition, Node *first);

/* Once that loop has ended. */
void bring_out_jumps(Elab *e, const Region *body);

#endif
