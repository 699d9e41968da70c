/* Large products that skip the zeros of a rectified factor. That factor is taken a scalar at a
 * time, with a bit for each that says whether it counts, and the other gives the vectors. Skipping
 * leaves little to share in registers, so those come from a block that fits the nearest cache. */
#ifndef GRADC_LOWER_SKIP_ZEROS_H
#define GRADC_LOWER_SKIP_ZEROS_H

#include "loops/loop_code.h"
#include "target/target.h"

/* The statements that replace the kernel statement, or none if it would not gain. */
Block block_to_skip_zeros(Context *cx, LoopCode *code, const Statement *statement,
                          const Target *target);

#endif
