/* C that follows a generated model, so that the host can call it without knowing its signature. */
#ifndef GRADC_JIT_TRAMPOLINE_H
#define GRADC_JIT_TRAMPOLINE_H

#include "emit/interface.h"

#define TRAMPOLINE_SYMBOL "gradc_trampoline"

/* What that symbol names. Parameters are numbered as listed_parameters gives them. */
typedef struct {
    /* The two passes; or the plain function and NULL. Scalars too come by pointer. */
    int (*forward)(void *memory, void *const *parameters);
    int (*backward)(void *memory, void *const *parameters);

    /* Writes the size of the memory; then, for each parameter that is_measured, the offset of each
     * leaf. So the layout is the C compiler's own. */
    void (*measure)(size_t *sizes);
} Trampoline;

typedef VECTOR(const CParameter *) ParameterList;

/* Those of the plain function; or those of forward, then those that backward adds. */
ParameterList listed_parameters(Context *cx, const CExport *export, bool with_gradient);

/* A struct, unless it holds an array of structs, whose layout the header checks. */
bool is_measured(const CParameter *parameter);

const char *trampoline_text(Context *cx, const CExport *export, bool with_gradient);

#endif
