/* C text to machine code in this process. */
#ifndef GRADC_JIT_JIT_H
#define GRADC_JIT_JIT_H

#include "base/diagnostic.h"
#include "base/text.h"

/* A function that the source declares and calls, and this process holds. */
typedef struct {
    const char *name;
    const void *address;
    bool is_standard;   /* libm's, or the C library's */
    const char *result; /* its C type, or NULL for void */
    Strings parameters; /* their C types */
} JitImport;

typedef struct {
    const char *source;
    const char *symbol; /* the one that is wanted; it must have default visibility */
    const char *flags;  /* for the system compiler, separated by spaces */
    VECTOR(JitImport) imports;
} JitUnit;

bool has_import(const JitUnit *unit, const char *name);

/* Each engine returns the address of the unit's symbol. The code lasts as long as `cx`. */

/* libtcc, with no headers and no library but the host's table of symbols and the imports. */
void *load_with_tcc(Context *cx, const JitUnit *unit);

/* $CC, or what it made of the same unit before. */
void *load_with_cc(Context *cx, const JitUnit *given);

/* Whether load_with_cc has the unit in its cache. */
bool is_cached(Context *cx, const JitUnit *given);

/* These are loaded for as long as `cx` lasts. The first is NULL on a failure, which dlerror tells.
 * The second is what $CC makes of those files; it is not cached, since they may include others. */
void *open_library(Context *cx, const char *path);
void *build_library(Context *cx, Strings paths);

#endif
