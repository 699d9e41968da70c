/* Loop nests to a .c file and its .h. */
#ifndef GRADC_EMIT_EMIT_H
#define GRADC_EMIT_EMIT_H

#include "emit/interface.h"
#include "loops/plan.h"
#include "target/target.h"

enum { STATUS_KINDS = 4 }; /* above every Status */

typedef struct {
    const Target *target;
    const char *prefix;
    const char *header_name; /* as the .c includes it */
    Strings flags; /* for the banner: those besides the target and the prefix that made the code */
    CallStyle style;

    /* For the JIT: `source` then begins with the header's text, holds no #include if the target is
     * libtcc's, and a failure's status is `Status + STATUS_KINDS * (its position in failures)`. */
    bool for_jit;
} EmitOptions;

typedef struct {
    const char *message;
    Span at;
} Failure;

typedef VECTOR(Failure) Failures;

typedef struct {
    const char *source;
    const char *header;
    const Interface *interface;
    Failures failures;
    Strings externs; /* the C functions that the model declares and calls */
} Emitted;

Emitted emit_program(Context *cx, const Program *program, LoweredExports exports,
                     const EmitOptions *options);

#endif
