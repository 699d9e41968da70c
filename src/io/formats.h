/* Binary files that people give in place of text. */
#ifndef GRADC_IO_FORMATS_H
#define GRADC_IO_FORMATS_H

#include "io/file.h"

#define NPY_MAGIC "\x93NUMPY"
#define ZIP_MAGIC "PK\x03\x04"

bool starts_with(Bytes bytes, const char *mark);

/* Fails with the file's format, if that is known, and the way to convert it. */
_Noreturn void refuse_binary(Context *cx, const char *path, Bytes bytes);

#endif
