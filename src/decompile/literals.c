/* Constants: small ones in place, large ones as consts, and loaded ones by their file. */
#include "decompile/printer.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LONGEST_IN_PLACE = 60, SHORTEST_RANGE = 5 };

static const char UNNAMED[] = "TABLE";

static const char *number_text(Printer *p, Scalar value, DType dtype) {
    if (dtype == BOOL) return value.whole ? "true" : "false";
    /* No literal has the magnitude of the least i64. */
    if (dtype == I64 && value.whole == INT64_MIN) return "(-9223372036854775807 - 1)";
    if (!is_float(dtype)) return format(p->cx, "%" PRId64, value.whole);
    if (isnan(value.real)) return library_name(p, "nan");
    if (isinf(value.real))
        return format(p->cx, "%s%s", value.real < 0 ? "-" : "", library_name(p, "inf"));
    return real_text(p->cx, value.real, dtype == F32);
}

static const char *rows_text(Printer *p, Type type, int axis, const Scalar **next) {
    if (axis == type.rank) return number_text(p, *(*next)++, type.dtype);
    Strings rows = {0};
    for (int64_t i = 0; i < type.dims[axis]; i++)
        PUSH(p->cx, rows, rows_text(p, type, axis + 1, next));
    return list_text(p->cx, "[", rows, "]");
}

static Formula literal(const char *text, Type type) {
    Formula formula = signed_atom(text, type);
    formula.is_weak = type.dtype != BOOL;
    return formula;
}

static const char *loaded_from(const Printer *p, const Node *constant) {
    FOR_EACH(load, p->file->program->loads)
        if (load.elements == constant->constant.elements) return load.path;
    return NULL;
}

/* "HEAD_BIAS" for "net.head_bias.npy". In capitals it is no reserved word. */
static const char *name_from_path(Context *cx, const char *path) {
    const char *end = strrchr(path, '.');
    const char *start = end;
    while (start && start > path && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    if (!start || !isalpha((unsigned char)*start)) return UNNAMED;
    Text name = {0};
    for (; start < end; start++) text_printf(cx, &name, "%c", toupper((unsigned char)*start));
    return text_string(&name);
}

static const Formula *declare_const(Printer *p, const Node *constant, const char *otherwise,
                                    Formula value) {
    const char *text = cast_formula(p, value, value.type.dtype).text;
    Formula *name = NEW(p->cx, Formula);
    *name = atom(new_const(p, constant->name ? constant->name : otherwise, text), value.type);
    map_put(p->cx, &p->file->constants, constant->constant.elements, name);
    return name;
}

Formula arange_formula(Printer *p, int64_t start, int64_t step, int64_t count) {
    Text bounds = {0};
    if (start != 0 || step != 1) text_printf(p->cx, &bounds, "%" PRId64 ", ", start);
    text_printf(p->cx, &bounds, "%" PRId64, start + step * count);
    if (step != 1) text_printf(p->cx, &bounds, ", %" PRId64, step);
    Formula range =
        library_call(p, tensor_type(p->cx, I32, 1, &count), "arange", "%s", text_string(&bounds));
    range.is_weak = true;
    return range;
}

/* The step, if the elements are a long row of evenly spaced integers, and otherwise 0. */
static int64_t even_step(const Scalar *elements, Type type) {
    int64_t count = element_count(type);
    if (type.dtype != I32 || count < SHORTEST_RANGE) return 0;
    int64_t step = elements[1].whole - elements[0].whole;
    for (int64_t i = 2; i < count; i++)
        if (elements[i].whole - elements[i - 1].whole != step) return 0;
    return step;
}

Formula constant_formula(Printer *p, const Node *constant, Type type) {
    const Scalar *elements = constant->constant.elements;
    Type scalar = scalar_type(type.dtype);
    if (element_count(type) == 0) return literal(number_text(p, (Scalar){0}, type.dtype), scalar);
    if (constant->constant.is_uniform)
        return literal(number_text(p, *elements, type.dtype), scalar);

    int64_t step = even_step(elements, type);
    if (step)
        return reshaped_formula(p, arange_formula(p, elements->whole, step, element_count(type)),
                                type);

    /* Constants of several shapes may share their elements. */
    const Formula *known = map_get(&p->file->constants, elements);
    if (known) return reshaped_formula(p, *known, type);

    const char *path = loaded_from(p, constant);
    if (path) {
        /* The file's own shape is not kept. */
        Formula load =
            library_call(p, scalar_type(type.dtype), "load", "%s", string_literal(p->cx, path));
        return *declare_const(p, constant, name_from_path(p->cx, path),
                              reshaped_formula(p, load, type));
    }
    Formula rows = literal(rows_text(p, type, 0, &elements), type);
    return strlen(rows.text) > LONGEST_IN_PLACE ? *declare_const(p, constant, UNNAMED, rows) : rows;
}
