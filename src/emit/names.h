/* C identifiers and comments that are safe whatever the model says. */
#ifndef GRADC_EMIT_NAMES_H
#define GRADC_EMIT_NAMES_H

#include "base/source.h"

typedef struct CScope CScope;

/* The outermost scope also avoids the keywords of C and C++, the names in the standard headers,
 * and those of runtime/c. */
CScope *new_scope(Context *cx, CScope *outer);

/* An identifier close to `wanted` (which may be Greek, or a path such as "net.w1") that neither
 * this scope nor an outer or inner one holds. Repeats are numbered, in constant time. */
const char *claim_name(Context *cx, CScope *scope, const char *wanted);

/* `wanted`, which is ASCII, with as many trailing `_` as it takes to be free. */
const char *claim_parameter_name(Context *cx, CScope *scope, const char *wanted);

/* What users must call the ASCII name `wanted`: itself, or with a trailing `_` if C reserves it.
 * It depends on nothing else in the model, and is not claimed. */
const char *public_name(Context *cx, const CScope *scope, const char *wanted);

/* Likewise for a member of a struct, which may share its name with a function. */
const char *member_name(Context *cx, const CScope *scope, const char *wanted);

/* Whether a function that the user defines can have just this name. */
bool can_name_extern(Context *cx, const CScope *scope, const char *name);

/* Any text as an identifier: Greek is spelt out, and what else cannot stand becomes `_`. */
const char *identifier_from(Context *cx, const char *text);

/* `text`, made safe to stand on one line inside a block comment. */
const char *comment_text(Context *cx, const char *text, size_t length);

/* The last part of `path`, likewise safe. */
const char *file_name_comment(Context *cx, const char *path);

#endif
