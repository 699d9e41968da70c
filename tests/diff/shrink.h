/* Makes a failing random model small, by dropping and zeroing the choices that made it. */
#ifndef GRADC_TESTS_DIFF_SHRINK_H
#define GRADC_TESTS_DIFF_SHRINK_H

#include "diff/generator.h"

typedef bool StillFails(const Choices *script, void *state);

RandomModel shrink_model(Context *cx, RandomModel model, StillFails *still_fails, void *state);

#endif
