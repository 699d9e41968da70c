/* Helpers for the tools that copy a graph to add inputs and outputs to it: the gradient checker,
 * the NaN tracer, the decompiler and the REPL. */
#ifndef GRADC_GRAPH_INSTRUMENT_H
#define GRADC_GRAPH_INSTRUMENT_H

#include "graph/copy.h"
#include "graph/program.h"

/* A copier into a new graph that has the first `input_count` of this one's inputs. The caller may
 * add more, then copies the root and chooses the outputs. */
Copier begin_copy(Context *cx, const Graph *graph, int input_count, Rewrite *rewrite, void *state);

/* Takes a value out of the copy of `region`, which has ended and is no loop: zeros if that is an
 * arm that did not run. */
Node *carry_out(Copier *copier, const Region *region, Node *value);

/* A value that an instrument keeps up to date in order of execution, through every region. */
typedef struct {
    Node *value;
    /* NULL, or gives a bool that ends dynamic loops when it turns false. */
    Node *(*goes_on)(Builder *b, Node *value);
} Reading;

/* In place of copy_node for a loop, a branch or a checkpoint. */
Node *copy_owner_with(Copier *copier, const Node *owner, Reading *reading);

/* Indexed by id: whether some derivative is taken by that binding. */
bool *find_varied(Context *cx, const Graph *graph);

/* An export with a tensor argument for each input, and a result for each output. */
Export *export_of_graph(Context *cx, const Export *like, Graph *graph);

/* Of all the arguments with that mark, in order. */
Leaves marked_leaves(Context *cx, const Export *export, Mark mark);
Leaves leaves_of_ports(Context *cx, Ports ports);
/* For the outputs of `export->graph`. An `inout` leaf is called "new NAME". */
Leaves output_leaves(Context *cx, const Export *export);

#endif
