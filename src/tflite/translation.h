/* What the converters of TFLite's operators work with. Each writes its operation on quantised
 * tensors if `is_integer`, and otherwise on floats: in a float model, and around a trained layer.
 */
#ifndef GRADC_TFLITE_TRANSLATION_H
#define GRADC_TFLITE_TRANSLATION_H

#include "onnx/gd_code.h"
#include "onnx/names.h"
#include "tflite/model.h"

/* A tensor's code, in either form. At least one is set once it is defined. */
typedef struct {
    GdCode *quantised, *real;
    bool was_made_real, reaches_weights, is_refused;
    bool shape_is_unknown; /* the file leaves it to run time, and only its elements are right */
    const TfliteOperation *maker;
} TensorCodes;

typedef struct TfliteOperator TfliteOperator;

typedef struct {
    Importer im; /* first, so that an attempt can get back to the rest */
    TfliteModel model;
    TensorCodes *codes; /* by index */
    NameSet layer_names;
    Strings trainable;
    bool *pattern_matched;

    const TfliteOperation *operation; /* being translated */
    const TfliteOperator *row;
    const char *layer;
    bool is_integer, is_trained;
} TfliteTranslation;

struct TfliteOperator {
    const char *name;
    void (*convert)(TfliteTranslation *t); /* NULL if it is not supported */
    const char *layer;                     /* the name of its result, if the model has no better */
    const char *real, *quantised;          /* the library's functions, where a converter asks */
    int code;
    bool has_weights;
    bool reads_one_input; /* the rest say only what the shape of its result does */
};

/* NULL for a code that we have no name for. */
const TfliteOperator *find_tflite_operator(int code);

/* These refuse a tensor that is missing or unsupported. */
const TfliteTensor *tflite_input(TfliteTranslation *t, int position);
const TfliteTensor *tflite_output(TfliteTranslation *t, int position);
const TfliteTensor *usable(TfliteTranslation *t, const TfliteTensor *tensor);
Numbers constant_integers(TfliteTranslation *t, const TfliteTensor *tensor);

GdCode *real_code(TfliteTranslation *t, const TfliteTensor *tensor);
GdCode *quantised_code(TfliteTranslation *t, const TfliteTensor *tensor);
GdCode *operand_code(TfliteTranslation *t, const TfliteTensor *tensor); /* as `is_integer` says */
void define_result(TfliteTranslation *t, int position, GdCode *code);

/* Of a tensor with one scale. The zero point of a `u8` one is that of its values as `i8`. */
GdCode *scale_code(TfliteTranslation *t, const TfliteTensor *tensor);
GdCode *zero_point_code(TfliteTranslation *t, const TfliteTensor *tensor);
bool same_quantisation(const TfliteTensor *a, const TfliteTensor *b);

/* The input that is quantised as its type says, from the `i8` or `u8` code. */
GdCode *as_quantised(TfliteTranslation *t, const TfliteTensor *tensor, GdCode *values);

/* A layer's weights or bias, named "LAYER_role", as `is_integer` says. Filters are on axis 0. */
GdCode *weights_code(TfliteTranslation *t, const TfliteTensor *tensor);
GdCode *bias_code(TfliteTranslation *t, int64_t filters);

#endif
