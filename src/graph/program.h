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

/* In compressed columns, with the rows of each in order. */
typedef struct {
    int64_t row_count, column_count;
    const int32_t *column_starts; /* and then the number of entries */
    const int32_t *rows;
} SparsityPattern;

/* A tensor, a struct or an array of structs. Its leaves are its tensors, depth first, each after
 * the axes of the arrays that hold it. One struct has one Layout. */
struct Layout {
    const char *struct_name; /* NULL for a tensor */
    Type tensor;             /* of an array of structs, its shape */
    Ports fields;
    const char *comment;
    Span at;
    const Layout *element; /* of an array of structs: the struct, whose name and fields it shares */
    /* Of an argument or a result: the `i32` argument that is its first size, or NULL. `tensor` then
     * has the most rows that it may. */
    const char *length;
    bool is_sparse;                 /* as a result was declared */
    const SparsityPattern *pattern; /* once found; `tensor` is then the vector of the entries */
};

typedef struct Export {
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

    /* Then that graph's inputs end with each gradient's old value, which it adds to. */
    bool accumulates;

    /* After differentiation: the fewest snapshots from which a dynamic loop is reversed in `graph`,
     * and in `gradient`; or 0. */
    int64_t snapshots[2];

    const struct Export *dense; /* if it has sparse results: as it would be without the mark */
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
    const char *length; /* as its port's */
    int64_t offset;     /* in bytes, within its port */
    const int64_t
        *strides; /* in elements; NULL, for row-major, unless it is in an array of structs */
} Leaf;

typedef VECTOR(Leaf) Leaves;

static inline const Layout *element_layout(const Layout *layout) {
    return layout->element ? layout->element : layout;
}

/* That of a struct's field; for an array of structs, with the array's axes first. */
const Layout *field_layout(Context *cx, const Layout *layout, int position);

/* As the language writes it: "f32[3]", "Net", "Link[7]", "f64[n, 2]". */
const char *layout_text(Context *cx, const Layout *layout);

/* Its size in C, where each scalar is aligned to its own size. */
int64_t layout_bytes(const Layout *layout);

/* Of a struct's fields: their names, types and shapes. Users store it, so it must never change. */
uint32_t layout_hash(Context *cx, const Layout *layout);

Leaves port_leaves(Context *cx, const Port *port);
int leaf_count(const Layout *layout);
bool holds_struct_array(const Layout *layout); /* or is one */
bool has_float_leaf(const Layout *layout);
bool has_mark(const Export *export, Mark mark);

/* The most that the argument of that name may be, if it is a run-time length; otherwise 0. */
int64_t length_capacity(const Export *export, const char *name);

#endif
