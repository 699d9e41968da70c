/* C identifiers and comments that are safe whatever the model says. */
#ifndef GRADC_EMIT_NAMES_H
#define GRADC_EMIT_NAMES_H

#include "base/source.h"

typedef struct Scope Scope;

/* The outermost scope also avoids the keywords of C and C++, the names in the standard headers,
 * and those of runtime/c. */
Scope *new_scope(Context *cx, const Scope *outer);

/* An identifier close to `wanted` (which may be Greek, or a path such as "net.w1") that neither
 * this scope nor an outer one holds. Repeats are numbered, in constant time. */
const char *claim_name(Context *cx, Scope *scope, const char *wanted);

/* `text`, made safe to stand on one line inside a block comment. */
const char *comment_text(Context *cx, const char *text, size_t length);

/* "mlp.gd:7  the source line", likewise safe, and shortened to fit. */
const char *source_line_comment(Context *cx, Span at);

#endif
