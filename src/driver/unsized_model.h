/* A model before it is elaborated, while consts that are sizes may still be inferred from the
 * shapes of one export's inputs. */
#ifndef GRADC_DRIVER_UNSIZED_MODEL_H
#define GRADC_DRIVER_UNSIZED_MODEL_H

#include "driver/pipeline.h"
#include "elab/session.h"
#include "io/array.h"

typedef struct {
    const Source *source;
    ElabOptions options; /* with the export's name, and the sizes that are settled */
} Outline;

/* `export_name` may be NULL if there is just one. */
Outline *read_outline(Context *cx, const char *path, const ElabOptions *options,
                      const char *export_name);

const char *outline_name(const Outline *outline);

/* A size that is not settled yet is -1. */
Leaves outline_arguments(Context *cx, const Outline *outline);

/* Gives a value to each `const N` without one that the shapes of `given` imply. */
void settle_sizes(Context *cx, Outline *outline, Leaves given);

/* The leaves of a constant expression, with `name` as the start of their names. */
NamedArrays evaluate_input(Context *cx, const Outline *outline, const char *name, const char *text);

/* The model with that one export. */
Program *load_outline(Context *cx, const Outline *outline);

/* The model's consts, or none if one of them is at fault. */
SessionNames outline_consts(Context *cx, const Outline *outline);

/* The paths of the arguments and results of every export that can be loaded with these sizes. */
Strings all_port_paths(Context *cx, const Outline *outline);

#endif
