/* Text files as editors and spreadsheets save them. */
#ifndef GRADC_IO_ENCODING_H
#define GRADC_IO_ENCODING_H

#include "io/file.h"

/* Drops a byte-order mark, and turns UTF-16 that has one into UTF-8. Fails on a binary file. */
Bytes decode_text(Context *cx, const char *path, Bytes bytes);

/* A file's text for a message: shortened if long, with control characters escaped. NULL is "". */
const char *printable(Context *cx, const char *text);

#endif
