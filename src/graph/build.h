/* The only way to make nodes. Builders check shapes, fold small constants, simplify, share equal
 * nodes, and place each node outside every loop that it does not vary in (but never outside a
 * branch or a checkpoint). So the node returned may be of any op, or an old one. */
#ifndef GRADC_GRAPH_BUILD_H
#define GRADC_GRAPH_BUILD_H

#include "graph/graph.h"

struct Builder {
    Context *cx;
    Graph *graph;
    Region *region;        /* the innermost open region */
    Span at;               /* for new nodes, and for errors */
    bool drops_zero_signs; /* may make -x of 0 - x, as only derivative code can afford */
    bool allows_any_size;  /* for the matrices that a sparse result is made from */
    int64_t fold_limit;    /* constant results with more elements than this stay unfolded */
};

Builder new_builder(Context *cx, Graph *graph);

/* Leaves. */
Node *build_input(Builder *b, Type type, const char *name);
Node *build_constant(Builder *b, Type type, const Scalar *elements); /* keeps `elements` */
Node *build_uniform(Builder *b, Type type, Scalar element);
Node *build_full(Builder *b, Type type, double value); /* converted to the type */
Node *build_index(Builder *b, int64_t value);          /* an i32 scalar */
Node *build_iota(Builder *b, DType dtype, int64_t count);

/* Elementwise. Shapes broadcast as in NumPy; element types must already agree. Arithmetic takes
 * i32, i64, f32 and f64; a narrower type must be converted first. */
Node *build_elementwise(Builder *b, Op op, Node *const *operands);
Node *build_unary(Builder *b, Op op, Node *x);
Node *build_binary(Builder *b, Op op, Node *x, Node *y);
Node *build_where(Builder *b, Node *condition, Node *if_true, Node *if_false);
Node *build_convert(Builder *b, Node *x, DType dtype);
/* `x op value`, with the number in x's type. */
Node *build_with_number(Builder *b, Op op, Node *x, double value);

/* An AxisMap for each axis of the viewed tensor, in a form that is easy to fill in. The caller
 * guarantees that every position is in range. An index may be i32 or i64, and of any shape that
 * broadcasts to the view's. */
typedef struct {
    int rank;
    int64_t dims[MAX_RANK];
    struct {
        int64_t offset;
        int64_t steps[MAX_RANK];
        Node *index;
    } axes[MAX_RANK];
} View;

View whole_view(Type type);
View view_of(const Node *take_or_put);
/* `outer` views what `inner` shows of a tensor of that rank. Their indices are left out. */
View composed_view(const View *inner, int rank, const View *outer);
/* The item at `index` along the first axis. */
View item_view(Type type, Node *index);

/* A reshape that only splits axes, or adds or drops those of size 1, is a view. */
bool find_splitting_view(Type from, Type to, View *view);

/* The axes longer than 1 along which the node is known to repeat one value. */
unsigned repeated_axes(const Node *node);

/* Whether the node is a TAKE that shows each element once, in another order. If so, `places` has
 * the view's axis for each one of the viewed tensor that is longer than 1, and -1 for the others.
 */
bool find_rearrangement(const Node *node, int *places);
/* The axes of the viewed tensor that lie at these. */
unsigned axes_under(const Node *take, const int *places, unsigned axes);

Node *build_take(Builder *b, Node *x, const View *view);
/* `op` is OP_PUT or OP_PUT_ADD. `values` broadcasts to the view's shape. */
Node *build_put(Builder *b, Op op, Node *base, Node *values, const View *view);

/* Common views. Axes count from 0, and slices are already in range. */
Node *build_broadcast(Builder *b, Node *x, int rank, const int64_t *dims);
Node *build_transpose(Builder *b, Node *x, const int *order); /* result axis j is x's order[j] */
Node *build_transposed(Builder *b, Node *matrices);           /* swaps the last two axes */
Node *build_slice(Builder *b, Node *x, int axis, int64_t start, int64_t count, int64_t step);
Node *build_item(Builder *b, Node *x, Node *index);
Node *build_with_item(Builder *b, Node *x, Node *index, Node *item); /* x[index] = item */
Node *build_element(Builder *b, Node *x, int64_t flat_index);
/* Undoes a reduction's shape: `x` repeated along the `axes` of `full`. */
Node *build_spread(Builder *b, Node *x, Type full, unsigned axes);

Node *build_reshape(Builder *b, Node *x, int rank, const int64_t *dims);
Node *build_concat(Builder *b, Node *const *parts, int count, int axis);
Node *build_reduce(Builder *b, Op op, Node *x, unsigned axes);

/* einsum: a label below 64 for each axis of x, y and the result. An operand may repeat a label,
 * and a size of 1 broadcasts. Each of the result's labels occurs in an operand. */
Node *build_contract(Builder *b, Node *x, const uint8_t *x_labels, Node *y, const uint8_t *y_labels,
                     int rank, const uint8_t *labels);
/* NumPy's matmul. */
Node *build_matmul(Builder *b, Node *x, Node *y);

/* Where each element of a tensor of that shape lies along the axis. */
Node *build_positions(Builder *b, Type type, int axis);
/* Of matrices in the last two axes: each element's row compared with its column. */
Node *build_row_to_column(Builder *b, Op comparison, Type matrices);
/* The symmetric matrices that have the lower triangles of these. */
Node *build_symmetric(Builder *b, Node *matrices);

Node *build_solve(Builder *b, Node *a, Node *rhs);
Node *build_solve_triangular(Builder *b, Node *a, Node *rhs, bool lower);
Node *build_cholesky(Builder *b, Node *a);
Node *build_slogdet(Builder *b, Node *a);
Node *build_det(Builder *b, Node *a);

void build_assert(Builder *b, Node *condition, Status status, const char *message);
/* `witness` is NULL, or a scalar to show if it fails. */
void build_assert_showing(Builder *b, Node *condition, Node *witness, Check check);
Node *build_checked_index(Builder *b, Node *index, int64_t limit);

/* Regions. Carries may be added at any time while their loop is open, and exits at any time after
 * their owner has ended; an exit goes to the end of the owner's region, open or not. */
Region *begin_loop(Builder *b, LoopSpec loop);
Node *build_carry(Builder *b, Region *body, Node *initial); /* unchanged until set_next */
void set_next(Builder *b, Node *carry, Node *next);
/* For a dynamic loop that does not run in reverse; `condition` is a carry or is from outside. */
void set_condition(Builder *b, Region *body, Node *condition);
Node *end_loop(Builder *b);
/* To add nodes that cannot be hoisted out of it. abandon_regions ends it again. */
void resume_loop(Builder *b, Region *body);
/* Converts a node of a loop that has ended, inside it, so that a STACK needs no second pass. */
Node *convert_in_loop(Builder *b, Node *loop, Node *item, DType dtype);
Node *build_trip_count(Builder *b, Node *loop); /* an i32 */
Node *build_final(Builder *b, Node *carry);
Node *build_stack(Builder *b, Node *loop, Node *item);

Region *begin_arm(Builder *b);
void end_arm(Builder *b);
void resume_arm(Builder *b, Region *arm); /* only before build_branch */
Node *build_branch(Builder *b, Node *condition, Region *if_true, Region *if_false);
Node *build_merge(Builder *b, Node *branch, Node *if_true, Node *if_false);

void begin_checkpoint(Builder *b);
Node *end_checkpoint(Builder *b);
Node *build_leave(Builder *b, Node *checkpoint, Node *value);

/* Gives up the open regions inside `region`, which becomes the current one. What was hoisted out
 * of them stays, checks included. */
void abandon_regions(Builder *b, Region *region);

Node *build_barrier(Builder *b, Node *x, Node *const *after, int after_count);

Node *build_bind(Builder *b, Node *x, const char *name);
Node *build_stop_gradient(Builder *b, Node *x);
Node *build_with_gradient(Builder *b, Node *value, Node *like);
Node *build_derivative(Builder *b, Derivative derivative, Node *const *operands);
Node *build_part(Builder *b, Node *derivative, int position);

/* The same op and attributes as `like`, on other operands of the same shapes. Not for leaves,
 * owners, counters or carries. */
Node *build_like(Builder *b, const Node *like, Node *const *operands);

#endif
