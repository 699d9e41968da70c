/* Names that clash neither with each other nor with those of the library that the printer uses. */
#include "decompile/printer.h"
#include "graph/ops.h"

#include <string.h>

/* Beside the elementwise ops and the types. */
static const char *const library_words[] = {
    "all",
    "any",
    "arange",
    "broadcast_to",
    "cholesky",
    "concat",
    "det",
    "dot",
    "einsum",
    "inf",
    "load",
    "max",
    "min",
    "nan",
    "outer",
    "reshape",
    "solve_triangular",
    "solve",
    "sum",
    "transpose",
    "zeros",
};

static bool is_library_word(const char *name) {
    for (int i = 0; i < COUNT_OF(library_words); i++)
        if (strcmp(name, library_words[i]) == 0) return true;
    for (int op = 0; op < OP_COUNT; op++)
        if (is_elementwise(op) && strcmp(name, op_table[op].name) == 0) return true;
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (strcmp(name, dtypes[dtype].name) == 0) return true;
    return false;
}

static bool is_free(const Printer *p, const char *name) {
    return !name_get(&p->variables, name) && !name_get(&p->file->names, name) &&
           !name_get(&p->reserved, name) && !is_library_word(name);
}

/* A field's path, "net.w", becomes "net_w". */
static const char *as_identifier(Context *cx, const char *name) {
    char *copy = duplicate(cx, name, strlen(name) + 1, 1);
    for (char *c = strpbrk(copy, ".[] "); c; c = strpbrk(c, ".[] ")) *c = '_';
    return copy;
}

const char *new_variable(Printer *p, const char *wanted) {
    Context *cx = p->cx;
    const char *stem = wanted ? as_identifier(cx, wanted) : "";
    int *last_number = name_get(&p->last_numbers, stem);
    if (!last_number) name_put(cx, &p->last_numbers, stem, last_number = NEW(cx, int));

    const char *name = stem;
    while (!*name || !is_free(p, name)) {
        ++*last_number;
        name =
            wanted ? format(cx, "%s_%d", stem, *last_number + 1) : format(cx, "t%d", *last_number);
    }
    name_put(cx, &p->variables, name, name);
    return name;
}

void release_variable(Printer *p, const char *name) {
    name_put(p->cx, &p->variables, name, NULL);
}

const char *new_const(Printer *p, const char *wanted, const char *value) {
    const char *name = new_variable(p, wanted);
    while (name_get(&p->file->arguments, name)) name = new_variable(p, wanted);
    name_put(p->cx, &p->file->names, name, name);
    text_printf(p->cx, &p->file->consts, "const %s = %s\n", name, value);
    return name;
}

const char *library_name(Printer *p, const char *name) {
    name_put(p->cx, &p->file->called, name, name);
    if (!name_get(&p->file->arguments, name)) return name;
    const char *alias = name_get(&p->file->aliases, name);
    if (!alias) {
        alias = new_const(p, format(p->cx, "library_%s", name), name);
        name_put(p->cx, &p->file->aliases, name, alias);
    }
    return alias;
}

Formula library_call(Printer *p, Type type, const char *name, const char *arguments, ...) {
    Text text = {0};
    text_printf(p->cx, &text, "%s(", library_name(p, name));
    va_list values;
    va_start(values, arguments);
    text_vprintf(p->cx, &text, arguments, values);
    va_end(values);
    text_append(p->cx, &text, ")", 1);
    return atom(text_string(&text), type);
}
