/* From the model's names, which may be any text, to names in the language. */
#ifndef GRADC_ONNX_NAMES_H
#define GRADC_ONNX_NAMES_H

#include "base/map.h"

/* Where `word` is among the space-separated `words`, or -1. */
int word_position(const char *words, const char *word);

/* The documented rule: `_` for what a name cannot hold, `v` before a digit, `_` after a keyword. */
const char *clean_name(Context *cx, const char *name);

/* Exporters name a value by its path through the layers: "/encoder/fc1/Gemm_output_0". The layer
 * is all but the last step, and is empty for a name that is no path. */
const char *layer_of(Context *cx, const char *name);

/* Clean, and without what a path repeats or every name has: "encoder_fc1_Gemm". */
const char *short_name(Context *cx, const char *name);

/* A set of names that are in use. A zeroed one is empty. */
typedef struct {
    NameMap suffixes; /* for each name, the last number that was tried after it */
} NameSet;

bool is_taken(const NameSet *set, const char *name);
void take_name(Context *cx, NameSet *set, const char *name);

/* Takes and returns `name`, or else the first of name_2, name_3, ... that is free. */
const char *take_unique_name(Context *cx, NameSet *set, const char *name);

#endif
