/* Reading the node being translated, and giving it its results. Each of these refuses the node if
 * it is not as the operator needs it. An input that was itself refused ends the node's translation
 * in silence, so a converter reads its attributes first: their faults are then still listed. */
#ifndef GRADC_ONNX_NODE_H
#define GRADC_ONNX_NODE_H

#include "onnx/tensor.h"

/* Stands in the importer's map for a value that could not be translated. */
extern const OnnxTensor refused_tensor;

/* So that what reads a refused value is not refused for that as well. */
void mark_refused(Importer *im, const char *name);

/* Likewise for an input of a function that the call leaves out. */
extern const OnnxTensor absent_tensor;

/* Gives `name` its value, and the value that name if it has none yet. */
void define_tensor(Importer *im, const char *name, const OnnxTensor *tensor);
const OnnxTensor *find_tensor(Importer *im, const char *name);

/* A tensor or a sequence. */
const OnnxTensor *find_value(Importer *im, const char *name);

int input_count(const Importer *im);
const OnnxTensor *input_at(Importer *im, int index);
const OnnxTensor *optional_input(Importer *im, int index);

/* An input that has the element type of `like`. */
const OnnxTensor *input_like(Importer *im, int index, const OnnxTensor *like);
const OnnxTensor *optional_input_like(Importer *im, int index, const OnnxTensor *like);
const OnnxTensor *float_input(Importer *im, int index);
const OnnxTensor *index_input(Importer *im, int index);
OnnxTensors all_inputs(Importer *im);

void require_rank(Importer *im, const OnnxTensor *tensor, int least, int most);
void require_shape(Importer *im, const OnnxTensor *tensor, Shape wanted);

/* The one element of a tensor of any rank. */
const OnnxTensor *as_scalar(Importer *im, const OnnxTensor *tensor);

static inline GdCode *optional_code(const OnnxTensor *tensor) {
    return tensor ? tensor->code : NULL;
}

bool wants_output(const Importer *im, int index);
void set_output(Importer *im, int index, const OnnxTensor *tensor);
void set_result(Importer *im, DType dtype, Shape shape, GdCode *code);

/* NULL if the node has no such attribute. */
const Onnx__AttributeProto *find_attribute(Importer *im, const char *name,
                                           Onnx__AttributeProto__AttributeType type);
#define ATTRIBUTE(im, name, TYPE)                                                                  \
    find_attribute(im, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##TYPE)

int64_t int_attribute(Importer *im, const char *name, int64_t otherwise);
float float_attribute(Importer *im, const char *name, float otherwise);
const char *attribute_string(Importer *im, ProtobufCBinaryData bytes);

/* The position of its value among the words of `choices`, of which the first is the default. */
int choice_attribute(Importer *im, const char *name, const char *choices);
const char *word_attribute(Importer *im, const char *name, const char *choices);

/* One that must be given, and could be the length of an axis. */
int64_t positive_attribute(Importer *im, const char *name);

/* Integers that must be known at import. Older opsets give them as an attribute, and newer ones as
 * an input; `attribute` may be NULL and `index` NO_INPUT. Empty if there is neither. */
enum { NO_INPUT = -1 };
SymbolicSizes static_sizes(Importer *im, const char *attribute, int index);

/* The same, for those that cannot depend on a symbolic size. */
Numbers static_numbers(Importer *im, const char *attribute, int index);

typedef VECTOR(double) Reals;
Reals static_reals(Importer *im, const char *attribute, int index);

/* Inputs that must be given. */
int64_t static_number(Importer *im, int index);
const SymbolicSize *static_size(Importer *im, int index);
Shape static_shape(Importer *im, int index);

/* Counted from 0. */
int checked_axis(Importer *im, int64_t axis, int rank);
Numbers checked_axes(Importer *im, Numbers axes, int rank);

#endif
