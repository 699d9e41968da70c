/* Optimised code beside plain code. */
#ifndef GRADC_TESTS_LOWER_COMPARISON_H
#define GRADC_TESTS_LOWER_COMPARISON_H

#include "base/vector.h"

/* Fails unless each export gives finite results, and the same ones as it does unoptimised on
 * libtcc. Its floats lie between -1 and 1, and its integers from 0 to 7. */
void compare_with_plain_code(Context *cx, const char *model);

#endif
