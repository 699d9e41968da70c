/* The order of a kernel's loops. */
#ifndef GRADC_LOWER_LOOP_ORDER_H
#define GRADC_LOWER_LOOP_ORDER_H

#include "loops/kernel.h"
#include "target/target.h"

/* Whether the last of several writes to one element must win. */
bool keeps_order(const Kernel *kernel);

/* By their strides, for a schedule that has its vectors. */
void order_loops(Kernel *kernel);

/* Makes one loop of any that continue each other. The outer axes stay, with size 1. */
void join_axes(Kernel *kernel);

/* Axes of size 1 make no loop, so they may as well go first among their kind. */
void raise_joined_axes(Kernel *kernel);

/* Interchanges the loops around a product's register tile, if far less is then fetched again. */
void order_tiles_for_cache(Kernel *kernel, const Target *target);

/* That the kernel fetches, with its schedule's tile and order. */
double bytes_into_nearest_cache(const Kernel *kernel);

#endif
