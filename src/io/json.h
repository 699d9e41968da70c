/* Tensors as JSON: nested lists of numbers, true, false, "nan", "inf" and "-inf". */
#ifndef GRADC_IO_JSON_H
#define GRADC_IO_JSON_H

#include "io/collection.h"
#include "io/file.h"

/* The tensors of one object, with those of a nested object named by their paths. A list of objects
 * gives a tensor for each key, and a document that is one tensor gives it the name "". Each is of
 * bool, i64 or f64, whichever first holds it all. An empty list hides the axes after it. */
NamedArrays select_json(Context *cx, const char *path, Bytes bytes, const EntryFilter *selection);

/* The inverse, on one line. Names must need no escapes, and a struct's fields be adjacent. */
const char *encode_json(Context *cx, NamedArrays arrays);

#endif
