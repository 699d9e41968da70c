/* The files of runtime/, which the build copies into the program. */
#ifndef GRADC_BASE_EMBEDDED_H
#define GRADC_BASE_EMBEDDED_H

#include <stddef.h>

typedef struct {
    const char *path; /* "runtime/lib/core.gd" */
    const char *text; /* a NUL follows it */
    size_t length;
} EmbeddedFile;

/* In order of path. An entry whose path is NULL ends it. */
extern const EmbeddedFile embedded_files[];

#endif
