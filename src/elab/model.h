/* A model file, parsed and declared, for the entry points of elab.h. */
#ifndef GRADC_ELAB_MODEL_H
#define GRADC_ELAB_MODEL_H

#include "elab/elaborator.h"

Elab *open_model(Context *cx, const Source *source, const ElabOptions *options);

/* The file's own exports, or just options->only_export. */
Symbols chosen_exports(const Elab *e, const Source *source);

#endif
