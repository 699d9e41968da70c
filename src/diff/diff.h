/* Symbolic differentiation, from graph to graph. */
#ifndef GRADC_DIFF_DIFF_H
#define GRADC_DIFF_DIFF_H

#include "graph/program.h"

typedef struct {
    /* Never store more to run faster: a loop stores its state, and each trip runs again. */
    bool saves_memory;

    /* Long loops go back in blocks within blocks, each level of which runs them once more. The
     * sizes suit a trip whose tape is `tape_per_state` times as large as the loop's state. */
    int block_levels;
    double tape_per_state;

    /* For each loop whose trips are not known: the bytes that its tapes and snapshots may take, and
     * the fewest snapshots that it keeps. Zero leaves either to the compiler. */
    int64_t loop_bytes;
    int least_snapshots;

    /* A loop of independent trips stores nothing: its mirror runs each trip again. */
    bool replays_stages;

    /* Leaves the calls of functions that have a body, rather than inline them. */
    bool keeps_calls;

    /* Puts the definition of each integer layer, from primitives, in place of its tuned kernel. */
    bool spells_out_layers;

    /* If not 0, straight-line code goes back in segments that run again, so as to hold about that
     * many bytes at once. With `saves_memory`, so do the bodies of loops. */
    int64_t checkpoint_bytes;

    /* For the pipeline: if not 0, it then runs a batch in that many parts. */
    int64_t batch_parts;

    /* A short loop over layers becomes straight-line code, so that it too can be cut. */
    bool unrolls_layers;

    /* With `saves_memory`, a loop does not even store the small result of its frozen layers. */
    bool repeats_frozen_layers;
    bool keeps_plain_forms; /* over quicker ones that may take more RAM: see second_moments.h */
} DiffOptions;

/* Replaces `export->graph`, and sets `export->gradient` if it has `param` arguments. Neither then
 * holds a derivative, a binding, a gradient marker or a checkpoint. The old graph is left whole. */
void differentiate(Context *cx, Export *export, const DiffOptions *options);

/* A graph with its derivatives taken and its bindings gone, in which the derivative of a loop of
 * independent trips is again one such loop. Further derivatives may be taken of it. */
Graph *expand_for_stages(Context *cx, const Graph *graph, Span at);

#endif
