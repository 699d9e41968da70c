/* The matrix ops as loops over rows. Shapes are static, so each trip works on whole rows and masks
 * what is outside its triangle. A singular matrix gives infinities or NaN, never a bad index. */
#include "graph/copy.h"
#include "opt/opt.h"

/* Row i of the product L U is row rows[i] of the matrix. L's diagonal of ones is not stored. */
typedef struct {
    Node *lu, *rows, *det;
} Factors;

typedef enum { LOWER = 1, UPPER = 0, UNIT_DIAGONAL = 2 } Triangle;

static Node *transposed(Builder *b, Node *matrix) {
    return build_transpose(b, matrix, (int[]){1, 0});
}

static Node *or_zero(Builder *b, Node *condition, Node *x) {
    return build_where(b, condition, x, build_full(b, x->type, 0));
}

static Node *as_columns(Builder *b, Node *vector, Type matrix) {
    return build_spread(b, vector, matrix, 1U << 1);
}

static Node *column_of(Builder *b, Node *matrix, Node *index) {
    return build_item(b, transposed(b, matrix), index);
}

static Node *with_item(Builder *b, Node *x, Node *index, Node *item) {
    View view = item_view(x->type, index);
    return build_put(b, OP_PUT, x, item, &view);
}

static Node *swap_items(Builder *b, Node *x, Node *i, Node *j) {
    Node *first = build_item(b, x, i);
    Node *second = build_item(b, x, j);
    return with_item(b, with_item(b, x, i, second), j, first);
}

/* The first of the rows from k on whose element is largest. A NaN counts as largest. */
static Node *find_pivot(Builder *b, Node *column, Node *k) {
    int64_t n = column->type.dims[0];
    Node *rows = build_iota(b, I32, n);
    Node *is_left = build_binary(b, OP_LESS_EQUAL, k, rows);
    Node *size =
        build_where(b, is_left, build_unary(b, OP_ABS, column), build_full(b, column->type, -1));
    Node *is_smaller = build_binary(b, OP_LESS, size, build_reduce(b, OP_MAX, size, 1));
    Node *is_best = build_binary(b, OP_AND, is_left, build_unary(b, OP_NOT, is_smaller));
    return build_reduce(b, OP_MIN, build_where(b, is_best, rows, build_index(b, n - 1)), 1);
}

/* Clears column k below the diagonal, and leaves the multipliers there. A pivot of zero has only
 * zeros below it, which are kept, so that the determinant comes out as 0. */
static Node *eliminate(Builder *b, Node *a, Node *k, Node *pivot) {
    Node *positions = build_iota(b, I32, a->type.dims[0]);
    Node *is_later = build_binary(b, OP_LESS, k, positions);
    Node *divisor = build_where(b, build_with_number(b, OP_EQUAL, pivot, 0),
                                build_full(b, pivot->type, 1), pivot);
    Node *multipliers =
        as_columns(b, build_binary(b, OP_DIV, column_of(b, a, k), divisor), a->type);
    Node *reduced =
        build_binary(b, OP_SUB, a, build_binary(b, OP_MUL, multipliers, build_item(b, a, k)));
    Node *finished = build_where(b, build_binary(b, OP_EQUAL, positions, k), multipliers, a);
    return build_where(b, as_columns(b, is_later, a->type),
                       build_where(b, is_later, reduced, finished), a);
}

static Factors factorise(Builder *b, Node *a) {
    Node *unmoved = build_iota(b, I32, a->type.dims[0]);
    Region *body = begin_loop(b, a->type.dims[0], false);
    Node *k = body->counter;
    Node *lu = build_carry(b, body, a);
    Node *rows = build_carry(b, body, unmoved);
    Node *det = build_carry(b, body, build_full(b, scalar_type(a->type.dtype), 1));
    Node *best = find_pivot(b, column_of(b, lu, k), k);
    Node *swapped = swap_items(b, lu, k, best);
    Node *pivot = build_item(b, build_item(b, swapped, k), k);
    Node *factor =
        build_where(b, build_binary(b, OP_EQUAL, best, k), pivot, build_unary(b, OP_NEG, pivot));
    set_next(b, det, build_binary(b, OP_MUL, det, factor));
    set_next(b, rows, swap_items(b, rows, k, best));
    set_next(b, lu, eliminate(b, swapped, k, pivot));
    end_loop(b);
    return (Factors){build_final(b, lu), build_final(b, rows), build_final(b, det)};
}

/* Rows of the solution that are still to be found hold zeros. */
static Node *substitute(Builder *b, Node *a, Node *rhs, unsigned triangle) {
    bool is_lower = triangle & LOWER;
    Node *positions = build_iota(b, I32, a->type.dims[0]);
    Region *body = begin_loop(b, a->type.dims[0], !is_lower);
    Node *k = body->counter;
    Node *x = build_carry(b, body, build_full(b, rhs->type, 0));
    Node *row = build_item(b, a, k);
    Node *is_found = build_binary(b, OP_LESS, is_lower ? positions : k, is_lower ? k : positions);
    Node *known = build_matmul(b, or_zero(b, is_found, row), x);
    Node *found = build_binary(b, OP_SUB, build_item(b, rhs, k), known);
    if (!(triangle & UNIT_DIAGONAL)) found = build_binary(b, OP_DIV, found, build_item(b, row, k));
    set_next(b, x, with_item(b, x, k, found));
    end_loop(b);
    return build_final(b, x);
}

/* Column by column, reading only the lower triangle. */
static Node *cholesky(Builder *b, Node *a) {
    Node *positions = build_iota(b, I32, a->type.dims[0]);
    Region *body = begin_loop(b, a->type.dims[0], false);
    Node *k = body->counter;
    Node *upper = build_carry(b, body, build_full(b, a->type, 0));
    Node *known = build_matmul(b, column_of(b, upper, k), upper);
    Node *rest = build_binary(b, OP_SUB, column_of(b, a, k), known);
    Node *diagonal = build_unary(b, OP_SQRT, build_item(b, rest, k));
    Node *below =
        or_zero(b, build_binary(b, OP_LESS, k, positions), build_binary(b, OP_DIV, rest, diagonal));
    Node *column = build_where(b, build_binary(b, OP_EQUAL, positions, k), diagonal, below);
    set_next(b, upper, with_item(b, upper, k, column));
    end_loop(b);
    return transposed(b, build_final(b, upper));
}

static const Factors *visible_factors(const Copier *copier, const Node *a) {
    const Factors *factors = map_get(copier->state, a);
    return factors && region_contains(factors->lu->region, copier->b->region) ? factors : NULL;
}

/* The factors of `a` or of its transpose, made outside the loops in which it does not vary. */
static const Factors *factors_of(Copier *copier, Node *a, bool *are_transposed) {
    const Factors *known = visible_factors(copier, a);
    if (known) return known;
    known = visible_factors(copier, transposed(copier->b, a));
    *are_transposed = known != NULL;
    if (known) return known;
    Builder b = *copier->b;
    while (b.region->kind == REGION_LOOP && b.region != a->region) b.region = b.region->parent;
    Factors *made = NEW(b.cx, Factors);
    *made = factorise(&b, a);
    map_put(b.cx, copier->state, a, made);
    return made;
}

static Node *solve(Copier *copier, Node *a, Node *rhs) {
    Builder *b = copier->b;
    bool are_transposed = false;
    const Factors *factors = factors_of(copier, a, &are_transposed);
    View pivoted = whole_view(rhs->type);
    pivoted.axes[0].steps[0] = 0;
    pivoted.axes[0].index = as_columns(b, factors->rows, rhs->type);
    if (!are_transposed) {
        Node *y = substitute(b, factors->lu, build_take(b, rhs, &pivoted), LOWER | UNIT_DIAGONAL);
        return substitute(b, factors->lu, y, UPPER);
    }
    Node *ul = transposed(b, factors->lu);
    Node *x = substitute(b, ul, substitute(b, ul, rhs, LOWER), UPPER | UNIT_DIAGONAL);
    return build_put(b, OP_PUT, build_full(b, rhs->type, 0), x, &pivoted);
}

static Node *expand(Copier *copier, Node *node) {
    if (node->op < OP_SOLVE || node->op > OP_DET) return copy_node(copier, node);
    Node *a = copy_of(copier, node->operands[0]);
    if (node->op == OP_DET) return factors_of(copier, a, &(bool){false})->det;
    if (node->op == OP_CHOLESKY) return cholesky(copier->b, a);
    Node *rhs = copy_of(copier, node->operands[1]);
    if (node->op == OP_SOLVE) return solve(copier, a, rhs);
    return substitute(copier->b, a, rhs, node->lower ? LOWER : UPPER);
}

Graph *expand_linear_algebra(Context *cx, Graph *graph) {
    if (!holds_op(graph->root, OP_SOLVE, OP_DET)) return graph;
    Map factors = {0};
    return copy_graph(cx, graph, expand, &factors);
}
