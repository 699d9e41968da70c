/* Values that must be known at compile time, such as sizes. A loop has the same meaning as its
 * unrolling, so when such a value depends on a loop's counter or carries, that loop is unrolled. */
#ifndef GRADC_ELAB_COMPILE_TIME_H
#define GRADC_ELAB_COMPILE_TIME_H

#include "elab/elaborator.h"

/* The constant that `node` equals, or NULL. */
Node *try_constant(Elab *e, Node *node);

/* These unroll what they must, and fail if that cannot help. `what` is like "a size". */
Node *demand_constant(Elab *e, Node *node, const char *what);
int64_t demand_integer(Elab *e, Value value, const char *what);
bool demand_truth(Elab *e, Value value, const char *what);
const char *demand_string(Elab *e, Value value, const char *what);

typedef VECTOR(int64_t) Integers;

/* From a number, a list or a tuple. */
Integers demand_integers(Elab *e, Value value, const char *what);

/* Whether `node` would be a constant if the loops were unrolled. A carry counts as static only
 * once it is declared so. */
bool is_static(Elab *e, Node *node);
void declare_static(Elab *e, Node *carry);
void declare_run_time(Elab *e, Node *counter);

/* Unwinds to unroll the loops that keep `node` from being a constant. Returns if it depends on an
 * input, or on no loop, or on one that is dynamic or has more than `most_trips`. */
void request_unrolling(Elab *e, Node *node, int64_t most_trips, const char *reason);

/* Whether that loop has been found to need unrolling. */
bool must_unroll(const Elab *e, const void *syntax, int64_t trips);
void remember_to_unroll(Elab *e, const void *syntax, int64_t trips);

/* The values that a static integer or bool takes where the guards hold: on every trip of the open
 * loops if they are few, or else on their first and last. */
typedef struct {
    IntRange seen; /* empty, with least > greatest, if nothing was */
    bool is_complete;
} SampledRange;

SampledRange sample_range(Elab *e, Node *node);

#endif
