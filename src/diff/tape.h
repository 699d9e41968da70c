/* Gives derivative code the primal values that it needs.
 *
 * The derivative of a loop or an arm is a new region, called its mirror. A mirror cannot read the
 * nodes of the original, which has ended. So each value is either stored on the tape, by adding an
 * exit to the original, or computed again, whichever is cheaper. */
#ifndef GRADC_DIFF_TAPE_H
#define GRADC_DIFF_TAPE_H

#include "diff/activity.h"
#include "graph/copy.h"

typedef struct TapeFrame TapeFrame;

struct TapeFrame {
    DiffState *d;
    TapeFrame *parent;
    const Region *source; /* NULL in the outermost frame, whose nodes are all within reach */
    Region *mirror;
    double trips;   /* how many values a node of `source` has on the tape */
    Copier *replay; /* if the whole of `source` has run again */
    Map values;     /* of nodes of this frame and outer ones, as `mirror` can read them */
    Map stored;     /* the exit by which a node of `source` leaves it */
    Map functions;  /* the costly unary Nodes of `source`, by their operand */
    bool has_functions;

    /* From a node that has no derivative to the largest matrix of the layers that make it. */
    Map frozen_weights;
    Map is_trained; /* the others that have none, but follow from one that has */

    /* Only if it goes back in segments. Each computes again those of the `forgettable` nodes that
     * are not in `values`, but not before `after`. */
    Nodes forgettable;
    Map cuts_crossed; /* a CutSet for each of them */
    Map is_fresh;     /* the values that the segment in hand has computed */
    Node *after;
};

TapeFrame *outermost_frame(DiffState *d);

/* The builder's current region mirrors `source`, trip for trip in either order if it is a loop. */
TapeFrame *taped_frame(TapeFrame *parent, const Region *source);

/* Lets the frame of a loop that is reversed store what its frozen layers give. */
void find_frozen_layers(TapeFrame *frame, const Activity *activity);

/* Fetches all that `source` takes from outside, to run it again but not before the nodes `after`.
 * For a loop, this comes before the new one begins. */
TapeFrame *begin_replay(TapeFrame *parent, const Region *source, Nodes after);

/* Runs it in the current region: a checkpoint; or a loop, in the body of a new one that goes the
 * same way. */
TapeFrame *run_replay(TapeFrame *frame);

/* A loop that makes the same trips, in the same order. It never tests a condition again, since a
 * value that is computed twice may round otherwise. */
LoopSpec mirror_of(TapeFrame *outer, const Node *loop);

/* A rewrite for code that has run once already, and passed its checks. */
Node *copy_without_checks(Copier *copier, Node *node);

bool is_cheap_to_recompute(const Node *node);

/* The value of `node` for use in the current region. */
Node *primal(TapeFrame *frame, Node *node);

/* Likewise for `op` applied to `x`, which the model may have computed already. */
Node *primal_function(TapeFrame *frame, Op op, Node *x);

/* The view of a TAKE or a PUT, on the values of its indices. */
View primal_view(TapeFrame *frame, const Node *node);

#endif
