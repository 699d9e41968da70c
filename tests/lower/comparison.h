/* Optimised code beside plain code. */
#ifndef GRADC_TESTS_LOWER_COMPARISON_H
#define GRADC_TESTS_LOWER_COMPARISON_H

#include "base/vector.h"

/* Fails unless each export gives finite results, and the same ones as it does unoptimised on
 * libtcc, on `random_arguments`. */
void compare_with_plain_code(Context *cx, const char *model);

#endif
