/* The stages in their order, for the rest of src/api and for the command line. */
#ifndef GRADC_API_PIPELINE_H
#define GRADC_API_PIPELINE_H

#include "emit/emit.h"

typedef struct {
    Strings defines; /* "NAME=VALUE"; the last for a name wins */
    Strings include_folders;
    bool sets_float; /* every float in the model becomes `float_type` */
    DType float_type;
} ModelOptions;

/* Parses and elaborates. The graphs still hold their derivatives. */
Program *load_model(Context *cx, const char *path, const ModelOptions *options);
Program *load_model_text(Context *cx, const char *path, const char *text, size_t length,
                         const ModelOptions *options);

/* `name` may be NULL if there is just one export. Otherwise fails with those that there are. */
const Export *find_export(Context *cx, const Program *program, const char *name);

typedef struct {
    const Target *target;
    int64_t max_ram; /* 0 for no limit */
    bool skips_optimisation;
} CompileOptions;

/* A copy of a loaded export, with its derivatives taken and its graphs ready for lowering. */
Export *transform_export(Context *cx, const Export *loaded, const CompileOptions *options);

/* Transforms and lowers a loaded export, which is left as it was. */
LoweredExport compile_export(Context *cx, const Export *loaded, const CompileOptions *options);

/* The .c and the .h for all the exports of a loaded program. */
Emitted generate_c(Context *cx, const Program *loaded, const CompileOptions *options,
                   const char *prefix, const char *header_name);

/* What to report for a context that is `out_of_memory`. */
extern const Diagnostic out_of_memory_diagnostic;

#endif
