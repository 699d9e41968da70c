/* The names in a model's text, which its reader knows. */
#ifndef GRADC_LOWER_SOURCE_NAMES_H
#define GRADC_LOWER_SOURCE_NAMES_H

#include "base/map.h"
#include "base/source.h"

typedef struct {
    NameMap words; /* outside comments */
    /* By line, from 0: the variable that it assigns, or else the function that it is in, or NULL.
     */
    const char **subjects;
} SourceNames;

const SourceNames *read_source_names(Context *cx, const Source *source);

/* How many of the first `most` bytes can be part of a name. */
size_t word_length(const char *text, size_t most);

#endif
