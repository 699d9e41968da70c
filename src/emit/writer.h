/* The state of the .c file and of the function being written, which the files of emit/ share. */
#ifndef GRADC_EMIT_WRITER_H
#define GRADC_EMIT_WRITER_H

#include "base/text.h"
#include "emit/emit.h"
#include "emit/runtime.h"
#include "loops/loop_code.h"

enum { INDENT = 4, LINE_WIDTH = 100 };

typedef struct KernelFunction KernelFunction;

typedef struct TranslationUnit TranslationUnit;

/* The .c file. */
struct TranslationUnit {
    Context *cx;
    const EmitOptions *options;
    const Interface *interface;
    Runtime *runtime;
    Text constants, functions;
    NameMap constant_names; /* by content */
    VECTOR(KernelFunction *) kernels;
    NameMap kernels_by_text;
    Map calls;         /* of those, by statement */
    Text prototypes;   /* of externs */
    NameMap callees;   /* the name of each extern and each static function, by its C */
    Map callee_names;  /* by Plan */
    Map pointer_names; /* by Buffer, in the last function to use it */
    Strings externs;
    Failures failures;
    Map long_quotes;               /* the source lines that are not to be quoted again */
    const Target *const *variants; /* of the target that was asked for */
    TranslationUnit *for_drafts[MOST_VARIANTS]; /* NULL if no kernel has variants */
};

/* The body of a C function. */
typedef struct CWriter CWriter;

struct CWriter {
    Context *cx;
    TranslationUnit *unit;
    CScope *scope;
    Text text;
    int depth;
    bool is_anonymous; /* uses none of the model's names */
    Map names;         /* from a buffer to its C: an array, or else a scalar */
    /* Finds the C for a buffer that has none yet. */
    const char *(*introduce)(CWriter *writer, Buffer *buffer);
};

/* Wraps a long one. */
void write_line(CWriter *writer, const char *pattern, ...) PRINTF_LIKE(2);
/* `head {` */
void open_block(CWriter *writer, const char *head);
void open_else(CWriter *writer);
void close_block(CWriter *writer);

/* A new local name: the model's if there is one, and the writer may use it. */
const char *claim_local(CWriter *writer, const char *name, const char *otherwise);

const char *buffer_text(CWriter *writer, Buffer *buffer);
const char *variable_type(const TranslationUnit *unit, DType dtype);
/* That of a vector variable's lanes: its own, but for a mask. */
DType lane_type(const TranslationUnit *unit, const Buffer *variable);
const char *literal_text(TranslationUnit *unit, DType dtype, Scalar value);

/* `head(a, b, c)tail`, wrapped to the line width. */
const char *call_text(Context *cx, int column, const char *head, Strings arguments,
                      const char *tail);

/* The name of a `static const` array that holds the buffer. */
const char *constant_array(TranslationUnit *unit, Buffer *buffer);

/* Every kernel with a function is declared, and then all are defined, before any is called.
 * `pass` is "forward", "backward" or NULL. */
void declare_kernel(TranslationUnit *unit, Occurrence occurrence, const char *pass);
void define_kernels(TranslationUnit *unit);
/* Those kernels that are written for each of the target's variants. This comes after all else. */
const char *kernel_variants_text(TranslationUnit *unit);

/* In place, or as a call of its own function. */
void write_kernel(CWriter *writer, const Statement *statement);

/* In turn, for each plan: the externs' names are claimed before any other, its callees' kernels are
 * declared with its own, and once those are defined so are its callees. */
void declare_externs(TranslationUnit *unit, const Plan *plan);
void declare_kernels(TranslationUnit *unit, const Plan *plan, bool is_gradient);
void define_callees(TranslationUnit *unit, const Plan *plan);
void write_call(CWriter *writer, const CallStatement *call);

/* The statements of a callee. It has an array for each element type in place of a workspace. */
const char *scratch_array(Context *cx, DType dtype);
const char *callee_body(TranslationUnit *unit, const CFunction *function, const LoopCode *code);

/* The kernel's loops; returns the C of the scalar that it computes, if it does. */
const char *write_nest(CWriter *writer, const Kernel *kernel);

/* The status for a check that has failed, to be written from that column on. */
const char *failure_text(TranslationUnit *unit, const Statement *check, int column);
/* What those need, once all are written. */
const char *failure_hook_text(const TranslationUnit *unit);

/* The first lines of a backward function, which return the status of a forward one that failed. */
const char *forward_check_text(TranslationUnit *unit, const CFunction *function, const Plan *plan);

/* The `_backward` of an export that accumulates. */
void write_overwriting_backward(TranslationUnit *unit, const CExport *named, const Plan *plan);

/* `forward` is the function itself, unless that is a backward one. */
void write_function(TranslationUnit *unit, const CFunction *function, const CFunction *forward,
                    const Plan *plan);

#endif
