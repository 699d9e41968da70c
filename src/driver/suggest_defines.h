/* When inputs have the wrong shapes, searches for the -D values that would make the model fit
 * them. */
#ifndef GRADC_DRIVER_SUGGEST_DEFINES_H
#define GRADC_DRIVER_SUGGEST_DEFINES_H

#include "driver/unsized_model.h"

/* "NAME=VALUE" for each const to set, so that the arguments have the shapes of `given`. None if it
 * finds no way. */
Strings suggest_defines(Context *cx, const UnsizedModel *unsized_model, Leaves given);

#endif
