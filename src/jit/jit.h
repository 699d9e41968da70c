/* C text to machine code in this process. */
#ifndef GRADC_JIT_JIT_H
#define GRADC_JIT_JIT_H

#include "base/diagnostic.h"

typedef struct {
    const char *source;
    const char *symbol; /* the one that is wanted; it must have default visibility */
    const char *flags;  /* for the system compiler, separated by spaces */
} JitUnit;

/* Each engine returns the address of the unit's symbol. The code lasts as long as `cx`. */

/* libtcc, with no headers and no library but the host's table of symbols. */
void *load_with_tcc(Context *cx, const JitUnit *unit);

/* $CC, or what it made of the same unit before. */
void *load_with_cc(Context *cx, const JitUnit *unit);

/* Whether load_with_cc has the unit in its cache. */
bool is_cached(Context *cx, const JitUnit *unit);

#endif
