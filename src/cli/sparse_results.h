/* Sparse results for people and for other programs. */
#ifndef GRADC_CLI_SPARSE_RESULTS_H
#define GRADC_CLI_SPARSE_RESULTS_H

#include "driver/callable.h"
#include "io/file.h"

/* The layout of the export's sparse result of that name, or NULL. `export` may be NULL. */
const Layout *sparse_result_named(const Export *export, const char *name);

/* The values, with the fields "shape", "indptr", "indices" and "data" for each sparse result. */
NamedArrays with_compressed_columns(Context *cx, const Export *export, NamedArrays values);

/* For scipy.sparse.load_npz. */
Bytes encode_sparse_npz(Context *cx, const Layout *layout, Array entries);

void print_sparse(Context *cx, const Layout *layout, NamedArray entries);

/* A picture of each sparse result's pattern, as comment lines of .gd. */
void print_patterns(Context *cx, const Export *export);

#endif
