/* Recursive blocked LU, Cholesky and triangular solves. A large matrix is halved, and halved again,
 * so that most of the work is matrix products. */
#include "opt/matrices.h"

/* With fewer right-hand sides, products are no quicker than rows. */
enum { LEAST_COLUMNS_TO_HALVE = 4 };

typedef struct {
    int64_t start, count;
} IndexRange;

typedef struct {
    IndexRange first, second;
} Halves;

/* Cut between blocks, so that the loops of equal blocks share their code. */
static Halves halves(int64_t length, int64_t block) {
    int64_t first = (length + block - 1) / block / 2 * block;
    return (Halves){{0, first}, {first, length - first}};
}

static Node *rows_of(Builder *b, Node *x, IndexRange rows) {
    return build_slice(b, x, 0, rows.start, rows.count, 1);
}

static Node *columns_of(Builder *b, Node *x, IndexRange columns) {
    return build_slice(b, x, 1, columns.start, columns.count, 1);
}

static Node *part_of(Builder *b, Node *x, IndexRange rows, IndexRange columns) {
    return columns_of(b, rows_of(b, x, rows), columns);
}

static Node *above(Builder *b, Node *top, Node *bottom) {
    return build_concat(b, (Node *[]){top, bottom}, 2, 0);
}

static Node *beside(Builder *b, Node *left, Node *right) {
    return build_concat(b, (Node *[]){left, right}, 2, 1);
}

static Node *minus_product(Builder *b, Node *x, Node *left, Node *right) {
    return build_binary(b, OP_SUB, x, build_matmul(b, left, right));
}

static Node *reordered(Builder *b, Node *x, Node *rows) {
    View view = rows_view(b, x->type, rows);
    return build_take(b, x, &view);
}

Node *substitute(Builder *b, Node *a, Node *rhs, unsigned triangle, int64_t block) {
    if (a->type.dims[0] <= block || rhs->type.dims[1] < LEAST_COLUMNS_TO_HALVE)
        return substitute_by_rows(b, a, rhs, triangle);
    Halves cut = halves(a->type.dims[0], block);
    IndexRange early = triangle & LOWER ? cut.first : cut.second;
    IndexRange late = triangle & LOWER ? cut.second : cut.first;
    Node *x = substitute(b, part_of(b, a, early, early), rows_of(b, rhs, early), triangle, block);
    Node *rest = minus_product(b, rows_of(b, rhs, late), part_of(b, a, late, early), x);
    Node *y = substitute(b, part_of(b, a, late, late), rest, triangle, block);
    return triangle & LOWER ? above(b, x, y) : above(b, y, x);
}

Factors factorise(Builder *b, Node *a, int64_t block) {
    if (a->type.dims[1] <= block) return factorise_by_rows(b, a);
    Halves cut = halves(a->type.dims[1], block);
    IndexRange top = cut.first;
    IndexRange bottom = {top.count, a->type.dims[0] - top.count};
    Factors left = factorise(b, columns_of(b, a, cut.first), block);
    Node *right = reordered(b, columns_of(b, a, cut.second), left.rows);
    Node *corner = rows_of(b, left.lu, top);
    Node *lower = rows_of(b, left.lu, bottom);
    Node *upper = substitute(b, corner, rows_of(b, right, top), LOWER | UNIT_DIAGONAL, block);
    Factors rest = factorise(b, minus_product(b, rows_of(b, right, bottom), lower, upper), block);
    Node *lu =
        above(b, beside(b, corner, upper), beside(b, reordered(b, lower, rest.rows), rest.lu));
    Node *rows = above(b, rows_of(b, left.rows, top),
                       reordered(b, rows_of(b, left.rows, bottom), rest.rows));
    return (Factors){lu, rows, build_binary(b, OP_MUL, left.det, rest.det),
                     build_binary(b, OP_MUL, left.sign, rest.sign)};
}

Node *cholesky(Builder *b, Node *a, int64_t block) {
    if (a->type.dims[0] <= block) return cholesky_by_rows(b, a);
    Halves cut = halves(a->type.dims[0], block);
    Node *corner = cholesky(b, part_of(b, a, cut.first, cut.first), block);
    Node *side = transposed(b, part_of(b, a, cut.second, cut.first));
    Node *upper = substitute(b, corner, side, LOWER, block);
    Node *lower = transposed(b, upper);
    Node *rest = minus_product(b, part_of(b, a, cut.second, cut.second), lower, upper);
    return above(b, beside(b, corner, build_full(b, upper->type, 0)),
                 beside(b, lower, cholesky(b, rest, block)));
}
