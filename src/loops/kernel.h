/* A kernel is one loop nest. At each point of its axes it computes expressions and stores them,
 * and it may combine a term over some of the axes. One with no axes is a scalar statement. */
#ifndef GRADC_LOOPS_KERNEL_H
#define GRADC_LOOPS_KERNEL_H

#include "loops/buffer.h"

typedef struct KernelExpr KernelExpr;
typedef VECTOR(KernelExpr *) KernelExprs;

typedef struct {
    KernelExpr *value;
    int64_t scale;
} ScaledIndex;

/* offset + sum(steps[j] * the position on the kernel's axis j) + the run-time parts. */
typedef struct {
    int64_t offset;
    int64_t steps[MAX_RANK];
    VECTOR(ScaledIndex) run_time;
} Index;

typedef struct {
    Buffer *buffer; /* NULL for a position that is used as a number */
    Index *indices; /* one for each axis of the buffer; just one for a position */

    /* From flatten_accesses. */
    Index flat;
    unsigned varies;  /* the kernel's axes along which it moves */
    unsigned gathers; /* those along which a run-time part moves it */

    /* From mark_invariant_loads. */
    int invariant_loops; /* how many of the nearest loops it is invariant in */
    double repeats;      /* their trips, multiplied */
} Access;

typedef enum {
    EXPR_CONSTANT,
    EXPR_LOAD,
    EXPR_POSITION,
    EXPR_OPERATION,
    EXPR_TOTAL,     /* the combined terms */
    EXPR_FORWARDED, /* stands for operands[0], until the kernel is next indexed */
} KernelExprKind;

struct KernelExpr {
    KernelExprKind kind;
    DType dtype;
    const char *name;
    Scalar constant;
    Access *access;
    Op op;
    KernelExpr *operands[3];

    /* From index_kernel. */
    int number;
    int uses;
    bool per_term;   /* needed inside the combining loops */
    unsigned varies; /* from flatten_accesses */
};

typedef struct {
    Access *access;
    KernelExpr *value;
    BufferUse use;
    bool adds;
    bool per_term;
    bool may_repeat; /* two points may write one element */
} Store;

/* The terms whose `diagonal` is outside these limits may be left out: they are 0, or nothing needs
 * their total. */
typedef struct {
    Access *diagonal; /* a position */
    int64_t lowest, highest;
    bool is_open_below, is_open_above; /* no term lies past that limit */
    double share;                      /* of the terms, that count */
} KernelBand;

enum { NO_AXIS = -1, TERMS_IN_A_WORD = 32, NONZERO_WORDS = 2, MOST_STEPS_OF_A_FACTOR = 2 };

enum { FEWEST_TRIPS_TO_UNROLL = 16 }; /* of a product's innermost loop */

typedef struct {
    int vector_axis; /* or NO_AXIS */
    int lanes;
    /* If the vector axis is summed: the axis along which the totals become one vector again. */
    int total_axis;
    int order[MAX_RANK];  /* outermost first; the combined axes come last */
    int copies[MAX_RANK]; /* the register tile: elements or vectors along each axis */
    unsigned unrolled;    /* axes that have no loop, so that a band is exact */
    bool speculates;      /* a tile masks its terms only if it comes to NaN without */
    bool skips_zeros;     /* it visits only the terms that `nonzeros` lists */
    /* Instead of a tile, a matrix product that gradc itself runs. */
    bool calls_host;
    int host_axes[3]; /* its rows, columns and terms; each may be NO_AXIS */
} Schedule;

typedef struct {
    int rank;
    int64_t dims[MAX_RANK];
    unsigned combined; /* axes */
    Op reduction;
    KernelExpr *term; /* NULL if nothing is combined */
    VECTOR(KernelBand) bands;
    /* NULL, or loads of a bit for each term of a product's row. Those whose bit is clear are 0. */
    KernelExpr *nonzeros[NONZERO_WORDS];
    VECTOR(Store) stores;

    /* From index_kernel. */
    KernelExprs exprs; /* operands first */
    VECTOR(Access *) accesses;

    int block_axis; /* 1 + the vector axis, if that is settled, as in a cache block of a product */
    bool packs_block; /* or reads it where it lies */
    /* A product may take two terms in one vector, so that one load gives both scalars. The copy
     * that packs its other factor zips each two rows. */
    bool pairs_terms, zips_rows;
    Schedule schedule;
    const Schedule *variants; /* NULL, or one for each of the target's; `schedule` is the first */
    bool uses_vector_variables;
} Kernel;

typedef VECTOR(Kernel *) Kernels;

/* Whether its C stands among the statements, and not in a function of its own. */
static inline bool is_written_in_place(const Kernel *kernel) {
    return kernel->rank == 0 || kernel->uses_vector_variables;
}

KernelExpr *kernel_expr(Context *cx, KernelExpr draft);
KernelExpr *new_load(Context *cx, Buffer *buffer, Index *indices);
Access *new_access(Context *cx, Buffer *buffer, Index *indices);
int index_count(const Access *access);
int operand_count(const KernelExpr *expr);

/* Adds `scale` times `part` to `sum`. */
void add_index(Context *cx, Index *sum, const Index *part, int64_t scale);

/* Gives the kernel an axis for each of the type's that is longer than 1, and returns the indices
 * that visit a tensor of that type along them. */
Index *add_axes(Context *cx, Kernel *kernel, Type type);

/* The indices, in a row-major buffer of that rank, of the element `at` of its reshaping to `type`.
 * The whole flat position stands as the last index. */
Index *reshaped_indices(Context *cx, Type type, const Index *at, int rank);

/* Lists the expressions and accesses that the stores need. Call it after changing any. */
void index_kernel(Context *cx, Kernel *kernel);

/* Shares nothing but the buffers. */
Kernel *clone_kernel(Context *cx, const Kernel *kernel);

/* Works out addresses, from the layouts that the buffers have now. */
void flatten_accesses(Context *cx, Kernel *kernel);

/* The one kernel axis that steps through a whole buffer axis, or NO_AXIS. */
int sole_axis(const Kernel *kernel, const Index *index, int64_t size);

/* False if either has a run-time part. */
bool same_index(const Index *a, const Index *b);

/* Whether both name the same element of buffers of one shape, at every point. */
bool same_elements(const Access *a, const Access *b);

/* Whether it writes a buffer whose memory is that of `home`. */
bool writes_home(const Kernel *kernel, const Buffer *home);

/* The product of the sizes of these axes. */
double point_count(const Kernel *kernel, unsigned axes);

/* Of the points at which it must compute its term. */
double term_count(const Kernel *kernel);

/* Among these, or NO_AXIS if none is longer than 1. */
int longest_axis(const Kernel *kernel, unsigned axes);

/* Whether it stores anything inside its combining loops. */
bool stores_its_terms(const Kernel *kernel);

/* The rows along which `nonzeros` differ, or NO_AXIS. */
int axis_of_nonzeros(const Kernel *kernel);

/* In additions, for one point: inside the combining loops, or outside them. */
int operation_cost(const Kernel *kernel, bool per_term);

/* In additions, for all its points. */
double kernel_work(const Kernel *kernel);

/* For a load of floats that is strided along the vector axis: another axis, over half a vector
 * long, along which it is contiguous. Otherwise NO_AXIS. */
int transposing_axis(const Kernel *kernel, const KernelExpr *expr);

/* Whether it chooses between two choices between two loads. */
bool selects_a_corner(const KernelExpr *expr);

/* Whether the kernel sums products of two factors, which a register tile can share. */
bool is_product(const Kernel *kernel);

/* Whether it does, and each factor is at most that many operations from its loads. */
bool is_product_within(const Kernel *kernel, int steps);

/* Whether it does, and both factors are plain loads. */
bool multiplies_loads(const Kernel *kernel);

/* Of such a product: a factor whose offset is another for each term; or NULL. */
const Access *gathered_factor(const Kernel *kernel);

/* Whether it is a product that reuses neither factor along the axis. */
bool is_batch_axis(const Kernel *kernel, int axis);

#endif
