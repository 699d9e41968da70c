/* What generated code asks of the C compiler. The file gets it by a pragma, or else stops the
 * build. */
#ifndef GRADC_EMIT_REQUIREMENTS_H
#define GRADC_EMIT_REQUIREMENTS_H

#include "emit/emit.h"

/* The lines that come before all the file's code, and those that end their pragmas after it. */
typedef struct {
    const char *opening, *closing;
} Requirements;

Requirements requirements_of(Context *cx, const Interface *interface, LoweredExports exports,
                             const Target *target);

#endif
