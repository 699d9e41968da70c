/* Errors and warnings, raised where the rule lives and collected in the context. */
#ifndef GRADC_BASE_DIAGNOSTIC_H
#define GRADC_BASE_DIAGNOSTIC_H

#include "base/source.h"

struct Diagnostic {
    Diagnostic *next;
    bool is_error;
    Span at;
    const char *message;
    const char *rendered; /* place, message, source line, caret and advice; ends in a newline */
};

struct CallSite {
    const CallSite *caller;
    const char *function;
    Span at;
};

/* A message's first line is the fault. Further lines start with "note: " or "help: ". */
_Noreturn void fail_at(Context *cx, Span at, const char *pattern, ...) PRINTF_LIKE(3);

/* A warning that repeats an earlier one at the same place is dropped. */
void warn_at(Context *cx, Span at, const char *pattern, ...) PRINTF_LIKE(3);

_Noreturn void fail_memory_limit(Context *cx, Span at);

/* Runs `action`. If that meets the limit on memory, the error is placed at `at`. */
void run_within_memory(Context *cx, Span at, void (*action)(Context *cx, void *state), void *state);

/* Drops those that came after it, or all if it is NULL. */
void keep_diagnostics_to(Context *cx, Diagnostic *last);

/* For a state that only a fault in gradc can bring about. */
#define REQUIRE(cx, condition)                                                                     \
    ((condition) ? (void)0                                                                         \
                 : fail_at(cx, NOWHERE, "internal error: %s:%d: %s does not hold", __FILE__,       \
                           __LINE__, #condition))

/* An element of a vector whose length is known only from another's. */
#define ITEM(cx, vector, index)                                                                    \
    (*(REQUIRE(cx, (vector).items && (index) < (vector).count), &(vector).items[index]))

#endif
