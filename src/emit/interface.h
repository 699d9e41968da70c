/* The public C names and signatures of a model. */
#ifndef GRADC_EMIT_INTERFACE_H
#define GRADC_EMIT_INTERFACE_H

#include "emit/names.h"
#include "graph/program.h"

typedef enum {
    PASSES_ARGUMENT,
    PASSES_RESULT,
    PASSES_COTANGENT, /* of the result `port` */
    PASSES_GRADIENT,  /* of the `param` argument `port` */
} ParameterRole;

typedef struct {
    const char *name;
    const char *declaration; /* "const float x[32 * 784]" */
    const Port *port;
    ParameterRole passes;
    bool is_read_only, by_value;
    /* A C expression for each leaf: an array for a tensor ("x", "net->w1"), and an lvalue or a
     * value for a scalar ("rate", "*out", "net->gain"). One in an array of structs is a pointer
     * to its first element. */
    Strings leaves;
} CParameter;

typedef struct {
    const char *name;        /* NULL if the export has no such function */
    const char *memory_type; /* "mlp_loss_tape" */
    const char *memory_name; /* "ws" or "tape": the first parameter, which is not listed */
    VECTOR(CParameter) parameters;
    CScope *scope; /* holds the parameters' names */
    bool is_static;
} CFunction;

typedef struct {
    const Port *port;
    const char *count_macro, *pattern_function;
} CSparseResult;

typedef enum { CALLS_NATIVE, CALLS_CASADI } CallStyle;

typedef enum {
    CASADI_CALL,
    CASADI_N_IN,
    CASADI_N_OUT,
    CASADI_NAME_IN,
    CASADI_NAME_OUT,
    CASADI_SPARSITY_IN,
    CASADI_SPARSITY_OUT,
    CASADI_WORK,
    CASADI_FUNCTION_COUNT
} CasadiFunction;

typedef struct {
    const Export *export;
    CFunction plain, forward, backward, backward_add;
    VECTOR(CSparseResult) sparse_results;
    const char *casadi[CASADI_FUNCTION_COUNT], *casadi_memory; /* only in that style */
} CExport;

typedef struct {
    const char *name; /* "mlp_Net" */
    Strings members;  /* by field */
    const char *layout_macro;
    const char *size_check; /* the name of its typedef, if the struct is in an array */
} CStruct;

typedef struct {
    const char *prefix;          /* "mlp" */
    const char *macro_prefix;    /* "MLP" */
    const char *status_names[3]; /* by Status */
    const char *section_macro;   /* follows the declarator of each constant array */
    const char *hook_macro;      /* may name a function that hears of each failed check */
    const char *failure_macro;   /* gives the status, after calling that */
    const char *guard_macro;
    Strings const_macros;    /* in the program's order */
    Map structs;             /* from a Layout to its CStruct */
    VECTOR(CExport) exports; /* in the program's order */
    CScope *scope;           /* the file's */
} Interface;

/* Fails if two public names collide, or one is not ASCII. */
const Interface *make_interface(Context *cx, const Program *program, const char *prefix,
                                CallStyle style);

/* "float w1[784 * 128]" or "mlp_Layer first". An empty tensor gets one unused element. */
const char *member_declaration(Context *cx, const Interface *interface, const Layout *layout,
                               const char *name);

/* "int mlp_loss(mlp_loss_workspace *ws, ...)", wrapped to the line width. */
const char *prototype_text(Context *cx, const CFunction *function);

#endif
