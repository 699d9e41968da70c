/* What a function value holds. */
#ifndef GRADC_ELAB_FUNCTION_H
#define GRADC_ELAB_FUNCTION_H

#include "elab/module.h"

typedef enum {
    FORM_GRAD,
    FORM_JACOBIAN,
    FORM_HESSIAN,
    FORM_JVP,
    FORM_VJP,
    FORM_COUNT
} DerivativeForm;

extern const char *const form_names[FORM_COUNT];

typedef enum {
    FUNCTION_DECLARED, /* or a struct's constructor */
    FUNCTION_PARTIAL,  /* `grad(of, position)`, or another form */
} FunctionKind;

typedef struct Function Function;

struct Function {
    FunctionKind kind;
    Symbol *symbol; /* the declaration whose parameters it has */
    struct {
        const Function *of;
        DerivativeForm form;
        int position;
    } partial;
};

/* FORM_COUNT if `name` is no derivative's. */
DerivativeForm form_named(const char *name);

bool same_function(const Function *a, const Function *b);
uint64_t hash_function(uint64_t hash, const Function *function);

/* "energy", "grad(energy, 1)". */
const char *function_text(Context *cx, const Function *function);

#endif
