/* The compiler's stages in their order, for libgradc, the tools and the command line. */
#ifndef GRADC_DRIVER_PIPELINE_H
#define GRADC_DRIVER_PIPELINE_H

#include "base/limits.h"
#include "diff/diff.h"
#include "elab/elab.h"
#include "emit/emit.h"

/* Parses and elaborates. The graphs still hold their derivatives. */
Program *load_source(Context *cx, const Source *source, const ElabOptions *options);
Program *load_model(Context *cx, const char *path, const ElabOptions *options);

/* These keep `path` and `text` without copying them. */
const Source *source_of_text(Context *cx, const char *path, const char *text, size_t length);
Program *load_model_text(Context *cx, const char *path, const char *text, size_t length,
                         const ElabOptions *options);

/* `name` may be NULL if there is just one export. Otherwise fails with those that there are. */
const Export *find_export(Context *cx, const Program *program, const char *name);

/* Likewise among the names of the exports of the model at `path`. Returns a position. */
int choose_export(Context *cx, const char *path, Strings names, const char *name);

typedef struct {
    const Target *target;
    int64_t max_ram; /* 0 for no limit */
    CallStyle style;
    int threads;      /* 0 counts as 1 */
    bool accumulates; /* adds `_backward_add` */
    bool skips_optimisation;
    DiffOptions differentiation;    /* for max_ram to choose; a target may add saves_memory */
    const ElabOptions *loaded_with; /* for the banner; may be NULL */
} CompileOptions;

/* A copy of a loaded export, with its derivatives taken and no more: its nodes still answer to the
 * source, for the tools that show them or trace a fault through them. */
Export *differentiate_export(Context *cx, const Export *loaded, DiffOptions options);

/* A copy of a loaded export, with its derivatives taken and its graphs ready for lowering. */
Export *transform_export(Context *cx, const Export *loaded, const CompileOptions *options);

LoweredExport lower_export(Context *cx, const Export *transformed, const Target *target);

/* Transforms and lowers a loaded export, which is left as it was. */
LoweredExport compile_export(Context *cx, const Export *loaded, const CompileOptions *options);

/* The C for `exports`, in place of the program's own. */
Emitted emit_lowered(Context *cx, const Program *program, LoweredExports exports,
                     const EmitOptions *options);

/* The .c and the .h for all the exports of a loaded program. */
Emitted generate_c(Context *cx, const Program *loaded, const CompileOptions *options,
                   const char *prefix, const char *header_name);

/* What to report for a context that is `out_of_memory`. */
#define OUT_OF_MEMORY                                                                              \
    "out of memory: the system has no more, or compiling needs more than the limit of 1792 MiB"
_Static_assert(LIMIT_COMPILER_BYTES >> 20 == 1792, "the message names the limit");

#endif
