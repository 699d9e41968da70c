/* The order in which a chain of integer layers makes its rows, each only when it is needed, and how
 * many of them must then be kept. */
#ifndef GRADC_LOWER_ROW_SCHEDULE_H
#define GRADC_LOWER_ROW_SCHEDULE_H

#include "loops/layer_chain.h"

enum { MOST_LINKS = 40, MOST_TURNS = 4096 };

/* Sources that are no link: a whole tensor, and one that `overwriter` would overwrite. */
enum { FROM_OUTSIDE = -1, FROM_OVERWRITTEN = -2 };

typedef struct {
    const IntegerLayer *layer;
    int sources[2]; /* earlier links */
    bool is_whole;  /* its result is read outside the chain */
    int64_t rows_made, ring_rows;
} ScheduledLink;

typedef struct {
    ScheduledLink links[MOST_LINKS];
    int link_count;
    int overwriter; /* a link, or FROM_OUTSIDE */

    uint8_t order[MOST_TURNS];
    int turn_count;
    bool overwrites_too_soon;
} RowSchedule;

/* Unless there is only one link, their turns must add up to no more than MOST_TURNS. */
void schedule_rows(RowSchedule *schedule);

static inline int64_t row_bytes(ImageShape shape) {
    return shape.width * shape.channels;
}

#endif
