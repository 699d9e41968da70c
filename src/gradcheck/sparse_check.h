/* Checks an export's sparse results against the dense ones that it would give without `sparse`. */
#ifndef GRADC_GRADCHECK_SPARSE_CHECK_H
#define GRADC_GRADCHECK_SPARSE_CHECK_H

#include "gradcheck/gradcheck.h"

typedef struct {
    const Port *result;
    int64_t row, column; /* of the first element that differs; the row is -1 if none does */
    double sparse, dense;
} SparseFinding;

typedef VECTOR(SparseFinding) SparseFindings;

/* The export with dense results, whose derivatives can be checked as any others are. Fails if those
 * would be too large. */
const Export *dense_form(Context *cx, const Export *export);

/* At the arguments that the options hold. */
SparseFindings check_sparse_results(Context *cx, const Program *program, const Export *export,
                                    const CheckOptions *options);

#endif
