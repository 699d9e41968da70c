/* Differentiated graphs as text. Each takes exports from explicit_export. */
#ifndef GRADC_DECOMPILE_LISTING_H
#define GRADC_DECOMPILE_LISTING_H

#include "graph/program.h"

/* A .gd file that gives the same results. */
const char *source_listing(Context *cx, const Program *program, const Export *const *exports,
                           int count);

/* The statements of one export, and then a line for each result's formula. */
const char *formula_listing(Context *cx, const Program *program, const Export *export);

const char *dot_listing(Context *cx, const Export *const *exports, int count);

#endif
