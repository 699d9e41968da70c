/* A sparse tensor at compile time: where each entry lies, and which element of which node holds its
 * value. Moving, masking and adding such tensors only rewrites their lists, and makes no code. */
#ifndef GRADC_SPARSE_ENTRIES_H
#define GRADC_SPARSE_ENTRIES_H

#include "diff/diff_state.h"
#include "sparse/dependence.h"

typedef struct {
    int64_t key;      /* its row-major position */
    int32_t source;   /* of its value */
    int32_t position; /* within that */
} SparseEntry;

/* Entries of one key add up. */
typedef struct {
    SparseEntry *items;
    int count;
} SparseEntries;

/* A node of the root region; or one of a loop's body, whose values on all trips lie end to end. */
typedef struct {
    Node *values;
    Region *loop;
} ValueSource;

enum { SOURCE_OF_ONES };

/* The state of finding one export's sparse results. */
typedef struct {
    Context *cx; /* for tables that end with that */
    Builder *b;
    Dependence *dependence;
    const Port *result; /* in hand */
    VECTOR(ValueSource) sources;
} Sparsifier;

int add_source(Sparsifier *s, Node *values, Region *loop);

_Noreturn void fail_for_entries(const Sparsifier *s);
void check_entry_count(const Sparsifier *s, int64_t count);

/* An empty list with room for `most`. Fails if that is past the limit. */
SparseEntries new_entries(Sparsifier *s, int64_t most);

static inline void add_entry(SparseEntries *entries, int64_t key, SparseEntry value) {
    value.key = key;
    entries->items[entries->count++] = value;
}

SparseEntries join_entries(Sparsifier *s, const SparseEntries *lists, int count);

SparseEntries transpose_entries(Sparsifier *s, SparseEntries matrix, int64_t rows, int64_t columns);

/* In place, keeping the order of equal keys. */
void sort_entries(Sparsifier *s, SparseEntries entries);

/* Of sorted entries: the index of the first whose key is not less. */
int first_entry_from(SparseEntries entries, int64_t key);

/* By row of a sorted matrix, and one more: the index of its first entry. */
int *row_starts(Context *cx, SparseEntries entries, int64_t rows, int64_t columns);

/* The matrix product of `left`, which has `inner` columns, and `right`, which has `columns`, with
 * `multiply` for that of two values. Returns false if it has over `most` terms. */
typedef struct {
    SparseEntries left, right;
    int64_t inner, columns;
    Op multiply;
    DType dtype;
} SparseProduct;

bool multiply_entries(Sparsifier *s, SparseProduct product, int64_t most, SparseEntries *result);

/* A vector of `count`, from sorted entries whose keys are its positions. */
Node *assemble(Sparsifier *s, SparseEntries entries, int64_t count, DType dtype);

/* The table as an i32 vector, whose periodic stretches are computed and not stored. */
Node *build_table(Sparsifier *s, const int32_t *table, int count);

/* The flat vector of a node's elements, in that type. */
Node *build_flat(Builder *b, Node *node, DType dtype);

#endif
