/* Compares the derivatives of a function from R^n to R^m with its central differences. */
#ifndef GRADC_GRADCHECK_COMPARE_H
#define GRADC_GRADCHECK_COMPARE_H

#include "gradcheck/finite_differences.h"
#include "gradcheck/random_inputs.h"
#include "graph/program.h"

typedef enum { MODE_REVERSE, MODE_FORWARD, MODE_JACOBIAN, MODE_COUNT } CheckedMode;

/* Compiled code and its buffers. `run` returns false if a check in the model failed. */
typedef struct {
    bool (*run)(const void *code);
    const void *code;
    double *input;
    const double *output;
} Routine;

typedef struct {
    Leaves xs, ys;
    const double *point;
    Routine value;                  /* from a shift of x to y */
    Routine forward;                /* from a tangent of x to that of y; may have no `run` */
    Routine reverse;                /* from a cotangent of y to that of x */
    const double *jacobian_product; /* a second output of `forward`, or NULL */
    bool has_solver; /* so that its derivatives are those of a value that it only comes near */
} CheckedFunction;

/* An element of a leaf, or with an `index` of -1 a random combination of them. */
typedef struct {
    int leaf;
    int64_t index;
} LeafElement;

/* The worst that was seen for one leaf of x. */
typedef struct {
    SlopeVerdict verdict;
    double error;     /* relative; negative if there was nothing finite to compare */
    LeafElement x, y; /* a combination for y is of all its leaves */
    double differences, claims[MODE_COUNT];
    bool has_claim[MODE_COUNT];
    bool modes_disagree;
} Finding;

/* One for each leaf of x. The value must not fail at the point. */
Finding *compare_derivatives(Context *cx, const CheckedFunction *subject, Random *random);

/* About how often that calls `value`. */
int64_t expected_evaluations(Leaves xs);

int64_t total_elements(Leaves leaves);

#endif
