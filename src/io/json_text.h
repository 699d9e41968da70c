/* JSON as Python writes it, with NaN, Infinity and integers of any size. */
#ifndef GRADC_IO_JSON_TEXT_H
#define GRADC_IO_JSON_TEXT_H

#include "io/file.h"

#include <jansson.h>

/* Those words become strings, and an integer past 64 bits a real. It lasts as long as `cx`. */
json_t *load_json(Context *cx, const char *path, Bytes bytes);

/* Has a new value released with the context. Fails if it is NULL. */
json_t *keep_json(Context *cx, json_t *json);

#endif
