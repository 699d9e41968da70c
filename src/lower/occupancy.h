/* Which elements of an array are taken at which times, for first-fit placement that does not go
 * through every buffer already placed. */
#ifndef GRADC_LOWER_OCCUPANCY_H
#define GRADC_LOWER_OCCUPANCY_H

#include "lower/lifetimes.h"

typedef struct OccupancyNode OccupancyNode;

typedef struct {
    Context *cx;
    int times;
    OccupancyNode *nodes;
    int64_t searches; /* made so far, each binary: the measure of its work */
} Occupancy;

/* An empty array, for lives within 0..times-1. */
Occupancy new_occupancy(Context *cx, int times);

void occupy(Occupancy *occupancy, Interval life, int64_t offset, int64_t size);

/* The lowest offset from which `size` elements are free for the whole life. */
int64_t lowest_free_offset(Occupancy *occupancy, Interval life, int64_t size);

#endif
