/* Cache blocking. A large product becomes loops over blocks of the operand that its vectors come
 * from, each small enough to be swept many times in the second-level cache. With many sweeps a
 * block is deep and packed. With few, it is a slab of long rows, read in place, so that fetching it
 * overlaps the arithmetic. A product whose vectors lie along its sum has no such operand: long rows
 * are cut short. */
#ifndef GRADC_LOWER_CACHE_BLOCKING_H
#define GRADC_LOWER_CACHE_BLOCKING_H

#include "loops/loop_code.h"
#include "target/target.h"

/* The statements that replace the kernel statement, or none if it is fine as it is. */
Block block_for_cache(Context *cx, LoopCode *code, const Statement *statement,
                      const Target *target);

#endif
