/* A whole model: its exports as graphs, and the names and types that its users see. */
#ifndef GRADC_GRAPH_PROGRAM_H
#define GRADC_GRAPH_PROGRAM_H

#include "graph/graph.h"

typedef struct Layout Layout;
typedef struct Linkage Linkage;

typedef enum { MARK_NONE, MARK_PARAM, MARK_INOUT } Mark;

/* An argument, a result or a struct's field. */
typedef struct {
    const char *name;
    const Layout *layout;
    Mark mark;
    Span at;
} Port;

typedef VECTOR(Port) Ports;

/* A tensor, or a struct. Its leaves are its tensors, depth first. One struct has one Layout. */
struct Layout {
    const char *struct_name; /* NULL for a tensor */
    Type tensor;
    Ports fields;
    const char *comment;
    Span at;
};

typedef struct {
    const char *name;
    const char *comment; /* the comment lines above it, without their `#`, or NULL */
    Span at;
    Ports arguments, results;

    /* From the leaves of the arguments to those of the results, then of the `inout` arguments. */
    Graph *graph;

    /* Only with `param` arguments, after differentiation. Its inputs go on with a cotangent for
     * each leaf of each result that has_float_leaf. Its outputs go on with a gradient for each
     * leaf of each `param`, which is zero for an integer leaf. */
    Graph *gradient;
} Export;

typedef struct {
    const char *name;
    DType dtype;
    Scalar value;
    Span at;
} ScalarConst;

/* A constant from `load`. Copies of a graph keep the address of its elements. */
typedef struct {
    const Scalar *elements;
    const char *path;
} Load;

typedef struct {
    const char *path;
    const char *comment; /* the one that opens the file, or NULL */
    VECTOR(Export *) exports;
    VECTOR(const Layout *) structs; /* each after those that it holds */
    VECTOR(ScalarConst) consts;
    VECTOR(Load) loads;
    Strings files_read;
    const Linkage *linkage; /* where the JIT finds its C functions; may be NULL */
} Program;

typedef struct {
    const char *path; /* "net.first.w" */
    Type type;
} Leaf;

typedef VECTOR(Leaf) Leaves;

Leaves port_leaves(Context *cx, const Port *port);
int leaf_count(const Layout *layout);
bool has_float_leaf(const Layout *layout);
bool has_mark(const Export *export, Mark mark);

#endif
