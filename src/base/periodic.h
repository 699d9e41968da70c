/* Finds where a long table of integers repeats itself with a shift, so that a loop can replace it.
 */
#ifndef GRADC_BASE_PERIODIC_H
#define GRADC_BASE_PERIODIC_H

#include "base/vector.h"

/* In a periodic stretch, each item exceeds the one a period before by the same amount, and `count`
 * is a multiple of the period. In any other, `period` is `count`. */
typedef struct {
    int first, count, period;
} Stretch;

typedef VECTOR(Stretch) Stretches;

/* A few stretches that cover the items in order, and suit both tables. They may be the same. */
Stretches find_stretches(Context *cx, const int32_t *one, const int32_t *other, int count);

static inline int32_t shift_per_period(Stretch stretch, const int32_t *table) {
    if (stretch.period == stretch.count) return 0;
    return table[stretch.first + stretch.period] - table[stretch.first];
}

#endif
