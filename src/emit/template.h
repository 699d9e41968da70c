/* The templates of runtime/c, whose README describes their headings and placeholders. */
#ifndef GRADC_EMIT_TEMPLATE_H
#define GRADC_EMIT_TEMPLATE_H

#include "base/map.h"
#include "base/type.h"
#include "target/target.h"

/* What a piece works on. */
typedef struct {
    char kind; /* 'f', 'i' or 'u' */
    int bits;
    int lanes;
} LaneType;

/* Keyed by the name of a piece. */
typedef NameMap Templates;

Templates read_templates(Context *cx);

/* The C of a piece, or NULL if no template fits. */
const char *instantiate(Context *cx, const Templates *templates, const char *piece, LaneType form,
                        const Target *target);

LaneType dtype_form(DType dtype, int lanes);

/* "f32" or "f32x8". */
const char *form_suffix(Context *cx, LaneType form);

/* Whether `text` is such a suffix. */
bool parse_form(const char *text, LaneType *form);

/* The piece that a name such as "exp_f32x8" is an instance of, or NULL. */
const char *piece_of(Context *cx, const char *name, LaneType *form);

/* "float" or "f32x8". */
const char *form_type(Context *cx, LaneType form);

#endif
