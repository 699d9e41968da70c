/* NumPy's .npy format, versions 1 to 3. */
#ifndef GRADC_IO_NPY_H
#define GRADC_IO_NPY_H

#include "io/array.h"
#include "io/file.h"

/* Takes either byte order and either axis order. A number type that the language lacks becomes the
 * next that holds it: float16 f32, uint16 i32, uint32 and uint64 i64. Errors name `path`. The
 * array lies within `bytes` if it needs no decoding. */
Array parse_npy(Context *cx, Span at, const char *path, Bytes bytes);

/* read_file, within the limit on data files, then parse_npy. */
Array read_npy(Context *cx, Span at, const char *path);

Bytes encode_npy(Context *cx, Array array);

/* As NumPy saves a `bytes`. */
Bytes encode_npy_text(Context *cx, const char *text);

#endif
