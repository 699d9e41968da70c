/* Symbolic differentiation, from graph to graph. */
#ifndef GRADC_DIFF_DIFF_H
#define GRADC_DIFF_DIFF_H

#include "graph/program.h"

typedef struct {
    bool saves_memory; /* never store more to run faster */
} DiffOptions;

/* Replaces `export->graph`, and sets `export->gradient` if it has `param` arguments. Neither then
 * holds a derivative, a binding, a gradient marker or a checkpoint. The old graph is left whole. */
void differentiate(Context *cx, Export *export, const DiffOptions *options);

#endif
