/* The comments that tie generated code to its model. */
#ifndef GRADC_EMIT_COMMENTS_H
#define GRADC_EMIT_COMMENTS_H

#include "emit/writer.h"

bool on_one_line(Span a, Span b);

/* Appends a comment that quotes the line at `at`, and any that its open brackets go on to.
 * Returns whether the comment takes several lines. */
bool quote_source(TranslationUnit *unit, Text *out, int indent, Span at);

/* "mlp.gd:7" */
const char *place_comment(Context *cx, Span at);

#endif
