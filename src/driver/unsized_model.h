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
} UnsizedModel;

/* `export_name` may be NULL if there is just one. */
UnsizedModel *read_unsized_model(Context *cx, const char *path, const ElabOptions *options,
                                 const char *export_name);

const char *unsized_model_name(const UnsizedModel *unsized_model);

/* A size that is not settled yet is -1. */
Leaves unsized_model_arguments(Context *cx, const UnsizedModel *unsized_model);

/* Gives a value to each `const N` without one that the shapes of `given` imply. */
void infer_model_sizes(Context *cx, UnsizedModel *unsized_model, Leaves given);

/* The leaves of a constant expression, with `name` as the start of their names. */
NamedArrays evaluate_input(Context *cx, const UnsizedModel *unsized_model, const char *name,
                           const char *text);

/* The model with that one export. */
Program *load_unsized_model(Context *cx, const UnsizedModel *unsized_model);

/* The model's consts, or none if one of them is at fault. */
SessionNames unsized_model_consts(Context *cx, const UnsizedModel *unsized_model);

/* The paths of the arguments and results of every export that can be loaded with these sizes. */
Strings all_port_paths(Context *cx, const UnsizedModel *unsized_model);

#endif
