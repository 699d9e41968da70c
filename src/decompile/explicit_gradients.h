/* Prepares an export for printing, with its gradients as ordinary results. */
#ifndef GRADC_DECOMPILE_EXPLICIT_GRADIENTS_H
#define GRADC_DECOMPILE_EXPLICIT_GRADIENTS_H

#include "graph/program.h"

/* From a differentiated export to one with no `param` marks, whose results go on with the
 * gradients. Its arguments go on with the cotangents, unless there is just one scalar, which is
 * then 1. */
Export *explicit_export(Context *cx, const Export *export);

/* An elaborated export in which each variable that holds a float constant, and that a derivative
 * is taken by, is an argument instead. */
Export *with_free_variables(Context *cx, const Export *export);

#endif
