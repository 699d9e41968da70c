#include "elab/function.h"

#include <string.h>

const char *const form_names[FORM_COUNT] = {"grad", "jacobian", "hessian", "jvp", "vjp"};

DerivativeForm form_named(const char *name) {
    DerivativeForm form = FORM_GRAD;
    while (form < FORM_COUNT && strcmp(form_names[form], name) != 0) form++;
    return form;
}

const Function *underlying_function(const Function *function) {
    while (function->kind == FUNCTION_PARTIAL) function = function->partial.of;
    return function;
}

bool same_function(const Function *a, const Function *b) {
    if (a->kind != b->kind || a->symbol != b->symbol) return false;
    if (a->captures.count != b->captures.count) return false;
    FOR_EACH_INDEXED(position, capture, a->captures)
        if (strcmp(capture.name, b->captures.items[position].name) != 0) return false;
    return a->kind != FUNCTION_PARTIAL ||
           (a->partial.form == b->partial.form && a->partial.position == b->partial.position &&
            same_function(a->partial.of, b->partial.of));
}

uint64_t hash_function(uint64_t hash, const Function *function) {
    if (function->kind != FUNCTION_PARTIAL) return hash_mix(hash, (uintptr_t)function->symbol);
    hash = hash_mix(hash_mix(hash, function->partial.form), (uint64_t)function->partial.position);
    return hash_function(hash, function->partial.of);
}

const char *function_text(Context *cx, const Function *function) {
    if (function->kind != FUNCTION_PARTIAL) return function->symbol->decl->name;
    return format(cx, "%s(%s, %d)", form_names[function->partial.form],
                  function_text(cx, function->partial.of), function->partial.position);
}
