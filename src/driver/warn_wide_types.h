/* The warning that a model for a microcontroller computes in 64 bits. */
#ifndef GRADC_DRIVER_WARN_WIDE_TYPES_H
#define GRADC_DRIVER_WARN_WIDE_TYPES_H

#include "graph/program.h"

/* At the first line of a transformed export that computes in f64, and the first in i64. */
void warn_of_wide_types(Context *cx, const Export *export);

#endif
