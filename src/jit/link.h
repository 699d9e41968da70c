/* Where the C functions that a model declares `extern` are found, for code that runs in this
 * process. */
#ifndef GRADC_JIT_LINK_H
#define GRADC_JIT_LINK_H

#include "base/map.h"
#include "jit/jit.h"

struct Linkage {
    NameMap defined;          /* from a name to the address that the embedding program gave */
    VECTOR(void *) libraries; /* from dlopen */
    const char *help;         /* how to supply a function that is missing */
};

/* Loads .c, .o and .so files. They last as long as `cx`. */
void link_files(Context *cx, struct Linkage *linkage, Strings paths);

/* Looks in `linkage`, which may be NULL, and then in libm. Fails at `at` if neither has it. */
JitImport resolve_import(Context *cx, const struct Linkage *linkage, const char *name, Span at);

#endif
