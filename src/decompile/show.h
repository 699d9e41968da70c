/* Derivatives in forms for people to read. Exports are as loaded, and are left so. */
#ifndef GRADC_DECOMPILE_SHOW_H
#define GRADC_DECOMPILE_SHOW_H

#include "graph/program.h"

typedef VECTOR(const Export *) Exports;

/* A .gd file in which each export has its derivatives written out. One with `param` arguments
 * gains their gradients as results, and its cotangents as arguments unless it gives one scalar. */
const char *show_source(Context *cx, const Program *program, Exports exports);

/* The same, for Graphviz. */
const char *show_dot(Context *cx, Exports exports);

/* For the REPL: statements, then each result as a formula, every line ending in a newline. A
 * variable that is bound to a float constant stays a name: `3.0 * x^2`, not its value. */
const char *show_formula(Context *cx, const Program *program, const Export *export);

#endif
