/* Sets of positions, as Patricia trees in which equal subtrees are one. So a union costs only as
 * much as its operands differ, and a set that grows on each trip of a loop is never copied. */
#ifndef GRADC_SPARSE_INDEX_SETS_H
#define GRADC_SPARSE_INDEX_SETS_H

#include "base/context.h"

typedef uint32_t IndexSet;
typedef struct IndexSets IndexSets;

enum { EMPTY_SET };

IndexSets *new_index_sets(Context *cx);
IndexSet set_of_one(IndexSets *sets, int64_t member);
IndexSet set_union(IndexSets *sets, IndexSet a, IndexSet b);
int set_size(const IndexSets *sets, IndexSet set);

/* Writes the members in rising order, and returns the place after the last. */
int32_t *list_members(const IndexSets *sets, IndexSet set, int32_t *members);

#endif
