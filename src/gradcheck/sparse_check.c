#include "gradcheck/sparse_check.h"

#include "base/limits.h"

#include <math.h>
#include <string.h>

static const double TOLERANCE = 1e-9; /* of the largest element in the column */

const Export *dense_form(Context *cx, const Export *export) {
    FOR_EACH(result, export->results) {
        const SparsityPattern *pattern = result.layout->pattern;
        if (pattern && pattern->row_count * pattern->column_count > LIMIT_CHECKED_SPARSE_ELEMENTS)
            fail_at(
                cx, result.at,
                "'%s' is checked against its dense form, and %s is past the limit of %d elements "
                "for that\nhelp: check the model at a smaller size, with -D",
                result.name, layout_text(cx, result.layout), LIMIT_CHECKED_SPARSE_ELEMENTS);
    }
    return export->dense ? export->dense : export;
}

static NamedArrays results_of(Context *cx, const Program *program, const Export *export,
                              const CheckOptions *options) {
    Callable *callable =
        compile_callable(cx, program, export, &(CallOptions){.engine = options->engine});
    FOR_EACH_INDEXED(i, given, options->arguments)
        memcpy(callable->arguments.items[i].array.data, given.array.data,
               array_bytes(given.array.type));
    call(cx, callable);
    return callable->results;
}

/* A NaN spreads through a dense product to entries that are zero by structure, so it proves
 * nothing.
 */
static SparseFinding compare_columns(const Port *result, const double *sparse,
                                     const double *dense) {
    const SparsityPattern *pattern = result->layout->pattern;
    int64_t width = pattern->column_count;
    for (int64_t j = 0; j < width; j++) {
        double largest = 1;
        for (int64_t i = 0; i < pattern->row_count; i++)
            if (isfinite(dense[i * width + j])) largest = fmax(largest, fabs(dense[i * width + j]));
        for (int64_t i = 0, at = pattern->column_starts[j]; i < pattern->row_count; i++) {
            bool is_stored = at < pattern->column_starts[j + 1] && pattern->rows[at] == i;
            double got = is_stored ? sparse[at++] : 0, wanted = dense[i * width + j];
            if (isfinite(wanted) && !(fabs(got - wanted) <= TOLERANCE * largest))
                return (SparseFinding){result, i, j, got, wanted};
        }
    }
    return (SparseFinding){result, .row = -1};
}

SparseFindings check_sparse_results(Context *cx, const Program *program, const Export *export,
                                    const CheckOptions *options) {
    SparseFindings findings = {0};
    if (!export->dense) return findings;
    NamedArrays sparse = results_of(cx, program, export, options);
    NamedArrays dense = results_of(cx, program, export->dense, options);
    for (int i = 0, leaf = 0; i < export->results.count; i++) {
        const Port *result = &export->results.items[i];
        if (result->layout->pattern)
            PUSH(cx, findings,
                 compare_columns(result, sparse.items[leaf].array.data,
                                 dense.items[leaf].array.data));
        leaf += leaf_count(result->layout);
    }
    return findings;
}
