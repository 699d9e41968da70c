/* NAME=FILE.bin: the bytes of a struct, or of an array of them, as the generated C lays it out. */
#ifndef GRADC_CLI_STRUCT_IMAGE_H
#define GRADC_CLI_STRUCT_IMAGE_H

#include "cli/read_inputs.h"

bool is_struct_image(const Inputs *inputs, const char *name, const char *value);

/* The model's sizes must be settled. A field that has an operand of its own keeps that. */
void read_struct_image(Context *cx, Inputs *inputs, const char *name, const char *path);

#endif
