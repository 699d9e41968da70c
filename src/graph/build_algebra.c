/* Reductions, contractions and the matrix ops. */
#include "graph/intern.h"
#include "graph/ops.h"

#include <inttypes.h>

enum { LABEL_COUNT = 64 };

/* The bit set `axes`, renumbered for a tensor that has lost the axes `gone`. */
static unsigned without(unsigned axes, unsigned gone) {
    unsigned kept = 0;
    for (int axis = 0, place = 0; axis < MAX_RANK; axis++)
        if (!has_axis(gone, axis)) kept |= (unsigned)has_axis(axes, axis) << place++;
    return kept;
}

Node *build_reduce(Builder *b, Op op, Node *x, unsigned axes) {
    axes &= (1U << x->type.rank) - 1;
    if (!axes) return x;
    int64_t dims[MAX_RANK];
    int rank = 0;
    unsigned trivial = repeated_axes(x);
    double copies = 1;
    for (int axis = 0; axis < x->type.rank; axis++) {
        int64_t size = x->type.dims[axis];
        if (!has_axis(axes, axis))
            dims[rank++] = size;
        else if (size == 1 || has_axis(trivial, axis)) {
            trivial |= 1U << axis;
            copies *= (double)size;
        }
    }
    Type type = checked_type(b, x->type.dtype, rank, dims);
    if (element_count(x->type) == 0) return build_full(b, type, reduction_identity(op));
    if (type.dtype < I32 && (op == OP_SUM || !trivial)) {
        Node *wide = build_reduce(b, op, build_convert(b, x, I32), axes);
        return build_convert(b, wide, type.dtype);
    }
    if (!trivial) {
        Node draft = {.op = op, .type = type, .operands = &x, .operand_count = 1, .axes = axes};
        return intern_node(b, &draft);
    }
    Node *once = build_reduce(b, op, drop_axes(b, x, trivial), without(axes, trivial));
    if (op == OP_SUM) once = build_with_number(b, OP_MUL, once, copies);
    return build_spread(b, once, type, without(trivial, axes));
}

typedef struct {
    Node *node;
    uint8_t labels[MAX_RANK];
    uint64_t present;
} ContractionFactor;

static bool has_label(uint64_t set, int label) {
    return set >> label & 1;
}

static void find_label_sizes(Builder *b, const Node *x, const uint8_t *labels, const Node *other,
                             int64_t *sizes) {
    for (int axis = 0; axis < x->type.rank; axis++) {
        int64_t size = x->type.dims[axis];
        int64_t *known = &sizes[labels[axis]];
        if (size != 1 && *known != 1 && *known != size)
            fail_at(b->cx, b->at,
                    "cannot multiply %s by %s: sizes %" PRId64 " and %" PRId64 " differ",
                    type_text(b->cx, other->type), type_text(b->cx, x->type), *known, size);
        if (size != 1) *known = size;
    }
}

/* Takes diagonals, and drops the axes along which `x` does not vary. */
static ContractionFactor essential_factor(Builder *b, Node *x, const uint8_t *labels) {
    ContractionFactor factor = {0};
    View view = {0};
    unsigned repeated = repeated_axes(x);
    int place[LABEL_COUNT];
    for (int axis = 0; axis < x->type.rank; axis++) {
        int label = labels[axis];
        if (x->type.dims[axis] == 1 || has_axis(repeated, axis)) continue;
        if (!has_label(factor.present, label)) {
            factor.present |= (uint64_t)1 << label;
            factor.labels[view.rank] = (uint8_t)label;
            view.dims[view.rank] = x->type.dims[axis];
            place[label] = view.rank++;
        }
        view.axes[axis].steps[place[label]] = 1;
    }
    factor.node = build_take(b, x, &view);
    return factor;
}

static void sum_all_but(Builder *b, ContractionFactor *factor, uint64_t needed) {
    unsigned axes = 0;
    for (int axis = 0, kept = 0; axis < factor->node->type.rank; axis++) {
        if (has_label(needed, factor->labels[axis]))
            factor->labels[kept++] = factor->labels[axis];
        else
            axes |= 1U << axis;
    }
    factor->node = build_reduce(b, OP_SUM, factor->node, axes);
    factor->present &= needed;
}

static Node *aligned_factor(Builder *b, const ContractionFactor *factor, const uint8_t *numbers,
                            Type type) {
    View view = {.rank = type.rank};
    for (int j = 0; j < type.rank; j++) view.dims[j] = type.dims[j];
    for (int axis = 0; axis < factor->node->type.rank; axis++)
        view.axes[axis].steps[numbers[axis]] = 1;
    return build_take(b, factor->node, &view);
}

/* `order` lists the result's labels; every other label is in both factors. */
static Node *multiply(Builder *b, const ContractionFactor *factors, Type type,
                      const uint8_t *order) {
    int numbers[LABEL_COUNT] = {0}; /* from 1 */
    int count = 0;
    for (int j = 0; j < type.rank; j++) numbers[order[j]] = ++count;
    Labels labels = {0};
    for (int k = 0; k < 2; k++) {
        for (int axis = 0; axis < factors[k].node->type.rank; axis++) {
            int *number = &numbers[factors[k].labels[axis]];
            if (!*number) *number = ++count;
            labels.of[k][axis] = (uint8_t)(*number - 1);
        }
    }
    if (count > MAX_RANK)
        fail_at(b->cx, b->at, "this product has %d axes, past the limit of %d", count, MAX_RANK);
    Node *operands[2] = {factors[0].node, factors[1].node};
    if (count == type.rank && (operands[0]->type.rank == count || operands[1]->type.rank == count))
        return build_binary(b, OP_MUL, aligned_factor(b, &factors[0], labels.of[0], type),
                            aligned_factor(b, &factors[1], labels.of[1], type));
    Node draft = {.op = OP_CONTRACT, .type = type, .operands = operands, .operand_count = 2};
    draft.labels = &labels;
    return intern_node(b, &draft);
}

Node *build_contract(Builder *b, Node *x, const uint8_t *x_labels, Node *y, const uint8_t *y_labels,
                     int rank, const uint8_t *labels) {
    REQUIRE(b->cx, x->type.dtype == y->type.dtype && x->type.dtype >= I32 && rank <= MAX_RANK);
    int64_t sizes[LABEL_COUNT];
    for (int label = 0; label < LABEL_COUNT; label++) sizes[label] = 1;
    find_label_sizes(b, x, x_labels, x, sizes);
    find_label_sizes(b, y, y_labels, x, sizes);
    int64_t dims[MAX_RANK];
    uint64_t wanted = 0;
    for (int j = 0; j < rank; j++) {
        dims[j] = sizes[labels[j]];
        wanted |= (uint64_t)1 << labels[j];
    }
    Type type = checked_type(b, x->type.dtype, rank, dims);
    if (is_uniformly(x, 0) || is_uniformly(y, 0)) return build_full(b, type, 0);

    ContractionFactor factors[2] = {essential_factor(b, x, x_labels),
                                    essential_factor(b, y, y_labels)};
    uint64_t varying = factors[0].present | factors[1].present;
    sum_all_but(b, &factors[0], wanted | factors[1].present);
    sum_all_but(b, &factors[1], wanted | factors[0].present);

    uint8_t order[MAX_RANK];
    int varying_rank = 0;
    unsigned spread = 0;
    for (int j = 0; j < rank; j++) {
        if (!has_label(varying, labels[j])) {
            spread |= 1U << j;
            continue;
        }
        order[varying_rank] = labels[j];
        dims[varying_rank++] = sizes[labels[j]];
    }
    double copies = 1;
    for (int label = 0; label < LABEL_COUNT; label++)
        if (!has_label(varying | wanted, label)) copies *= (double)sizes[label];
    Node *product = multiply(b, factors, tensor_type(b->cx, type.dtype, varying_rank, dims), order);
    return build_spread(b, build_with_number(b, OP_MUL, product, copies), type, spread);
}

static void check_matmul(Builder *b, Type left, Type right) {
    Context *cx = b->cx;
    if (left.rank == 0 || right.rank == 0)
        fail_at(cx, b->at, "cannot multiply %s by %s as matrices\nhelp: use '*' for a scalar",
                type_text(cx, left), type_text(cx, right));
    int64_t columns = left.dims[left.rank - 1];
    int64_t rows = right.dims[right.rank > 1 ? right.rank - 2 : 0];
    if (columns != rows)
        fail_at(cx, b->at,
                "cannot multiply %s by %s: inner sizes %" PRId64 " and %" PRId64 " differ",
                type_text(cx, left), type_text(cx, right), columns, rows);
}

Node *build_matmul(Builder *b, Node *x, Node *y) {
    check_matmul(b, x->type, y->type);
    /* A batch axis is labelled by its distance from the end. */
    enum { INNER = 0, ROW = 1, COLUMN = 2 };
    int x_rank = x->type.rank;
    int y_rank = y->type.rank;
    REQUIRE(b->cx, x_rank > 0 && y_rank > 0);
    uint8_t x_labels[MAX_RANK];
    uint8_t y_labels[MAX_RANK];
    for (int axis = 0; axis < x_rank; axis++) x_labels[axis] = (uint8_t)(x_rank - axis);
    for (int axis = 0; axis < y_rank; axis++) y_labels[axis] = (uint8_t)(y_rank - axis);
    uint8_t labels[MAX_RANK];
    int rank = 0;
    for (int label = x_rank > y_rank ? x_rank : y_rank; label > 2; label--)
        labels[rank++] = (uint8_t)label;
    x_labels[x_rank - 1] = INNER;
    y_labels[y_rank > 1 ? y_rank - 2 : 0] = INNER;
    if (x_rank > 1) labels[rank++] = x_labels[x_rank - 2] = ROW;
    if (y_rank > 1) labels[rank++] = y_labels[y_rank - 1] = COLUMN;
    return build_contract(b, x, x_labels, y, y_labels, rank, labels);
}

Node *build_positions(Builder *b, Type type, int axis) {
    return build_spread(b, build_iota(b, I32, type.dims[axis]), type, ~(1U << axis));
}

Node *build_row_to_column(Builder *b, Op comparison, Type matrices) {
    return build_binary(b, comparison, build_positions(b, matrices, matrices.rank - 2),
                        build_positions(b, matrices, matrices.rank - 1));
}

Node *build_symmetric(Builder *b, Node *matrices) {
    Node *above = build_row_to_column(b, OP_LESS, matrices->type);
    return build_where(b, above, build_transposed(b, matrices), matrices);
}

static Node *build_matrix_op(Builder *b, Op op, Node *a, Node *rhs, bool lower) {
    Context *cx = b->cx;
    if (a->type.rank != 2 || a->type.dims[0] != a->type.dims[1])
        fail_at(cx, b->at, "expected a square matrix, found %s", type_text(cx, a->type));
    if (rhs && (rhs->type.rank != 2 || rhs->type.dims[0] != a->type.dims[0]))
        fail_at(cx, b->at, "cannot solve %s for %s: the numbers of rows differ",
                type_text(cx, a->type), type_text(cx, rhs->type));
    REQUIRE(cx, is_float(a->type.dtype) && (!rhs || rhs->type.dtype == a->type.dtype));
    Type type = op == OP_DET ? scalar_type(a->type.dtype) : (rhs ? rhs : a)->type;
    if (op == OP_SLOGDET) {
        REQUIRE(cx, a->type.dims[0] > 0);
        type = tensor_type(cx, a->type.dtype, 1, (int64_t[]){2});
    }
    if (a->type.dims[0] == 0 || element_count(type) == 0) return build_full(b, type, 1);
    if (rhs && is_uniformly(rhs, 0)) return rhs;
    Node draft = {.op = op, .type = type, .operands = (Node *[]){a, rhs}, .lower = lower};
    draft.operand_count = rhs ? 2 : 1;
    draft.is_runtime = true;
    return intern_node(b, &draft);
}

Node *build_solve(Builder *b, Node *a, Node *rhs) {
    return build_matrix_op(b, OP_SOLVE, a, rhs, false);
}

Node *build_solve_triangular(Builder *b, Node *a, Node *rhs, bool lower) {
    return build_matrix_op(b, OP_SOLVE_TRIANGULAR, a, rhs, lower);
}

Node *build_cholesky(Builder *b, Node *a) {
    return build_matrix_op(b, OP_CHOLESKY, a, NULL, false);
}

Node *build_slogdet(Builder *b, Node *a) {
    return build_matrix_op(b, OP_SLOGDET, a, NULL, false);
}

Node *build_det(Builder *b, Node *a) {
    return build_matrix_op(b, OP_DET, a, NULL, false);
}
