/* The register tile: how many copies of a kernel's body run side by side along each axis. */
#ifndef GRADC_LOWER_REGISTER_TILES_H
#define GRADC_LOWER_REGISTER_TILES_H

#include "loops/kernel.h"
#include "target/target.h"

/* Sets `copies` and `total_axis` in a schedule that has its vectors and its order. */
void choose_tile(Kernel *kernel, const Target *target);

#endif
