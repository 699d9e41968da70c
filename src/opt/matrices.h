/* Factorisations and triangular solves. A singular matrix gives infinities or NaN, never a bad
 * index. */
#ifndef GRADC_OPT_MATRICES_H
#define GRADC_OPT_MATRICES_H

#include "graph/build.h"

/* Row i of the product L U is row rows[i] of the matrix. L's diagonal of ones is not stored. */
typedef struct {
    Node *lu, *rows;
    Node *det, *sign; /* the determinant, and its sign even if it is too small for a float */
} Factors;

typedef enum { LOWER = 1, UPPER = 0, UNIT_DIAGONAL = 2 } Triangle;

/* The view whose item i is item rows[i]. */
View rows_view(Builder *b, Type type, Node *rows);

/* As loops over rows. Factorising takes a tall panel, whose diagonal starts at `first_row`. */
Factors factorise_by_rows(Builder *b, Node *a, Node *first_row);
Node *substitute_by_rows(Builder *b, Node *a, Node *rhs, unsigned triangle);
Node *cholesky_by_rows(Builder *b, Node *a);

/* As loops over square tiles of `block` rows, which divides the size of `a`. */
Factors factorise(Builder *b, Node *a, int64_t block);
Node *substitute(Builder *b, Node *a, Node *rhs, unsigned triangle, int64_t block);
Node *cholesky(Builder *b, Node *a, int64_t block);

/* With fewer right-hand sides, products of tiles are no quicker than rows. */
enum { LEAST_COLUMNS_FOR_TILES = 4 };

#endif
