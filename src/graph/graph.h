/* The tensor graph: typed nodes in nested regions.
 *
 * Every dependence is an operand, those that cross a region's edge too, so liveness and "depends
 * on" are plain walks over operands. A region lists its nodes with operands before users; the
 * one back edge is a carry's next value. A node may use any node of an enclosing region, but
 * only an exit (such as FINAL, STACK or MERGE) may use one inside a region that has ended. */
#ifndef GRADC_GRAPH_GRAPH_H
#define GRADC_GRAPH_GRAPH_H

#include "base/diagnostic.h"
#include "base/map.h"
#include "base/type.h"
#include "base/vector.h"
#include "graph/ops.h"

typedef struct Callee Callee;
typedef struct Region Region;
typedef VECTOR(Node *) Nodes;

typedef struct {
    const Scalar *elements; /* row-major; just one if `is_uniform` */
    bool is_uniform;
} Constant;

/* Element i of a view lies, on this axis of the viewed tensor, at
 * offset + sum(steps[j] * i[j]) + the element i of the index operand. */
typedef struct {
    int64_t offset;
    const int64_t *steps;
    int index_operand; /* 0 for none; an i32 scalar, or an i32 tensor of the view's shape */
} AxisMap;

/* The label of each operand axis. Label j below the result's rank is its axis j; the others are
 * summed, and occur in both operands. No operand repeats a label. */
typedef struct {
    uint8_t of[2][MAX_RANK];
} Labels;

typedef enum { STATUS_OK, STATUS_RANGE_ERROR, STATUS_ASSERT_FAILED } Status;

typedef struct {
    Status status;
    const char *message;
    int64_t limit;       /* of a checked index */
    const char *witness; /* how an assert's second operand was written, or NULL if it has none */
} Check;

typedef enum {
    DERIVATIVE_JVP,      /* a seed for each x; a part for each y */
    DERIVATIVE_VJP,      /* a seed for each y; a part for each x */
    DERIVATIVE_JACOBIAN, /* no seeds; part (i * x_count + j) is that of y[i] by x[j], typed as x[j]
                          */
} DerivativeKind;

/* All operands are floats. Each x is a binding: a BIND or an INPUT, or else a CARRY, FINAL or
 * MERGE whose values are bindings, and which stands for whichever of them it holds. */
typedef struct {
    DerivativeKind kind;
    int y_count, x_count;
} Derivative;

struct Node {
    Op op;
    int id; /* dense in its graph, in order of creation */
    Type type;
    Node **operands;
    int operand_count;
    bool is_runtime; /* depends on an input; always set on counters, carries and exits */
    Region *region;
    Span at;
    const char *name; /* the model's name for this value, or NULL */
    Node *same_hash;
    union {
        int position;
        int axis;
        unsigned axes;
        bool lower;
        Constant constant;
        const AxisMap *map; /* one for each axis of operand 0 */
        const Labels *labels;
        const Check *check;
        const Callee *callee;
        Derivative derivative;
        Region *regions[2];
    };
};

typedef enum { REGION_ROOT, REGION_LOOP, REGION_ARM, REGION_CHECKPOINT } RegionKind;

enum { UNBOUNDED_TRIPS = INT32_MAX };

/* All that says how a loop runs. A copy or a derivative of the loop takes it whole. */
typedef struct {
    int64_t trips;   /* at least 1 */
    bool reversed;   /* the counter runs down to 0 */
    bool is_basis;   /* runs over a Jacobian's unit vectors, so unrolling exposes its sparsity */
    bool is_replay;  /* runs an earlier loop again, beside its tangents */
    bool is_adjoint; /* carries only derivatives, so its arithmetic may be regrouped */

    /* Then `trips` is only a bound: the count or the region's condition decides, and may allow no
     * trip at all. The rows of a STACK past the last trip are unspecified. */
    bool is_dynamic;
    Node *count; /* an i32 from 0 to `trips`, made before the loop; or NULL */

    /* It runs again what has run before, and a sum that rounded otherwise could change a later
     * decision. */
    bool keeps_order;

    /* It reverses a loop over the items of a batch, and only adds up a term for each. So it may run
     * in either order, and within that loop. */
    bool sums_gradients;

    /* If not 0, each trip is a strip of this many rows, and the last overlaps the one before as far
     * as it must. A STACK's item then holds the rows of a strip. Only batching makes such loops. */
    int64_t rows;
} LoopSpec;

struct Region {
    RegionKind kind;
    Region *parent;
    Node *owner; /* NULL until the region has ended */
    int depth;
    bool is_open;
    Nodes nodes;

    /* Of a loop. The counter and the carries are not in `nodes`. */
    LoopSpec loop;
    Node *counter;
    Node *condition; /* NULL, or a bool carry that must be true for a trip to start */
    Nodes carries;
};

typedef struct {
    Region *root;
    Nodes inputs; /* not in the root's list */
    Nodes outputs;
    int node_count;
    Node **buckets; /* for value numbering */
    int bucket_count;
    /* Holds its nodes and regions. Their types, names, checks and tables of elements are not there,
     * so copies may share those. */
    Context *memory;
} Graph;

/* The type of what a TAKE reads or a PUT writes. */
static inline Type view_type(const Node *node) {
    return node->op == OP_TAKE ? node->type : node->operands[1]->type;
}

static inline double bytes_of(const Node *node) {
    return (double)element_count(node->type) * dtypes[node->type.dtype].bytes;
}

static inline bool has_axis(unsigned axes, int axis) {
    return axes >> axis & 1;
}

/* The product of the sizes of these axes. */
static inline double size_along(int rank, const int64_t *dims, unsigned axes) {
    double size = 1;
    for (int axis = 0; axis < rank; axis++)
        if (has_axis(axes, axis)) size *= (double)dims[axis];
    return size;
}

static inline int region_count(const Node *node) {
    return node->op == OP_BRANCH ? 2 : is_owner(node->op);
}

Graph *new_graph(Context *cx);

/* Frees its nodes and regions, to which nothing may point any more. */
void discard_graph(Graph *graph);

/* Returns `result`, which a pass made from `graph`; and discards `graph`, unless they are one. */
Graph *supersede(Graph *graph, Graph *result);

/* That puts operands before their users. */
void sort_oldest_first(Nodes nodes);

/* Whether `inner` is `outer` or lies within it. */
bool region_contains(const Region *outer, const Region *inner);

/* Whether the region, or one within it, has a node of that op, with any of those traits, or that
 * passes that test. */
bool holds_op(const Region *region, Op op);
bool holds_trait(const Region *region, unsigned traits);
bool holds_node(const Region *region, bool (*passes)(const Node *node));

/* Whether `node` is a constant whose every element is `value`. */
bool is_uniformly(const Node *node, double value);

/* Element `index`, in row-major order, of a constant. */
Scalar constant_element(const Node *constant, int64_t index);

/* Indexed by id: whether an output or a check needs the node. */
bool *find_live_nodes(Context *cx, const Graph *graph);

/* Indexed by id: how many operands of live nodes, and how many outputs, are the node. A check,
 * and whatever holds one, has a use more. */
int *tally_uses(Context *cx, const Graph *graph);

/* The live exits of every owner and call, which exits_of reads. */
Map find_exits(Context *cx, const Graph *graph);
Nodes exits_of(const Map *exits, const Node *owner);

/* A listing for people who work on gradc. */
const char *graph_text(Context *cx, const Graph *graph);

/* Fails with an internal error if the graph breaks a rule of order, scope or type. */
void verify_graph(Context *cx, const Graph *graph);

#endif
