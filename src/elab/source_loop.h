/* What `for`, `while` and comprehensions share: their items, and the choice to unroll. */
#ifndef GRADC_ELAB_SOURCE_LOOP_H
#define GRADC_ELAB_SOURCE_LOOP_H

#include "elab/elaborator.h"

typedef struct {
    const void *syntax;
    Span at;
    const char *variable; /* NULL for a `while` */
    Value sequence;       /* a range, a tensor, an array of structs, rows or a tuple */
    LoopSpec spec;        /* dynamic if it cannot be unrolled */
    Region *body;
} SourceLoop;

SourceLoop new_source_loop(Elab *e, const void *syntax, const char *variable, const Expr *sequence);

Value item_of_trip(Elab *e, const SourceLoop *loop, int64_t trip);

/* For a loop that has just been opened, and starts at trip `first`: binds its variable. It may add
 * a guard, which the caller drops. */
void enter_body(Elab *e, SourceLoop *loop, int64_t first);

/* False if the loop was asked to unroll. */
bool attempt_rolled(Elab *e, SourceLoop *loop, Action *roll, void *state);

bool starts_unrolled(const Elab *e, const SourceLoop *loop);
void check_unrollable(Elab *e, const SourceLoop *loop);

/* Returns the product to put back in `scope.unrolled_trips`. */
int64_t count_unrolled_trips(Elab *e, const SourceLoop *loop);

#endif
