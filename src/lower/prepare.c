#include "graph/copy.h"
#include "lower/passes.h"

/* The error of a sum grows with the longest run of additions into one accumulator. */
enum { LONGEST_PLAIN_SUM = 512, RUN_LENGTH = 64 };

static void assert_all(Builder *b, Node *condition, const Check *check) {
    build_assert(b, build_reduce(b, OP_MIN, condition, ~0U), check->status, check->message);
}

static Node *check_index(Builder *b, Node *index, const Check *check) {
    Node *from_zero = build_binary(b, OP_LESS_EQUAL, build_full(b, index->type, 0), index);
    Node *below_limit = build_with_number(b, OP_LESS, index, (double)check->limit);
    assert_all(b, build_binary(b, OP_AND, from_zero, below_limit), check);
    return index;
}

static int64_t term_count(const Node *x, unsigned axes) {
    int64_t count = 1;
    for (int axis = 0; axis < x->type.rank; axis++)
        if (has_axis(axes, axis)) count *= x->type.dims[axis];
    return count;
}

static Node *sum_in_runs(Builder *b, Node *x, unsigned axes);

/* Adds up RUN_LENGTH equal slices of the axis, which keeps the innermost loop contiguous. */
static Node *sum_long_axis(Builder *b, Node *x, unsigned axes, int axis) {
    int64_t length = x->type.dims[axis];
    int64_t slice = (length + RUN_LENGTH - 1) / RUN_LENGTH;
    int64_t slices = length / slice;
    View view = whole_view(x->type);
    view.dims[axis] = slice;
    view.dims[view.rank] = slices;
    view.axes[axis].steps[view.rank++] = slice;
    Node *partial = build_reduce(b, OP_SUM, build_take(b, x, &view), 1U << x->type.rank);
    Node *rest = build_slice(b, x, axis, slices * slice, length - slices * slice, 1);
    return build_binary(b, OP_ADD, sum_in_runs(b, partial, axes), sum_in_runs(b, rest, axes));
}

static Node *sum_in_runs(Builder *b, Node *x, unsigned axes) {
    if (term_count(x, axes) <= RUN_LENGTH || x->type.rank == MAX_RANK)
        return build_reduce(b, OP_SUM, x, axes);
    int axis = __builtin_ctz(axes);
    if (x->type.dims[axis] > RUN_LENGTH) return sum_long_axis(b, x, axes, axis);
    unsigned run = 0;
    while (term_count(x, run | (axes & -axes)) <= RUN_LENGTH) {
        run |= axes & -axes;
        axes &= axes - 1;
    }
    return sum_in_runs(b, build_reduce(b, OP_SUM, x, run), axes >> __builtin_popcount(run));
}

static Node *prepare_node(Copier *copier, Node *node) {
    Builder *b = copier->b;
    Node *x = node->operand_count ? copy_of(copier, node->operands[0]) : NULL;
    if (!x) return copy_node(copier, node);
    if (node->op == OP_CHECKED_INDEX) return check_index(b, x, node->check);
    if (node->op == OP_ASSERT) {
        assert_all(b, x, node->check);
        return NULL;
    }
    if (node->op == OP_SUM && x->type.dtype == F32 && term_count(x, node->axes) > LONGEST_PLAIN_SUM)
        return sum_in_runs(b, x, node->axes);
    return copy_node(copier, node);
}

Graph *prepare_graph(Context *cx, const Graph *graph) {
    return copy_graph(cx, graph, prepare_node, NULL);
}
