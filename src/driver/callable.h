/* One export, compiled to machine code, with storage for all that goes in and out of it. */
#ifndef GRADC_DRIVER_CALLABLE_H
#define GRADC_DRIVER_CALLABLE_H

#include "base/text.h"
#include "graph/program.h"
#include "io/array.h"

typedef enum { ENGINE_AUTO, ENGINE_TCC, ENGINE_CC } Engine;

typedef struct {
    Engine engine;
    bool with_gradient;     /* the export must then have `param` arguments */
    int64_t expected_calls; /* for ENGINE_AUTO; 0 counts as 1 */
    int64_t expected_rows;  /* likewise: the longest run-time length */
    int threads;            /* that the system compiler's code may use; 0 counts as 1 */
    bool skips_optimisation;
} CallOptions;

typedef struct JitState JitState;
typedef struct MachineCode MachineCode;

/* Each list has an array for each leaf, in order, named by its path ("net.w1", "d_out",
 * "d_net.w1"). Write and read their elements in place. They start as zeros, but cotangents as ones.
 * An `inout` argument holds its new value after a call, ready for the next. */
typedef struct {
    NamedArrays arguments, results;
    NamedArrays cotangents, gradients; /* only `with_gradient` */
    Strings lengths;                   /* the arguments that are run-time lengths */
    Engine engine;                     /* the one that was picked */
    const char *source;                /* the C that runs */
    JitState *jit_state;
} Callable;

/* `export` is as loaded, and is left so; it need not be one of `program`'s own. The code lasts as
 * long as `cx`, and `program` may belong to a context that lasts longer. */
Callable *compile_callable(Context *cx, const Program *program, const Export *export,
                           const CallOptions *options);

/* The arrays of those arguments of `export` that have the mark, in order. */
NamedArrays marked_arguments(Context *cx, const Callable *callable, const Export *export,
                             Mark mark);

/* Sets a run-time length, which starts as 0, and gives its tensors that many rows. Their arrays
 * move, with the rows that remain. Fails if it is negative or too large. */
void set_length(Context *cx, const Callable *callable, const char *name, int64_t rows);

/* A differentiated `graph` as a function, with `inputs` already copied to its arguments. It is not
 * optimised, so that it computes just what it says. */
Callable *compile_graph(Context *cx, const Program *program, const Export *like, Graph *graph,
                        NamedArrays inputs, Engine engine);

/* Runs the plain function, or forward and then backward. Returns 0, or the status of a failed
 * check. It takes no lock and allocates nothing, so a signal handler may jump out of it. */
int try_call(const Callable *callable);

Status failure_kind(int status);

/* Fails at the check that gave `status`, with its message. */
_Noreturn void fail_in_code(Context *cx, const MachineCode *code, int status);
_Noreturn void fail_call(Context *cx, const Callable *callable, int status);

/* Likewise, but it runs the model again to add the value of an index that was out of range. The
 * arguments must still be those of the call. */
_Noreturn void fail_call_in_detail(Context *cx, const Callable *callable, int status);

/* try_call, then fail_call_in_detail if it failed. */
void call(Context *cx, const Callable *callable);

#endif
