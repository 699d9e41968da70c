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

#define ANONYMOUS "fn" /* the name of a function that has none */

extern const char *const form_names[FORM_COUNT];

typedef enum {
    FUNCTION_DECLARED, /* or a struct's constructor */
    FUNCTION_CLOSURE,  /* written inside another function, or in a session */
    FUNCTION_PARTIAL,  /* `grad(of, position)`, or another form */
} FunctionKind;

typedef struct Function Function;
typedef struct UnboundReason UnboundReason;

typedef struct {
    const char *name;
    bool is_varied; /* the closure takes a derivative by it */
} CapturedName;

/* A variable that a closure names, and that had lost its value where the closure was written. */
typedef struct {
    const char *name;
    const UnboundReason *reason;
} LapsedName;

struct Function {
    FunctionKind kind;
    Symbol *symbol; /* the declaration whose parameters it has */
    struct {
        const Function *of;
        DerivativeForm form;
        int position;
    } partial;
    /* Of a closure. Its value has an item for each capture, then one for each default. */
    VECTOR(CapturedName) captures;
    VECTOR(LapsedName) lapsed;
};

/* FORM_COUNT if `name` is no derivative's. */
DerivativeForm form_named(const char *name);

/* That of which `function` is a derivative, of any order from 0 up. */
const Function *underlying_function(const Function *function);

/* Whether they have the same code, whatever values they captured. */
bool same_function(const Function *a, const Function *b);
uint64_t hash_function(uint64_t hash, const Function *function);

/* "energy", "grad(energy, 1)". */
const char *function_text(Context *cx, const Function *function);

#endif
