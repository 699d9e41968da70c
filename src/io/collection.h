/* What a reader of many named tensors is asked for. */
#ifndef GRADC_IO_COLLECTION_H
#define GRADC_IO_COLLECTION_H

#include "io/array.h"

/* A zeroed one reads everything. */
typedef struct {
    /* Any other entry may hold anything. It is listed, but its array has no data. */
    bool (*is_wanted)(const void *state, const char *name, int entry_count);
    const void *state;
    const char *missing; /* the number that null stands for, or NULL */
} EntryFilter;

static inline bool is_selected(const EntryFilter *selection, const char *name, int entry_count) {
    return !selection->is_wanted || selection->is_wanted(selection->state, name, entry_count);
}

#endif
