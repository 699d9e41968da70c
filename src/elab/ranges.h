/* `range`, whose length may be known only at run time. */
#ifndef GRADC_ELAB_RANGES_H
#define GRADC_ELAB_RANGES_H

#include "elab/elaborator.h"

Value range_value(Elab *e, Value start, Value stop, int64_t step);

/* stop - start, which must be known at compile time. */
int64_t demand_distance(Elab *e, Value start, Value stop);

/* Item `number` of the range. */
Value range_item(Elab *e, const RangeValue *range, Value number);

static inline bool is_run_time_range(Value value) {
    return value.kind == VALUE_RANGE && value.range->count;
}

/* In a loop that has just been opened over such a range: the item of this trip. It adds the guard
 * that the item has not reached the stop, which the caller drops when the loop ends. */
Value enter_run_time_range(Elab *e, const RangeValue *range);

#endif
