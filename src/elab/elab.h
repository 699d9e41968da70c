/* From .gd text to graphs. Elaboration is evaluation: calls are inlined, compile-time values are
 * computed, and tuples and structs vanish. Every fault is a fail_at. */
#ifndef GRADC_ELAB_ELAB_H
#define GRADC_ELAB_ELAB_H

#include "graph/program.h"
#include "io/array.h"

typedef struct Library Library;

/* For a caller that elaborates many times, so that no file of the library is parsed twice. */
const Library *index_library(Context *cx);

/* -D NAME=VALUE, where the value is an expression. A later one overrides an earlier one. */
typedef struct {
    const char *name, *value;
} Define;

typedef struct {
    const char *name;
    int64_t rows;
} FixedLength;

/* A zeroed one is the default. */
typedef struct {
    VECTOR(Define) defines;
    Strings include_dirs;
    DType float_type;        /* F32 or F64 makes every float that type; otherwise it is ignored */
    const char *only_export; /* NULL for all */
    const Library *library;  /* NULL to index it afresh */
    const Linkage *linkage;  /* handed on to the program */
    /* For tools that look at whole tensors: these run-time lengths must be given just these values,
     * and their tensors are plain ones of that size. */
    VECTOR(FixedLength) fixed_lengths;
} ElabOptions;

/* Within the limit on source size. A BOM and any line ending are fine, and UTF-16 is converted. */
const Source *read_source(Context *cx, Span at, const char *path);

/* Imports and `load` are relative to the folder of the source's path. */
Program *elaborate(Context *cx, const Source *source, const ElabOptions *options);

/* A constant expression such as "[[1, 2], [3, 4]]", in the model's scope. Literals come out
 * as i64 or f64. A tensor is named "", and a struct's leaves ".w", ".first.b". */
NamedArrays evaluate_text(Context *cx, const Source *model, const Source *text,
                          const ElabOptions *options);

/* Makes distinct identifiers of results that are named by paths: "out.a.b" becomes "out_a_b". */
void name_results_for_c(Context *cx, Ports results);

/* What can be known of a model before its sizes are. */

Strings export_names(Context *cx, const Source *source, const ElabOptions *options);

/* The leaves of the arguments of options->only_export. A size that needs a `const N` with no value,
 * or is a run-time length, is -1. */
Leaves argument_leaves(Context *cx, const Source *source, const ElabOptions *options);

typedef struct {
    const char *name;
    const char *comment;     /* or NULL */
    const char *declaration; /* as written, up to the body */
    Ports arguments;         /* with no layouts */
    Leaves leaves;           /* as argument_leaves gives them */
} ExportOutline;

typedef struct {
    const char *comment; /* or NULL */
    VECTOR(ExportOutline) exports;
} ModelOutline;

ModelOutline outline_model(Context *cx, const Source *source, const ElabOptions *options);

/* Adds a define for each `const N` with no value that the shapes of the `given` leaves of
 * options->only_export settle, through sizes such as N, N + 1 and 2 * N. A leaf of the wrong rank
 * is passed over, and the first leaf to settle a size wins: the caller compares shapes afterwards.
 */
void infer_sizes(Context *cx, const Source *source, ElabOptions *options, Leaves given);

/* The library's public names, in the order of its files. */
typedef struct {
    const char *name;
    const char *signature; /* "clip(x, lo, hi)", or "pi" */
    const char *comment;
    const char *file; /* "core.gd" */
} LibraryEntry;

typedef VECTOR(LibraryEntry) LibraryEntries;

LibraryEntries library_entries(Context *cx);

#endif
