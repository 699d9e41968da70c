/* The ops of the tensor graph, and the one table of their properties. Building, folding, both
 * modes of differentiation, optimising, printing and emitting all read an op's row. */
#ifndef GRADC_GRAPH_OPS_H
#define GRADC_GRAPH_OPS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Builder Builder;
typedef struct Node Node;

typedef enum {
    /* Elementwise: all operands have the result's shape. */
    OP_CONVERT,
    OP_NEG,
    OP_ABS,
    OP_SIGN,
    OP_FLOOR,
    OP_CEIL,
    OP_ROUND, /* halves go to even */
    OP_SQRT,
    OP_EXP,
    OP_EXP2,
    OP_EXPM1,
    OP_LOG,
    OP_LOG2,
    OP_LOG10,
    OP_LOG1P,
    OP_CBRT,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_ASIN,
    OP_ACOS,
    OP_ATAN,
    OP_SINH,
    OP_COSH,
    OP_TANH,
    OP_ASINH,
    OP_ACOSH,
    OP_ATANH,
    OP_SIGMOID,
    OP_SOFTPLUS,
    OP_ERF,
    OP_ERFC,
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

    OP_INPUT,    /* `position` among the graph's inputs */
    OP_CONSTANT, /* `constant`; in the root region, but in no list */
    OP_IOTA,     /* 0, 1, 2, ... along its one axis */
    OP_RESHAPE,  /* (x) */
    OP_TAKE,     /* (x, indices...) through `map`: every view, slice and gather */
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

    OP_CALL,   /* (arguments...) of `callee`, which is pure; has no value */
    OP_RESULT, /* (call): its result at `position` */

    /* Checks run even if nothing uses them. */
    OP_ASSERT,        /* (condition, perhaps a witness): fails as `check` says unless all is true */
    OP_CHECKED_INDEX, /* (index): the index, after a range error unless all are in 0..limit-1 */

    /* An owner follows its regions in its own region's list. It has no value; its exits do. */
    OP_LOOP,       /* (count, condition), each only if it has one; owns regions[0] */
    OP_COUNTER,    /* i32 in a loop's body */
    OP_CARRY,      /* (initial, next) in a loop's body */
    OP_FINAL,      /* (loop, carry): the carry after the last trip */
    OP_STACK,      /* (loop, item): every trip's item, at its counter along a new first axis */
    OP_TRIP_COUNT, /* (loop, counter): how many trips a loop with a condition made */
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

typedef enum {
    TRAIT_ELEMENTWISE = 1 << 0,
    TRAIT_FOLDS = 1 << 1,   /* on constants, at compile time */
    TRAIT_BATCHES = 1 << 2, /* can take an extra first axis, for the trips of a loop */
    TRAIT_MAPS = 1 << 3,    /* reads or writes through a view */
    TRAIT_REDUCES = 1 << 4,
    TRAIT_MATRIX = 1 << 5,
    TRAIT_CHECK = 1 << 6, /* the only ops that are not pure */
    TRAIT_OWNER = 1 << 7,
    TRAIT_EXIT = 1 << 8,
    TRAIT_MARKER = 1 << 9, /* has the value of its first operand */
    TRAIT_COMPARES = 1 << 10,
    TRAIT_BITWISE = 1 << 11,
    TRAIT_MASKED = 1 << 12,
} Trait;

typedef enum {
    ACCEPTS_BOOL = 1,
    ACCEPTS_INTEGERS = 2,
    ACCEPTS_FLOATS = 4,
    ACCEPTS_NUMBERS = ACCEPTS_INTEGERS | ACCEPTS_FLOATS,
    ACCEPTS_ALL = ACCEPTS_BOOL | ACCEPTS_NUMBERS,
} Accepts;

/* The partial derivative of the float node `y` by one of its operands, in y's type. */
typedef Node *Slope(Builder *b, Node *y);

typedef struct {
    /* In the language and in runtime/c, which holds the C of each op that has no `c_operator`. */
    const char *name;
    unsigned traits;

    /* The rest is for elementwise ops. */
    const char *c_operator;
    int arity;
    Accepts accepts;
    bool commutes;
    int cost; /* roughly, in additions */
    double (*fold_real)(double x, double y);
    int64_t (*fold_whole)(int64_t x, int64_t y);
    /* NULL where it is zero. CONVERT and WHERE have none: they are linear. A slope of the form
     * where(c, 0, s) selects: where c holds, the derivative is 0 whatever it is multiplied by. */
    Slope *slopes[3];
} OpInfo;

extern const OpInfo op_table[OP_COUNT];

static inline const char *op_name(Op op) {
    return op_table[op].name;
}

static inline bool has_trait(Op op, unsigned any_of) {
    return op_table[op].traits & any_of;
}

static inline bool is_elementwise(Op op) {
    return has_trait(op, TRAIT_ELEMENTWISE);
}

static inline bool is_check(Op op) {
    return has_trait(op, TRAIT_CHECK);
}

static inline bool is_owner(Op op) {
    return has_trait(op, TRAIT_OWNER);
}

static inline bool is_exit(Op op) {
    return has_trait(op, TRAIT_EXIT);
}

static inline bool is_reduction(Op op) {
    return has_trait(op, TRAIT_REDUCES);
}

static inline bool has_map(Op op) {
    return has_trait(op, TRAIT_MAPS);
}

/* The elementwise op by which a reduction or a contraction combines its terms. */
Op combining_op(Op reduction);
double reduction_identity(Op reduction);

#endif
