/* ONNX bytes in, a .gd model and its weights out. Nothing here writes a file. */
#ifndef GRADC_ONNX_IMPORT_H
#define GRADC_ONNX_IMPORT_H

#include "io/array.h"
#include "io/file.h"

typedef struct {
    const char *path;        /* of the model, for messages */
    const char *data_folder; /* where external data may be read, or NULL for nowhere */
    const char *stem;        /* of the .gd file: the weights' files are named after it */
    Strings train;           /* shell patterns for the weights that become parameters */
    const char *earlier;     /* the .gd file that the import replaces, or NULL */
} ImportOptions;

typedef struct {
    const char *source;
    NamedArrays weights;      /* each named by its path from the folder of the .gd file */
    Strings trained;          /* the fields of the `param` struct */
    const char *start_folder; /* of their starting values, from that same folder */
} ImportedModel;

/* Fails with a list of everything in the model that it cannot translate faithfully. */
ImportedModel import_onnx(Context *cx, Bytes bytes, const ImportOptions *options);

/* The end of a message about a file that people take for a model by mistake, or else "". */
const char *advice_for_stray_file(Bytes bytes);

#endif
