/* The operators that only move or select elements. */
#ifndef GRADC_TFLITE_REARRANGING_H
#define GRADC_TFLITE_REARRANGING_H

#include "tflite/translation.h"

void translate_reshape(TfliteTranslation *t);
void translate_transpose(TfliteTranslation *t);
void translate_pad(TfliteTranslation *t);
void translate_slice(TfliteTranslation *t);
void translate_strided_slice(TfliteTranslation *t);
void translate_split(TfliteTranslation *t);
void translate_unpack(TfliteTranslation *t);
void translate_concatenation(TfliteTranslation *t);
void translate_pack(TfliteTranslation *t);
void translate_reduce_max(TfliteTranslation *t);

/* Refuses unless each result is quantised as `x` is. */
void demand_same_scale(TfliteTranslation *t, const TfliteTensor *x);

GdCode *reshaped_code(TfliteTranslation *t, const TfliteTensor *x, Type type);

/* From a width before and a width after for each axis. */
GdCode *widths_code(TfliteTranslation *t, const int64_t *widths, int rank);

/* The axes of the first input that the second lists. */
GdCode *reduced_axes_code(TfliteTranslation *t);

#endif
