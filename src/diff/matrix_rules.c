/* The tangents of the matrix ops, in terms of those ops, so that they nest to any order. */
#include "diff/rules.h"

/* Past this size, det's derivative at a singular matrix is NaN, since n^2 minors cost too much. */
enum { MOST_ROWS_FOR_MINORS = 32 };

static Node *triangle(Builder *b, Node *matrix, bool lower) {
    Node *zeros = build_zeros(b, matrix->type);
    if (lower) return build_where(b, build_row_to_column(b, OP_LESS, matrix->type), zeros, matrix);
    return build_where(b, build_row_to_column(b, OP_LESS_EQUAL, matrix->type), matrix, zeros);
}

static Node *identity(Builder *b, Type square) {
    return build_convert(b, build_row_to_column(b, OP_EQUAL, square), square.dtype);
}

Node *solve_transposed(TapeFrame *frame, const Node *solve, Node *cotangent) {
    Builder *b = frame->d->b;
    Node *a = build_transposed(b, primal(frame, solve->operands[0]));
    if (solve->op == OP_SOLVE) return build_solve(b, a, cotangent);
    return build_solve_triangular(b, a, cotangent, !solve->lower);
}

/* dx = A \ (db - dA x) */
static Node *solve_rule(TapeFrame *frame, Node *node, Node *da, Node *db) {
    Builder *b = frame->d->b;
    if (da) {
        if (node->op == OP_SOLVE_TRIANGULAR) da = triangle(b, da, node->lower);
        db = add_terms(b, db, build_unary(b, OP_NEG, build_matmul(b, da, primal(frame, node))));
    }
    return build_like(b, node, (Node *[]){primal(frame, node->operands[0]), db});
}

static Node *halved_triangle(Builder *b, Node *matrix) {
    return build_where(b, build_row_to_column(b, OP_EQUAL, matrix->type),
                       build_with_number(b, OP_MUL, matrix, 0.5), triangle(b, matrix, true));
}

/* dL = L H(L \ S / L^T), where H takes the lower triangle and halves the diagonal, and S is the
 * symmetric matrix with the lower triangle of dA, which is all that the factorisation reads. */
static Node *cholesky_rule(Builder *b, Node *l, Node *da) {
    Node *symmetric = build_symmetric(b, da);
    Node *half_solved = build_transposed(b, build_solve_triangular(b, l, symmetric, true));
    Node *solved = build_solve_triangular(b, l, half_solved, true);
    return build_matmul(b, l, halved_triangle(b, solved));
}

/* The lower triangle of L^T \ M / L with its diagonal halved, where M is the symmetric matrix with
 * the lower triangle of L^T dL. */
Node *cholesky_transposed(TapeFrame *frame, Node *factor, Node *cotangent) {
    Builder *b = frame->d->b;
    Node *upper = build_transposed(b, primal(frame, factor));
    Node *product = build_matmul(b, upper, cotangent);
    Node *symmetric = build_symmetric(b, product);
    Node *half_solved = build_transposed(b, build_solve_triangular(b, upper, symmetric, false));
    return halved_triangle(b, build_solve_triangular(b, upper, half_solved, false));
}

/* Cofactor (i, j) is the determinant with row i replaced by unit vector j. */
static Node *cofactors_by_minors(Builder *b, Node *a) {
    Node *row = begin_loop(b, (LoopSpec){.trips = a->type.dims[0]})->counter;
    Node *column = begin_loop(b, (LoopSpec){.trips = a->type.dims[0]})->counter;
    Node *in_row = build_binary(b, OP_EQUAL, build_positions(b, a->type, 0), row);
    Node *in_column = build_binary(b, OP_EQUAL, build_positions(b, a->type, 1), column);
    Node *minor =
        build_det(b, build_where(b, in_row, build_convert(b, in_column, a->type.dtype), a));
    Node *minors = build_stack(b, end_loop(b), minor);
    return build_stack(b, end_loop(b), minors);
}

static Node *cofactors(Builder *b, Node *a, Node *det) {
    if (a->type.dims[0] <= 1) return build_full(b, a->type, 1);
    Node *regular =
        build_binary(b, OP_MUL, det, build_solve(b, build_transposed(b, a), identity(b, a->type)));
    if (a->type.dims[0] > MOST_ROWS_FOR_MINORS) return regular;
    Node *is_singular = build_with_number(b, OP_EQUAL, det, 0);
    Region *if_singular = begin_arm(b);
    Node *singular = cofactors_by_minors(b, a);
    end_arm(b);
    Region *otherwise = begin_arm(b);
    end_arm(b);
    return build_merge(b, build_branch(b, is_singular, if_singular, otherwise), singular, regular);
}

/* The sign has no derivative, and d log|det A| = trace(A \ dA). */
static Node *slogdet_rule(Builder *b, Node *a, Node *da) {
    Node *slopes = build_solve(b, build_transposed(b, a), identity(b, a->type));
    Node *change = build_reduce(b, OP_SUM, build_binary(b, OP_MUL_MASKED, da, slopes), ~0U);
    change = build_broadcast(b, change, 1, (int64_t[]){1});
    return build_concat(b, (Node *[]){build_zeros(b, change->type), change}, 2, 0);
}

Node *matrix_tangent_rule(TapeFrame *frame, Node *node, Node *const *tangents) {
    Builder *b = frame->d->b;
    if (node->op == OP_CHOLESKY) return cholesky_rule(b, primal(frame, node), tangents[0]);
    if (node->op == OP_SLOGDET)
        return slogdet_rule(b, primal(frame, node->operands[0]), tangents[0]);
    if (node->op != OP_DET) return solve_rule(frame, node, tangents[0], tangents[1]);
    Node *a = primal(frame, node->operands[0]);
    Node *slopes = cofactors(b, a, primal(frame, node));
    return build_reduce(b, OP_SUM, build_binary(b, OP_MUL_MASKED, tangents[0], slopes), ~0U);
}
