/* The values that a command line gives, each with the place that it came from. */
#ifndef GRADC_CLI_GIVEN_H
#define GRADC_CLI_GIVEN_H

#include "api/outline.h"
#include "base/map.h"

typedef enum { FROM_FOLDER, FROM_COLLECTION, FROM_OPERAND } Provenance;

typedef struct {
    const char *name;
    Array array;
    const char *path; /* NULL for an expression */
    Provenance provenance;
    bool is_table; /* and so its rows and columns may stand for other axes */
} Given;

typedef struct Inputs {
    Outline *outline;
    Leaves arguments;
    NameMap by_name; /* a later value replaces an earlier one */
    VECTOR(Given *) values;
    Strings notes; /* for the message about a missing input */
} Inputs;

/* --inputs */
void read_collection(Context *cx, Inputs *inputs, const char *path);

/* --data. The columns for the `overridden` arguments are not read. */
void read_data(Context *cx, Inputs *inputs, const char *path, Strings overridden);

/* Whether the VALUE of NAME=VALUE names a file or a folder, and is not an expression. */
bool is_path(const char *value);

void read_operand(Context *cx, Inputs *inputs, const char *name, const char *value);

/* NULL if the export has no such argument. */
const Leaf *find_argument(const Inputs *inputs, const char *name);

#endif
