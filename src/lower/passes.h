/* The steps of lowering, in the order in which lower.c runs them. */
#ifndef GRADC_LOWER_PASSES_H
#define GRADC_LOWER_PASSES_H

#include "graph/program.h"
#include "loops/loop_code.h"
#include "lower/bands.h"
#include "target/target.h"

/* Leaves only scalar assertions as checks, and lets a reshaped value be stored in any layout. */
Graph *prepare_graph(Context *cx, const Graph *graph);

/* How a graph's inputs and outputs divide among the C functions and their parameters. */
typedef struct {
    int argument_count;     /* inputs; the rest are cotangents */
    int result_count;       /* outputs; the rest are gradients, or the last values of `inouts` */
    VECTOR(int) inouts;     /* positions among the inputs */
    Leaves inputs, outputs; /* by position */
    bool is_callee, has_backward;
    bool accumulates; /* the last inputs are the gradients' old values */
} CallingConvention;

/* On the axes of its iteration space: where both its factors may be nonzero, and which results are
 * needed. */
typedef struct {
    Band factors, results;
} ProductBands;

/* What is settled about each node before any code is made. */
typedef struct {
    bool is_live;
    bool is_stored;        /* else it is computed inside each kernel that uses it */
    bool is_saved;         /* backward reads what forward stored */
    bool is_remade;        /* instead, backward stores it anew */
    bool is_short_product; /* a large one of small factors, whose sums have few terms */
    /* As backward finds it, it may not be what forward checked: it comes from the arguments, and
     * the caller may have changed those. */
    bool is_unchecked;
    int function;
    Nodes exits;                 /* of an owner */
    const ProductBands *bands;   /* NULL unless it is a reduction that may leave terms out */
    Node *twin;                  /* a small sine's cosine, and the other way round */
    const char *name, *variable; /* as a Buffer's `label` and `variable` */
} NodeFacts;

/* These fill in `facts`, which is indexed by id. */
void split_forward_backward(Context *cx, const Graph *graph, const CallingConvention *convention,
                            NodeFacts *facts);
void decide_in_forward(Context *cx, const Graph *graph, const CallingConvention *convention,
                       const Target *target, NodeFacts *facts);
void find_banded_products(Context *cx, const Graph *graph, const Target *target, NodeFacts *facts);
void choose_materialised_nodes(Context *cx, const Graph *graph, const CallingConvention *convention,
                               const Target *target, NodeFacts *facts);
void name_nodes_for_c(Context *cx, const Graph *graph, const CallingConvention *convention,
                      NodeFacts *facts);

/* A kernel and a new buffer for each stored node, and a copy wherever a value changes buffers. */
LoopCode *translate_graph(Context *cx, const Graph *graph, const CallingConvention *convention,
                          const Target *target, const NodeFacts *facts);

/* For a target with no vector variables: makes one kernel of scalar code that was batched. */
void merge_lane_kernels(Context *cx, LoopCode *code, const Target *target);

/* Gives each integer layer its kernel, and runs chains of them a row at a time to save RAM. */
void chain_integer_layers(Context *cx, LoopCode *code, const Target *target);

/* Joins kernels that run over the same points, and drops the stores that nothing then reads. */
void fuse_kernels(Context *cx, LoopCode *code, const Target *target);
void remove_dead_stores(Context *cx, LoopCode *code);

/* Drops the copy of a tensor into a stack, where its parts can be written there at once. */
void fill_stacks_in_place(Context *cx, LoopCode *code);

/* Has the products of a small recurrent layer run while it waits for its activations. */
void overlap_gates(Context *cx, LoopCode *code, const Target *target);

/* Reorders each block so that memory is freed early and updates can be made in place. */
void order_statements(Context *cx, LoopCode *code);

/* Coalesces the two sides of a copy where that is safe, and turns other copies into kernels. */
void coalesce_copies(Context *cx, LoopCode *code);

/* Turns each kernel over all the rows of a run-time length into a loop over those that are there.
 * Fails if the workspace would need such rows. */
void bound_rows(Context *cx, LoopCode *code);

/* Records for each load the enclosing loops in which it is invariant. */
void mark_invariant_loads(Context *cx, LoopCode *code);

/* Picks each buffer's innermost axis, so that the costly kernels get whole vectors. */
void choose_layouts(Context *cx, LoopCode *code, const Target *target);

/* Puts chains of large kernels in loops over strips, and shrinks the buffers between them. */
void strip_mine(Context *cx, LoopCode *code, const Target *target);

/* Pads the rows of buffers to whole vectors, where kernels run along them. */
void pad_rows(Context *cx, LoopCode *code, const Target *target);

/* Picks each kernel's vectors, tile and loop order, packing and blocking operands as needed. */
void schedule_kernels(Context *cx, LoopCode *code, const Target *target);

/* Drops the copies that move no element to another offset. */
void drop_idle_copies(Context *cx, LoopCode *code);

/* Takes out of memory each buffer that is one vector, and is only used as one. */
void keep_vectors_in_variables(Context *cx, LoopCode *code, const Target *target);

/* Lets a kernel overwrite a buffer that it reads for the last time. */
void overwrite_dead_buffers(Context *cx, LoopCode *code);

/* Marks the loops that the target's threads share, and cuts large kernels into such loops. Once
 * the buffers have their homes, the second gives each thread its own copy of the scratch ones. */
void share_among_threads(Context *cx, LoopCode *code, const Target *target);
void replicate_scratch(Context *cx, LoopCode *code, const Target *target);

/* The most stack that a C compiler is expected to take for the code, without its callees. */
int64_t bound_stack(Context *cx, const LoopCode *code);

/* Gives every buffer its offset, and totals the memory. */
void place_buffers(Context *cx, Plan *plan, const Target *target);

#endif
