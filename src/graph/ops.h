/* The elementwise ops. Building, folding, both modes of differentiation, printing and emitting all
 * read an op's one row. */
#ifndef GRADC_GRAPH_OPS_H
#define GRADC_GRAPH_OPS_H

#include "graph/build.h"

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
    const char *c_operator;
    int arity;
    Accepts accepts;
    bool gives_bool;
    bool commutes;
    int cost; /* roughly, in additions */
    double (*fold_real)(double x, double y);
    int64_t (*fold_whole)(int64_t x, int64_t y);
    /* NULL where it is zero. CONVERT and WHERE have none: they are linear. A slope of the form
     * where(c, 0, s) selects: where c holds, the derivative is 0 whatever it is multiplied by. */
    Slope *slopes[3];
} ElementwiseOp;

extern const ElementwiseOp elementwise_ops[ELEMENTWISE_COUNT];

/* Of any op. */
const char *op_name(Op op);

/* The elementwise op by which a reduction or a contraction combines its terms. */
Op combining_op(Op reduction);
double reduction_identity(Op reduction);

#endif
