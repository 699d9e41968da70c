/* In the gradient of weights whose input has 1024 features, the scalars of each term lie a page
 * from the last, so all fall in one set of the nearest cache. Such a product goes a strip of rows
 * at a time, and reads each strip's scalars from a padded copy. */
#ifndef GRADC_LOWER_ALIASING_SCALARS_H
#define GRADC_LOWER_ALIASING_SCALARS_H

#include "loops/loop_code.h"
#include "target/target.h"

/* The statements that replace the kernel statement, or none if it is fine as it is. */
Block copy_aliasing_scalars(Context *cx, LoopCode *code, const Statement *statement,
                            const Target *target);

#endif
