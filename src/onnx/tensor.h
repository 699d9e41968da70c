/* What the importer knows of each value in the model: its type, the code that computes it and, for
 * the small constants that shape arithmetic is made of, its elements. */
#ifndef GRADC_ONNX_TENSOR_H
#define GRADC_ONNX_TENSOR_H

#include "base/limits.h"
#include "onnx/gd_code.h"

typedef struct {
    int rank;
    const SymbolicSize *dims[LIMIT_RANK];
} Shape;

/* `size` for integers and bools, and for a float that was cast from a symbolic size. */
typedef struct {
    const SymbolicSize *size;
    double real;
} Element;

typedef struct OnnxTensor OnnxTensor;
typedef VECTOR(const OnnxTensor *) OnnxTensors;

struct OnnxTensor {
    DType dtype;
    Shape shape;
    GdCode *code;
    const Element *elements;  /* all of them, or NULL */
    const Element *fill;      /* what every one is, or NULL */
    const OnnxTensor *source; /* a tensor of which this is only a reshaping, or NULL */
    OnnxTensors parts; /* if it was joined along its first axis from these, all of one shape */
    bool is_sequence;  /* and then it is nothing but its `parts` */
};

void add_axis(Importer *im, Shape *shape, const SymbolicSize *length);
Shape vector_shape(Context *cx, int64_t length);
Shape with_length(Importer *im, const Shape *shape, int axis, const SymbolicSize *length);
bool shapes_equal(const Shape *a, const Shape *b);

/* The product of the lengths of axes `first` up to but not including `end`. */
const SymbolicSize *shape_product(Context *cx, const Shape *shape, int first, int end);

/* How many elements there are, or -1 if they are too many to follow one by one. */
int followed_count(const Shape *shape);

/* The length that two axes must both have. Refuses if they cannot. */
const SymbolicSize *agreed_length(Importer *im, const SymbolicSize *a, const SymbolicSize *b);
const SymbolicSize *broadcast_length(Importer *im, const SymbolicSize *a, const SymbolicSize *b);
Shape broadcast_shape(Importer *im, const Shape *a, const Shape *b);

/* Refuses if there must be a remainder. */
const SymbolicSize *exact_quotient(Importer *im, const SymbolicSize *length, int64_t parts);

GdCode *code_shape(Importer *im, const Shape *shape);

/* A literal takes the type of what it meets, so where it may meet none, a wide one needs a cast. */
GdCode *code_typed(Importer *im, const OnnxTensor *tensor);

/* "f32[batch, 3]" */
const char *tensor_type_text(Context *cx, const OnnxTensor *tensor);

OnnxTensor *new_tensor(Importer *im, DType dtype, Shape shape, GdCode *code);
const OnnxTensor *known_tensor(Importer *im, DType dtype, Shape shape, const Element *elements);
const OnnxTensor *filled_tensor(Importer *im, DType dtype, Shape shape, Element fill);
const OnnxTensor *weight_tensor(Importer *im, Array array);

/* Known if it is small, and otherwise a weight. */
const OnnxTensor *constant_tensor(Importer *im, Array array);

/* Whether it is known at import, and then its value. */
bool is_known_at_import(const OnnxTensor *tensor);
Array value_at_import(Importer *im, const OnnxTensor *tensor);

Shape shape_of_array(Importer *im, Array array);
Element array_element(Context *cx, Array array, int64_t index);

/* Whether every element is known to be this number. */
bool is_filled_with(const OnnxTensor *tensor, int64_t number);

/* The elements of `x` in order, under another shape. `code` is used unless something simpler is. */
const OnnxTensor *reshaped_tensor(Importer *im, const OnnxTensor *x, Shape shape, GdCode *code);
const OnnxTensor *reshaped_to(Importer *im, const OnnxTensor *x, Shape shape);

/* With axes of length 1 at these places in the result. */
const OnnxTensor *unsqueezed_tensor(Importer *im, const OnnxTensor *x, Numbers axes);

/* `x[..., index, ...]` on one axis. */
const OnnxTensor *tensor_item(Importer *im, const OnnxTensor *x, int axis, int64_t index);

/* How a view reads its source: from `offset`, moving by a stride along each of its own axes. */
typedef struct {
    int64_t offset;
    int64_t strides[LIMIT_RANK];
} StridedView;

/* The walk that visits a known tensor in order, as if it were broadcast to `rank` axes. */
StridedView broadcast_walk(const OnnxTensor *x, int rank);
Element walked_element(const OnnxTensor *x, const StridedView *walk, const Shape *shape, int index);

/* A selection of x's elements. If they are known and there is a `walk`, `code` is not used. */
const OnnxTensor *viewed_tensor(Importer *im, const OnnxTensor *x, Shape shape,
                                const StridedView *walk, GdCode *code);

#endif
