/* Options as people write them, for gradc_set_option and the command line alike. */
#ifndef GRADC_API_SETTINGS_H
#define GRADC_API_SETTINGS_H

#include "api/gradc.h"
#include "driver/callable.h"
#include "driver/pipeline.h"

typedef struct {
    ElabOptions model;
    CompileOptions compile;
    CallOptions call;
    const char *prefix, *header_name; /* NULL for the default */
} Settings;

Settings default_settings(void);

/* Keeps `value` without copying it. Returns NULL, or what was expected: "f32 or f64". */
const char *apply_option(Context *cx, Settings *settings, gradc_option option, const char *value);

bool parse_whole_number(const char *text, int64_t least, int64_t *number);

/* "mlp" for "models/mlp.gd". */
const char *path_stem(Context *cx, const char *path);

/* generate_c, with the default names filled in. */
Emitted generate_with_settings(Context *cx, const Program *loaded, const Settings *settings);

#endif
