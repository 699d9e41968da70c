/* Tensors for people to read. */
#ifndef GRADC_CLI_PRINT_ARRAY_H
#define GRADC_CLI_PRINT_ARRAY_H

#include "io/array.h"

/* Prints "name: f64[2] = [1.0, 2.5]" to standard output, rounded, aligned, and abridged when large.
 * `name` may be NULL. */
void print_array(Context *cx, const char *name, Array array);

/* "1.2 ms", "3.4 s" */
const char *duration_text(Context *cx, double seconds);

#endif
