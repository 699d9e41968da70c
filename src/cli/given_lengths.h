/* The run-time lengths that a command line's inputs give or imply. */
#ifndef GRADC_CLI_GIVEN_LENGTHS_H
#define GRADC_CLI_GIVEN_LENGTHS_H

#include "cli/read_inputs.h"

/* Gives each length that is not given the rows of the first of its tensors among `given`, and
 * settles the first size of all its tensors. One that nothing implies is `otherwise`, unless that
 * is negative. */
void infer_lengths(Context *cx, Inputs *inputs, Leaves given, int64_t otherwise);

/* Unless it is given already, or `rows` is negative. */
void give_length(Context *cx, Inputs *inputs, const char *name, int64_t rows);

/* Fails unless the input, if there is one, is a whole number from 0 up. Returns it, or else -1. */
int64_t given_length(Context *cx, const Inputs *inputs, const char *name);

#endif
