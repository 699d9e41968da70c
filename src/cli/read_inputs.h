/* Reads input values from operands, folders and data files, and records where each came from. */
#ifndef GRADC_CLI_READ_INPUTS_H
#define GRADC_CLI_READ_INPUTS_H

#include "base/map.h"
#include "driver/unsized_model.h"
#include "io/file.h"

typedef enum { FROM_FOLDER, FROM_COLLECTION, FROM_OPERAND } Provenance;

typedef struct {
    const char *name;
    Array array;      /* with no data if nothing has a use for it */
    const char *path; /* NULL for an expression */
    Provenance provenance;
    bool is_table;     /* and so its rows and columns may stand for other axes */
    bool is_inferred;  /* a run-time length that was taken from a tensor */
    const char *fills; /* the struct whose every element takes this scalar, or NULL */
} GivenInput;

typedef struct {
    UnsizedModel *unsized_model;
    Leaves arguments;
    NameMap by_name; /* a later value replaces an earlier one */
    VECTOR(GivenInput *) values;
    Strings notes;       /* for the message about a missing input */
    const char *missing; /* --missing, or NULL */
    bool has_read_standard_input;
} Inputs;

typedef enum { FORMAT_OTHER, FORMAT_JSON, FORMAT_NPY, FORMAT_NPZ } DataFormat;

typedef struct {
    const char *path;     /* for messages */
    const char *spelling; /* on the command line */
    Bytes bytes;
    DataFormat format;
} DataFile;

void give(Context *cx, Inputs *inputs, GivenInput value);

/* "-" is standard input. */
DataFile read_data_file(Context *cx, Inputs *inputs, const char *path);

/* --inputs, or the fields of the struct `name` if that is not NULL. */
void read_collection(Context *cx, Inputs *inputs, const char *path, const char *name);

/* From a .json or a .npz: its only tensor, or else the one with that name. */
Array read_one_entry(Context *cx, const Inputs *inputs, const char *name, DataFile file);

/* --data, for JSON. */
void read_records(Context *cx, Inputs *inputs, DataFile file, Strings overridden);

/* The last of the notes must say what the file holds. */
_Noreturn void refuse_unrelated_data(Context *cx, const Inputs *inputs, const char *path);

/* --data. The columns for the `overridden` arguments are not read. */
void read_data(Context *cx, Inputs *inputs, const char *path, Strings overridden);

/* Whether the VALUE of NAME=VALUE names a file or a folder, and is not an expression. */
bool is_path(const char *value);

void read_operand(Context *cx, Inputs *inputs, const char *name, const char *value);

/* NULL if the export has no such argument. */
const Leaf *find_argument(const Inputs *inputs, const char *name);

/* NULL unless the export has a struct of that name. */
const Leaf *first_field(const Inputs *inputs, const char *name);

bool is_field_of(const char *path, const char *name);
bool is_derivative_name(const char *name);
bool is_table_path(const char *path);

/* Whether every size is known. */
bool is_settled(Type type);

#endif
