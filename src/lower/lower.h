/* Graph to loop nests: fusion, tiling and the memory plan. */
#ifndef GRADC_LOWER_LOWER_H
#define GRADC_LOWER_LOWER_H

#include "graph/program.h"
#include "loops/plan.h"
#include "target/target.h"

/* The plain function, from `export->graph`. */
Plan *lower_plain(Context *cx, const Export *export, const Target *target);

/* `_forward` and `_backward`, from `export->gradient`. */
Plan *lower_gradient(Context *cx, const Export *export, const Target *target);

#endif
