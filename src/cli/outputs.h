/* Keeping a command's output files from destroying anything. */
#ifndef GRADC_CLI_OUTPUTS_H
#define GRADC_CLI_OUTPUTS_H

#include "driver/callable.h"
#include "io/array.h"
#include "io/file.h"

typedef struct {
    VECTOR(OutputFile) files;
    Strings notes; /* to print once they are written */
} Outputs;

/* Whether a file that starts so is one that gradc made, and may make again. */
typedef bool IsDisposable(const char *start);

/* What `path` holds now is kept as PATH.bak, unless it is the same or `is_disposable`, which may be
 * NULL. */
void add_text_output(Context *cx, Outputs *outputs, const char *path, const char *text,
                     IsDisposable *is_disposable);

/* Fails, with nothing written, if a file would replace another or one of the `inputs`. */
void write_outputs(Context *cx, const Outputs *outputs, Strings inputs);

/* For -o FOLDER, which gets a NAME.npy for each value, or a NAME.npz for a sparse result of
 * `export`, which may be NULL. The check comes before work that may be long, and fails if saving
 * would. */
void check_array_folder(Context *cx, const char *folder, const Export *export, NamedArrays values);
void save_arrays(Context *cx, const char *folder, const Export *export, NamedArrays values);

#endif
