/* Constant tensors, as arrays that all the file's functions share. */
#include "emit/comments.h"
#include "graph/element_positions.h"

#include <math.h>
#include <string.h>

enum { LAST_COLUMN_TO_START = 80 };

/* An initialiser cannot call a function. */
static const char *element_text(TranslationUnit *unit, DType dtype, Scalar value) {
    if (!is_float(dtype) || isfinite(value.real)) return literal_text(unit, dtype, value);
    const char *dividend = isnan(value.real) ? "0" : value.real < 0 ? "-1" : "1";
    return format(unit->cx, dtype == F32 ? "%s.0f / 0.0f" : "%s.0 / 0.0", dividend);
}

static const char *initialiser(TranslationUnit *unit, Buffer *buffer) {
    Context *cx = unit->cx;
    int64_t count = element_count(buffer->type);
    int64_t strides[MAX_RANK];
    buffer_strides(buffer, strides);
    const int64_t *places = affine_positions(cx, buffer->type, 0, strides);
    Scalar *laid_out = NEW_ARRAY(cx, Scalar, count);
    for (int64_t i = 0; i < count; i++) laid_out[places[i]] = buffer->elements[i];

    Text text = {0};
    size_t line_start = 0;
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || text.length - line_start > LAST_COLUMN_TO_START) {
            line_start = text.length;
            text_append(cx, &text, "\n   ", 4);
        }
        text_printf(cx, &text, " %s,", element_text(unit, buffer->type.dtype, laid_out[i]));
    }
    return text_string(&text);
}

/* An identity matrix has many users, and belongs to none. */
static const char *table_name(Context *cx, const Buffer *buffer) {
    Type type = buffer->type;
    bool is_identity = type.rank == 2 && type.dims[0] == type.dims[1] && is_float(type.dtype);
    for (int64_t i = 0; is_identity && i < element_count(type); i++)
        is_identity = buffer->elements[i].real == (i % (type.dims[0] + 1) ? 0 : 1);
    return is_identity ? format(cx, "eye_%lld", (long long)type.dims[0]) : name_or(buffer, "table");
}

const char *constant_array(TranslationUnit *unit, Buffer *buffer) {
    Context *cx = unit->cx;
    int64_t count = element_count(buffer->type);
    const char *key = format(cx, "%s %d", type_text(cx, buffer->type), innermost_axis(buffer));
    uint64_t hash = 1;
    for (int64_t i = 0; i < count; i++) hash = hash_mix(hash, (uint64_t)buffer->elements[i].whole);

    typedef struct {
        const Scalar *elements;
        const char *name;
    } ConstantArray;
    for (;; hash++) {
        const char *slot = format(cx, "%s %llx", key, (unsigned long long)hash);
        ConstantArray *written = name_get(&unit->constant_names, slot);
        if (written &&
            memcmp(written->elements, buffer->elements, (size_t)count * sizeof(int64_t)) == 0)
            return written->name;
        if (written) continue;
        const char *wanted = format(cx, "%s_%s", unit->interface->prefix, table_name(cx, buffer));
        written = NEW(cx, ConstantArray);
        *written =
            (ConstantArray){buffer->elements, claim_name(cx, unit->interface->scope, wanted)};
        name_put(cx, &unit->constant_names, slot, written);
        quote_source(unit, &unit->constants, 0, buffer->at);
        text_printf(cx, &unit->constants, "static const %s %s[%lld] %s = {%s\n};\n\n",
                    runtime_type(unit->runtime, buffer->type.dtype, 1), written->name,
                    (long long)count, unit->interface->section_macro, initialiser(unit, buffer));
        return written->name;
    }
}
