/* Probes: exports, made from a model's elaborated graph, that evaluate one of its derivatives by
 * each mode and let its inputs be perturbed. Every float in the model must be f64. */
#ifndef GRADC_GRADCHECK_PROBE_H
#define GRADC_GRADCHECK_PROBE_H

#include "graph/program.h"

/* Some values `y` as a function of some bindings `x`. */
typedef struct {
    const Node *derivative; /* the one that the model takes, or NULL for the export as a whole */
    Nodes xs, ys;
    Leaves x_leaves, y_leaves; /* their names and types */
} DerivativeSite;

typedef VECTOR(DerivativeSite) DerivativeSites;

/* The export by its `param` arguments, or by all float arguments if there is none; then each
 * derivative outside a loop. A site may have no elements in its xs or ys. */
DerivativeSites find_sites(Context *cx, const Export *export);

/* The xs are shifted by the parts of one vector, and the ys are joined into another. Both exports
 * take the leaves of the model's arguments first. */
typedef struct {
    Export *value;         /* (..., param shift) -> y */
    Export *tangent;       /* (..., shift, dx) -> the results below */
    bool has_forward_mode; /* or else `tangent` gives zeros for it */
} Probe;

enum {
    TANGENT_FORWARD,
    TANGENT_JACOBIAN, /* the product with the model's own Jacobian, or else empty */
    TANGENT_POINT,    /* x */
    TANGENT_REACHED,  /* 1, or 0 if the site lies in an arm that did not run */
};

/* With `ignores_stops`, derivatives pass through the markers that find_gradient_stops names. */
Probe make_probe(Context *cx, const Export *export, const DerivativeSite *site, bool ignores_stops);

#endif
