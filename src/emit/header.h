/* The generated .h file. */
#ifndef GRADC_EMIT_HEADER_H
#define GRADC_EMIT_HEADER_H

#include "emit/emit.h"

/* A workspace's arrays are named as the language names their type: `ws->f32`, but `ws->bool_`. */
const char *workspace_field(DType dtype);

const char *header_text(Context *cx, const Program *program, const Interface *interface,
                        LoweredExports exports, const EmitOptions *options);

/* The lines that open both files' first comment. `gradc build` knows its own files by their first
 * words. */
Strings banner_lines(Context *cx, const Program *program, const EmitOptions *options);

#endif
