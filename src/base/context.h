/* The state of one compilation: its memory, its diagnostics and its unwind point. */
#ifndef GRADC_BASE_CONTEXT_H
#define GRADC_BASE_CONTEXT_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef struct Diagnostic Diagnostic;
typedef struct CallSite CallSite;
typedef struct ArenaBlock ArenaBlock;
typedef struct Cleanup Cleanup;

typedef struct Context Context;

struct Context {
    ArenaBlock *blocks;
    size_t held;            /* in those blocks */
    size_t allocated, peak; /* with what its scratch contexts hold: now, and at the most */
    Context *owner;         /* of a scratch context, which uses no field after the next two */
    Context *next_scratch, *previous_scratch;
    Cleanup *cleanups;
    jmp_buf *unwind;
    Diagnostic *diagnostics; /* oldest first */
    Diagnostic *last_diagnostic;
    bool out_of_memory;    /* the failure that has no diagnostic, since that needs memory */
    bool met_limit;        /* and the cause was LIMIT_COMPILER_BYTES, not the system */
    const CallSite *calls; /* the .gd calls in progress, which an error lists as notes */
};

/* A zeroed Context is ready to use. Releasing it runs its cleanups and frees all its memory. */
void context_release(Context *cx);

/* Memory for a pass's own tables, which close_scratch frees early; otherwise it lasts as long as
 * `cx`. Failures, diagnostics and the limit on memory are those of `cx`. */
Context *open_scratch(Context *cx);
void close_scratch(Context *scratch);

/* The context itself, unless it is a scratch one. */
static inline Context *lasting_context(Context *cx) {
    return cx->owner ? cx->owner : cx;
}

/* Runs `action`, and returns false if it failed. Calls may nest. */
bool context_try(Context *cx, void (*action)(Context *cx, void *state), void *state);

/* Leaves the innermost context_try. */
_Noreturn void context_unwind(Context *cx);

/* Has `release(resource)` called with the context's release, so that a failure leaks nothing. */
void context_defer(Context *cx, void (*release)(void *resource), void *resource);

/* Zeroed memory that lasts as long as the context. Fails rather than return NULL. */
void *allocate(Context *cx, size_t count, size_t size) __attribute__((returns_nonnull));
void *duplicate(Context *cx, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

#define NEW(cx, T) ((T *)allocate(cx, 1, sizeof(T)))
#define NEW_ARRAY(cx, T, count) ((T *)allocate(cx, (size_t)(count), sizeof(T)))

#endif
