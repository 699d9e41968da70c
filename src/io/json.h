/* Tensors as JSON: nested lists of numbers, true, false, "nan", "inf" and "-inf". */
#ifndef GRADC_IO_JSON_H
#define GRADC_IO_JSON_H

#include "io/array.h"
#include "io/file.h"

/* The tensors of one object, with those of a nested object named by their paths. Each is of bool,
 * i64 or f64, whichever first holds it all. An empty list hides the axes after it. */
NamedArrays parse_json(Context *cx, const char *path, Bytes bytes);

/* The inverse, on one line. Names must need no escapes, and a struct's fields be adjacent. */
const char *encode_json(Context *cx, NamedArrays arrays);

#endif
