/* LU with partial pivoting, Cholesky and triangular solves, as loops over rows. Shapes are static,
 * so each trip works on whole rows and masks what is outside its triangle. */
#include "opt/matrices.h"

static Node *or_zero(Builder *b, Node *condition, Node *x) {
    return build_where(b, condition, x, build_full(b, x->type, 0));
}

static Node *as_columns(Builder *b, Node *vector, Type matrix) {
    return build_spread(b, vector, matrix, 1U << 1);
}

View rows_view(Builder *b, Type type, Node *rows) {
    View view = whole_view(type);
    view.axes[0].steps[0] = 0;
    view.axes[0].index = build_spread(b, rows, type, type.rank == 2 ? 1U << 1 : 0);
    return view;
}

static Node *column_of(Builder *b, Node *matrix, Node *index) {
    return build_item(b, build_transposed(b, matrix), index);
}

static Node *swap_items(Builder *b, Node *x, Node *i, Node *j) {
    Node *first = build_item(b, x, i);
    Node *second = build_item(b, x, j);
    return build_with_item(b, build_with_item(b, x, i, second), j, first);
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
static Node *eliminate(Builder *b, Node *a, Node *pivot_row, Node *k, Node *pivot) {
    Node *columns = build_iota(b, I32, a->type.dims[1]);
    Node *is_right = build_binary(b, OP_LESS, k, columns);
    Node *is_below = build_binary(b, OP_LESS, pivot_row, build_iota(b, I32, a->type.dims[0]));
    Node *divisor = build_where(b, build_with_number(b, OP_EQUAL, pivot, 0),
                                build_full(b, pivot->type, 1), pivot);
    Node *multipliers =
        as_columns(b, build_binary(b, OP_DIV, column_of(b, a, k), divisor), a->type);
    /* Not a mere view of the matrix, which could then not be updated in place. */
    Node *row = or_zero(b, is_right, build_item(b, a, pivot_row));
    Node *reduced = build_binary(b, OP_SUB, a, build_binary(b, OP_MUL, multipliers, row));
    Node *finished = build_where(b, build_binary(b, OP_EQUAL, columns, k), multipliers, a);
    return build_where(b, as_columns(b, is_below, a->type),
                       build_where(b, is_right, reduced, finished), a);
}

Factors factorise_by_rows(Builder *b, Node *a, Node *first_row) {
    Node *unmoved = build_iota(b, I32, a->type.dims[0]);
    Region *body = begin_loop(b, (LoopSpec){.trips = a->type.dims[1]});
    Node *k = body->counter;
    Node *row = build_binary(b, OP_ADD, first_row, k);
    Node *lu = build_carry(b, body, a);
    Node *rows = build_carry(b, body, unmoved);
    Node *det = build_carry(b, body, build_full(b, scalar_type(a->type.dtype), 1));
    Node *sign = build_carry(b, body, det->operands[0]);
    Node *best = find_pivot(b, column_of(b, lu, k), row);
    Node *swapped = swap_items(b, lu, row, best);
    Node *pivot = build_item(b, build_item(b, swapped, row), k);
    Node *factor =
        build_where(b, build_binary(b, OP_EQUAL, best, row), pivot, build_unary(b, OP_NEG, pivot));
    set_next(b, det, build_binary(b, OP_MUL, det, factor));
    set_next(b, sign, build_binary(b, OP_MUL, sign, build_unary(b, OP_SIGN, factor)));
    set_next(b, rows, swap_items(b, rows, row, best));
    set_next(b, lu, eliminate(b, swapped, row, k, pivot));
    end_loop(b);
    return (Factors){build_final(b, lu), build_final(b, rows), build_final(b, det),
                     build_final(b, sign)};
}

/* Rows of the solution that are still to be found hold zeros. */
Node *substitute_by_rows(Builder *b, Node *a, Node *rhs, unsigned triangle) {
    bool is_lower = triangle & LOWER;
    Node *positions = build_iota(b, I32, a->type.dims[0]);
    Region *body = begin_loop(b, (LoopSpec){.trips = a->type.dims[0], .reversed = !is_lower});
    Node *k = body->counter;
    Node *x = build_carry(b, body, build_full(b, rhs->type, 0));
    Node *row = build_item(b, a, k);
    Node *is_found = build_binary(b, OP_LESS, is_lower ? positions : k, is_lower ? k : positions);
    Node *known = build_matmul(b, or_zero(b, is_found, row), x);
    Node *found = build_binary(b, OP_SUB, build_item(b, rhs, k), known);
    if (!(triangle & UNIT_DIAGONAL)) found = build_binary(b, OP_DIV, found, build_item(b, row, k));
    set_next(b, x, build_with_item(b, x, k, found));
    end_loop(b);
    return build_final(b, x);
}

/* Column by column, reading only the lower triangle. */
Node *cholesky_by_rows(Builder *b, Node *a) {
    Node *positions = build_iota(b, I32, a->type.dims[0]);
    Region *body = begin_loop(b, (LoopSpec){.trips = a->type.dims[0]});
    Node *k = body->counter;
    Node *upper = build_carry(b, body, build_full(b, a->type, 0));
    Node *is_found = build_binary(b, OP_LESS, positions, k);
    Node *known = build_matmul(b, or_zero(b, is_found, column_of(b, upper, k)), upper);
    Node *rest = build_binary(b, OP_SUB, column_of(b, a, k), known);
    Node *diagonal = build_unary(b, OP_SQRT, build_item(b, rest, k));
    Node *below =
        or_zero(b, build_binary(b, OP_LESS, k, positions), build_binary(b, OP_DIV, rest, diagonal));
    Node *column = build_where(b, build_binary(b, OP_EQUAL, positions, k), diagonal, below);
    set_next(b, upper, build_with_item(b, upper, k, column));
    end_loop(b);
    return build_transposed(b, build_final(b, upper));
}
