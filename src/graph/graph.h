/* The tensor graph: typed nodes in nested regions.
 *
 * Every dependence is an operand, those that cross a region's edge too, so liveness and "depends
 * on" are plain walks over operands. A region lists its nodes with operands before users; the
 * one back edge is a carry's next value. A node may use any node of an enclosing region, but
 * only an exit (FINAL, STACK, MERGE, LEAVE) may use one inside a region that has ended. */
#ifndef GRADC_GRAPH_GRAPH_H
#define GRADC_GRAPH_GRAPH_H

#include "base/diagnostic.h"
#include "base/map.h"
#include "base/type.h"
#include "base/vector.h"

typedef enum {
    /* Elementwise: all operands have the result's shape. graph/ops.h has the table. */
    OP_CONVERT,
    OP_NEG,
    OP_ABS,
    OP_SIGN,
    OP_FLOOR,
    OP_CEIL,
    OP_ROUND, /* halves go to even */
    OP_SQRT,
    OP_EXP,
    OP_EXPM1,
    OP_LOG,
    OP_LOG1P,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_ASIN,
    OP_ACOS,
    OP_ATAN,
    OP_SINH,
    OP_COSH,
    OP_TANH,
    OP_SIGMOID,
    OP_SOFTPLUS,
    OP_ERF,
    OP_LGAMMA,
    OP_NOT,
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_MUL_OR_ZERO, /* 0 if either factor is, even against NaN or infinity */
    /* Products of the chain rule, which a masked zero must keep at 0: see graph/masks.h. */
    OP_MUL_MASKED,      /* (derivative, slope) */
    OP_MUL_BOTH_MASKED, /* (derivative, derivative) */
    OP_DIV,
    OP_FLOOR_DIV, /* on integers, a zero divisor gives 0: the range error is a separate ASSERT */
    OP_MOD,
    OP_POW,
    OP_ATAN2,
    OP_HYPOT,
    OP_POLYGAMMA, /* (order, x), both floats; order 0 is digamma */
    OP_MAXIMUM,   /* NaN wins */
    OP_MINIMUM,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_AND,
    OP_OR,
    OP_XOR,         /* this and the next two read i32 as 32 unsigned bits */
    OP_SHIFT_RIGHT, /* by 0 to 31 */
    OP_MUL_HIGH,
    OP_WHERE,
    OP_WITH_STABLE_FORM, /* (x, a function of x, a better formula for it): x, until differentiation
                          */
    ELEMENTWISE_COUNT,

    OP_INPUT = ELEMENTWISE_COUNT, /* `position` among the graph's inputs */
    OP_CONSTANT,                  /* `constant`; in the root region, but in no list */
    OP_IOTA,                      /* 0, 1, 2, ... along its one axis */
    OP_RESHAPE,                   /* (x) */
    OP_TAKE,                      /* (x, indices...) through `map`: every view, slice and gather */
    OP_PUT,      /* (base, values, indices...): base with values written through `map`, in order */
    OP_PUT_ADD,  /* likewise, but adding: the transpose of TAKE */
    OP_CONCAT,   /* (parts...) along `axis` */
    OP_SUM,      /* (x) without the axes in the bit set `axes` */
    OP_MAX,      /* likewise; NaN wins */
    OP_MIN,      /* likewise */
    OP_CONTRACT, /* (a, b) by `labels` */

    /* On matrices. They have closed-form derivatives, and become loops after differentiation. */
    OP_SOLVE,            /* (a [n, n], b [n, m]) */
    OP_SOLVE_TRIANGULAR, /* (a, b), reading only the triangle that `lower` names */
    OP_CHOLESKY,         /* (a) */
    OP_SLOGDET,          /* (a): the determinant's sign, then the log of its magnitude */
    OP_DET,              /* (a) */

    /* Checks run even if nothing uses them. */
    OP_ASSERT,        /* (condition): fails as `check` says unless every element is true */
    OP_CHECKED_INDEX, /* (index): the index, after a range error unless all are in 0..limit-1 */

    /* An owner follows its regions in its own region's list. It has no value; its exits do. */
    OP_LOOP,       /* owns regions[0] */
    OP_COUNTER,    /* i32 in a loop's body */
    OP_CARRY,      /* (initial, next) in a loop's body */
    OP_FINAL,      /* (loop, carry): the carry after the last trip */
    OP_STACK,      /* (loop, item): every trip's item, at its counter along a new first axis */
    OP_BRANCH,     /* (condition), owns regions[0] for true and regions[1] for false */
    OP_MERGE,      /* (branch, if_true, if_false) */
    OP_CHECKPOINT, /* owns regions[0], which reverse mode runs again instead of storing */
    OP_LEAVE,      /* (checkpoint, value) */
    OP_BARRIER,    /* (x, after...): x, never shared, and not available before the others */

    /* These and checkpoints are gone after differentiation. */
    OP_BIND,          /* (x): a variable's identity, never shared, folded or hoisted */
    OP_STOP_GRADIENT, /* (x) */
    OP_WITH_GRADIENT, /* (value, like) */
    OP_DERIVATIVE,    /* (ys..., xs..., seeds...) as `derivative` says; has no value */
    OP_PART,          /* (derivative): its result at `position` */
    OP_COUNT
} Op;

typedef struct Node Node;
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
    int64_t limit; /* of a checked index */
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
        Derivative derivative;
        Region *regions[2];
    };
};

typedef enum { REGION_ROOT, REGION_LOOP, REGION_ARM, REGION_CHECKPOINT } RegionKind;

struct Region {
    RegionKind kind;
    Region *parent;
    Node *owner; /* NULL until the region has ended */
    int depth;
    bool is_open;
    Nodes nodes;

    /* Of a loop. The counter and the carries are not in `nodes`. */
    int64_t trips; /* at least 1 */
    bool reversed; /* the counter runs from trips - 1 down to 0 */
    bool is_basis; /* runs over a Jacobian's unit vectors, so unrolling exposes its sparsity */
    Node *counter;
    Nodes carries;
};

typedef struct {
    Region *root;
    Nodes inputs; /* not in the root's list */
    Nodes outputs;
    int node_count;
    Node **buckets; /* for value numbering */
    int bucket_count;
} Graph;

static inline bool is_elementwise(Op op) {
    return op < ELEMENTWISE_COUNT;
}

static inline bool is_check(Op op) {
    return op == OP_ASSERT || op == OP_CHECKED_INDEX;
}

static inline bool is_owner(Op op) {
    return op == OP_LOOP || op == OP_BRANCH || op == OP_CHECKPOINT;
}

static inline bool is_exit(Op op) {
    return op == OP_FINAL || op == OP_STACK || op == OP_MERGE || op == OP_LEAVE;
}

static inline bool is_reduction(Op op) {
    return op == OP_SUM || op == OP_MAX || op == OP_MIN || op == OP_CONTRACT;
}

static inline bool has_map(Op op) {
    return op == OP_TAKE || op == OP_PUT || op == OP_PUT_ADD;
}

/* The type of what a TAKE reads or a PUT writes. */
static inline Type view_type(const Node *node) {
    return node->op == OP_TAKE ? node->type : node->operands[1]->type;
}

static inline bool has_axis(unsigned axes, int axis) {
    return axes >> axis & 1;
}

static inline int region_count(const Node *node) {
    return node->op == OP_BRANCH ? 2 : is_owner(node->op);
}

Graph *new_graph(Context *cx);

/* Whether `inner` is `outer` or lies within it. */
bool region_contains(const Region *outer, const Region *inner);

/* Whether the region, or one within it, has a node whose op is from `first` to `last`. */
bool holds_op(const Region *region, Op first, Op last);

/* Whether `node` is a constant whose every element is `value`. */
bool is_uniformly(const Node *node, double value);

/* Element `index`, in row-major order, of a constant. */
Scalar constant_element(const Node *constant, int64_t index);

/* Indexed by id: whether an output or a check needs the node. */
bool *find_live_nodes(Context *cx, const Graph *graph);

/* Indexed by id: how many operands of live nodes, and how many outputs, are the node. A check,
 * and whatever holds one, has a use more. */
int *tally_uses(Context *cx, const Graph *graph);

/* The live exits of every owner, which exits_of reads. */
Map find_exits(Context *cx, const Graph *graph);
Nodes exits_of(const Map *exits, const Node *owner);

/* A listing for people who work on gradc. */
const char *graph_text(Context *cx, const Graph *graph);

/* Fails with an internal error if the graph breaks a rule of order, scope or type. */
void verify_graph(Context *cx, const Graph *graph);

#endif
