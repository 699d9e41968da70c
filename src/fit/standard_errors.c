#include "fit/standard_errors.h"

#include "fit/evaluation.h"

#include <cminpack.h>
#include <float.h>
#include <math.h>

enum { NAMES_LISTED = 8, WARNINGS_LISTED = 4 };

/* An upper triangle R, where R'R is the information about the unknowns that are off their bounds:
 * in the order of pivoting, and scaled to a unit diagonal. */
typedef struct {
    int count, rank;
    int *unknowns;
    double *scales; /* by unknown */
    double *columns;
    int stride;
} InformationRoot;

static double *entry(const InformationRoot *root, int row, int column) {
    return &root->columns[(ptrdiff_t)column * root->stride + row];
}

/* A column that the others explain but for this share is taken to depend on them. */
static double rank_tolerance(const Fit *fit) {
    return fit->epsilon > DBL_EPSILON ? 1e-5 : 1e-12;
}

static InformationRoot begin_root(Context *cx, const Fit *fit) {
    InformationRoot root = {.unknowns = NEW_ARRAY(cx, int, fit->count),
                            .scales = NEW_ARRAY(cx, double, fit->count)};
    for (int j = 0; j < fit->count; j++)
        if (!is_at_bound(fit, fit->best, j)) root.unknowns[root.count++] = j;
    return root;
}

static void clear_errors(Context *cx, Fit *fit) {
    fit->errors = NEW_ARRAY(cx, double, fit->count);
    for (int j = 0; j < fit->count; j++) fit->errors[j] = NAN;
}

/* In place, with the leading `size` rows and columns. */
static void back_substitute(const InformationRoot *root, int size, double *vector) {
    for (int column = size - 1; column >= 0; column--) {
        vector[column] /= *entry(root, column, column);
        for (int row = 0; row < column; row++)
            vector[row] -= *entry(root, row, column) * vector[column];
    }
}

static const char *names_text(Context *cx, const Fit *fit, const bool *is_named) {
    Strings names = {0};
    int count = 0;
    for (int j = 0; j < fit->count; j++)
        if (is_named[j] && ++count <= NAMES_LISTED) PUSH(cx, names, unknown_name(cx, fit, j));
    if (count > NAMES_LISTED) PUSH(cx, names, format(cx, "%d more", count - NAMES_LISTED));
    const char *last = names.count ? POP(names) : "";
    return names.count ? CONCATENATE(cx, join(cx, names, ", "), " and ", last) : last;
}

/* Each column past the rank is a combination of those before it, which so share its fate. */
static void mark_dependent(Context *cx, Fit *fit, const InformationRoot *root, double least_share) {
    bool *is_idle = NEW_ARRAY(cx, bool, fit->count), has_idle = false;
    int warnings = 0;
    for (int column = root->rank; column < root->count; column++) {
        double *shares = entry(root, 0, column);
        back_substitute(root, root->rank, shares);
        bool *is_involved = NEW_ARRAY(cx, bool, fit->count), is_alone = true;
        for (int k = 0; k < root->count; k++) {
            if (k != column && (k >= root->rank || fabs(shares[k]) < least_share)) continue;
            is_involved[root->unknowns[k]] = true;
            fit->errors[root->unknowns[k]] = INFINITY;
            is_alone &= k == column;
        }
        is_idle[root->unknowns[column]] = is_alone;
        has_idle |= is_alone;
        if (!is_alone && ++warnings <= WARNINGS_LISTED)
            warn_at(cx, NOWHERE,
                    "the data cannot tell %s apart: other values fit as well\n"
                    "help: take one out of the model, or hold it with --bounds '%s=VALUE:VALUE'; "
                    "if they should differ in effect, start from other values",
                    names_text(cx, fit, is_involved),
                    unknown_name(cx, fit, root->unknowns[column]));
    }
    if (has_idle)
        warn_at(cx, NOWHERE,
                "the data do not determine %s, with no effect on the fit at this point\n"
                "help: if the model does use that, start from other values",
                names_text(cx, fit, is_idle));
}

/* The variances are the sums of squares of the rows of R's inverse. */
static void set_errors(Context *cx, Fit *fit, const InformationRoot *root, double variance) {
    double *sums = NEW_ARRAY(cx, double, root->count), *vector = NEW_ARRAY(cx, double, root->count);
    for (int column = 0; column < root->rank; column++) {
        for (int row = 0; row <= column; row++) vector[row] = row == column;
        back_substitute(root, column + 1, vector);
        for (int row = 0; row <= column; row++) sums[row] += vector[row] * vector[row];
    }
    for (int k = 0; k < root->rank; k++)
        fit->errors[root->unknowns[k]] = sqrt(variance * sums[k]) / root->scales[root->unknowns[k]];
    mark_dependent(cx, fit, root, sqrt(rank_tolerance(fit)));
}

static InformationRoot factor_jacobian(Context *cx, const Fit *fit) {
    InformationRoot root = begin_root(cx, fit);
    int rows = root.stride = (int)element_count(first_result(fit->export)), count = root.count;
    if (!count) return root;
    root.columns = NEW_ARRAY(cx, double, (int64_t)rows *count);
    for (int k = 0; k < count; k++) {
        const double *column = jacobian_column(fit, root.unknowns[k]);
        double norm = root.scales[root.unknowns[k]] = enorm(rows, column);
        for (int i = 0; norm > 0 && i < rows; i++) *entry(&root, i, k) = column[i] / norm;
    }
    int *pivots = NEW_ARRAY(cx, int, count);
    double *diagonal = NEW_ARRAY(cx, double, count);
    qrfac(rows, count, root.columns, rows, true, pivots, count, diagonal,
          NEW_ARRAY(cx, double, count), NEW_ARRAY(cx, double, count));
    for (int k = 0; k < count; k++) {
        *entry(&root, k, k) = diagonal[k];
        pivots[k] = root.unknowns[pivots[k] - 1];
    }
    root.unknowns = pivots;
    while (root.rank < count && fabs(diagonal[root.rank]) > rank_tolerance(fit)) root.rank++;
    return root;
}

bool has_full_rank(Context *cx, const Fit *fit) {
    Context *scratch = open_scratch(cx);
    InformationRoot root = factor_jacobian(scratch, fit);
    close_scratch(scratch);
    return root.rank == root.count;
}

void find_residual_errors(Context *cx, Fit *fit) {
    clear_errors(cx, fit);
    InformationRoot root = factor_jacobian(cx, fit);
    int rows = root.stride;
    if (rows == root.rank)
        warn_at(cx, NOWHERE,
                "there are only as many residuals as unknowns, which leaves none to estimate "
                "errors from");
    set_errors(cx, fit, &root, rows > root.rank ? fit->loss / (rows - root.rank) : NAN);
}

static double *gather_hessian(Context *cx, const Fit *fit, const Callable *hessian) {
    double *matrix = NEW_ARRAY(cx, double, (int64_t)fit->count * fit->count);
    const NamedArray *part = hessian->results.items + fit->result_count;
    FOR_EACH(rows, fit->blocks)
        FOR_EACH(columns, fit->blocks) {
            const double *value = part++->array.data;
            for (int64_t i = rows.first; i < rows.first + rows.count; i++)
                for (int j = 0; j < columns.count; j++)
                    matrix[i * fit->count + columns.first + j] = *value++;
        }
    return matrix;
}

/* What the columns that are factored leave of an entry of the scaled Hessian. */
static double remainder_at(const InformationRoot *root, const double *matrix, int row, int column) {
    int i = root->unknowns[row], j = root->unknowns[column];
    double value = matrix[(ptrdiff_t)i * root->stride + j] / root->scales[i] / root->scales[j];
    for (int k = 0; k < root->rank; k++) value -= *entry(root, k, row) * *entry(root, k, column);
    return value;
}

static void swap_columns(InformationRoot *root, int a, int b) {
    int unknown = root->unknowns[a];
    root->unknowns[a] = root->unknowns[b];
    root->unknowns[b] = unknown;
    for (int k = 0; k < root->rank; k++) {
        double value = *entry(root, k, a);
        *entry(root, k, a) = *entry(root, k, b);
        *entry(root, k, b) = value;
    }
}

/* Cholesky with pivoting. Returns false if the matrix is not positive semidefinite. */
static bool factor_hessian(InformationRoot *root, const double *matrix, double tolerance) {
    for (int k = 0; k < root->count; k++, root->rank++) {
        int pivot = k;
        double largest = -INFINITY;
        for (int j = k; j < root->count; j++) {
            double left = remainder_at(root, matrix, j, j);
            if (isnan(left) || left < -sqrt(tolerance)) return false;
            if (left > largest) pivot = j;
            largest = fmax(largest, left);
        }
        if (largest <= tolerance) break;
        swap_columns(root, k, pivot);
        for (int j = k; j < root->count; j++)
            *entry(root, k, j) = remainder_at(root, matrix, k, j) / sqrt(largest);
    }
    return true;
}

void find_likelihood_errors(Context *cx, Fit *fit, const Callable *hessian) {
    InformationRoot root = begin_root(cx, fit);
    clear_errors(cx, fit);
    const double *matrix = gather_hessian(cx, fit, hessian);
    root.stride = fit->count;
    root.columns = NEW_ARRAY(cx, double, (int64_t)fit->count * fit->count);
    for (int64_t j = 0; j < fit->count; j++) {
        double curvature = fabs(matrix[j * fit->count + j]);
        root.scales[j] = curvature > 0 ? sqrt(curvature) : 1;
    }
    /* The point is known only to the root of epsilon, and so is the Hessian along a valley. */
    if (factor_hessian(&root, matrix, sqrt(fit->epsilon)))
        set_errors(cx, fit, &root, 1);
    else
        warn_at(cx, NOWHERE,
                "the loss does not curve upwards every way from this point, so there are no "
                "standard errors\nhelp: try other start values");
}
