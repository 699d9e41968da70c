/* The result of lowering one graph: its loop code, the size of its workspace, and its costs. */
#ifndef GRADC_LOOPS_PLAN_H
#define GRADC_LOOPS_PLAN_H

#include "graph/program.h"

typedef struct LoopCode LoopCode;

typedef struct {
    const char *name;
    Type type;
    int64_t bytes;
    Span at;
} BufferCost;

/* Of a loop of the model whose trips are decided at run time. */
typedef struct {
    Span at;
    int64_t most_trips;
    double flops[2]; /* of one trip, as in Plan, without any such loop inside */
} TripCost;

typedef struct {
    /* The workspace is a struct with one array for each element type in use, widest first. */
    int64_t workspace_elements[DTYPE_COUNT];
    /* Such an array's buffers start on its first cache line, wherever the caller put it. Its last
     * element holds that shift, so that a tape may be moved. */
    bool is_realigned[DTYPE_COUNT];
    int64_t workspace_bytes; /* its sizeof */
    int64_t stack_bytes;     /* a bound: see lower/stack_bound.c */
    int64_t constant_bytes;
    double flops[2];            /* of the plain function; or of forward, and of backward */
    VECTOR(TripCost) loops;     /* which those leave out */
    double host_flops;          /* the part of those that gradc's own kernels do for libtcc */
    VECTOR(BufferCost) buffers; /* those in the workspace, largest first */
    LoopCode *code;
    bool is_callee; /* so its workspace is part of another */
} Plan;

typedef struct {
    const Export *export;
    Plan *plain;    /* NULL if only the gradient is wanted */
    Plan *gradient; /* NULL without `param` arguments */
} LoweredExport;

typedef VECTOR(LoweredExport) LoweredExports;

#endif
