/* Operators that construct a tensor from constants and sizes. */
#include "onnx/operators.h"
#include "onnx/tensor_data.h"

#include <math.h>

static Array vector_of(Importer *im, DType dtype, const void *items, size_t count) {
    int64_t length = (int64_t)count;
    return (Array){tensor_type(im->cx, dtype, 1, &length), (void *)items};
}

static Array constant_value(Importer *im) {
    if (im->node->n_attribute != 1) refuse(im, "it must have exactly one value");
    const Onnx__AttributeProto *given = im->node->attribute[0];
    if (ATTRIBUTE(im, "value", TENSOR)) return stored_array(im, given->t);
    if (ATTRIBUTE(im, "value_float", FLOAT)) return (Array){scalar_type(F32), (void *)&given->f};
    if (ATTRIBUTE(im, "value_int", INT)) return (Array){scalar_type(I64), (void *)&given->i};
    if (ATTRIBUTE(im, "value_floats", FLOATS))
        return vector_of(im, F32, given->floats, given->n_floats);
    if (ATTRIBUTE(im, "value_ints", INTS)) return vector_of(im, I64, given->ints, given->n_ints);
    abandon_subject(im);
}

void convert_constant(Importer *im) {
    set_output(im, 0, constant_tensor(im, constant_value(im)));
}

void convert_constant_of_shape(Importer *im) {
    const Onnx__AttributeProto *given = ATTRIBUTE(im, "value", TENSOR);
    Array value = given ? stored_array(im, given->t) : new_array(im->cx, scalar_type(F32));
    if (element_count(value.type) != 1) refuse(im, "its value must have one element");
    Shape shape = static_shape(im, 0);
    set_output(im, 0, filled_tensor(im, value.type.dtype, shape, array_element(im->cx, value, 0)));
}

static int clamped_axis(int64_t axis, int rank) {
    return (int)(axis < -rank ? 0 : axis < 0 ? axis + rank : axis < rank ? axis : rank);
}

void convert_shape(Importer *im) {
    const Shape *shape = &input_at(im, 0)->shape;
    int start = clamped_axis(int_attribute(im, "start", 0), shape->rank);
    int end = clamped_axis(int_attribute(im, "end", shape->rank), shape->rank);
    int count = end > start ? end - start : 0;
    Element *elements = NEW_ARRAY(im->cx, Element, count);
    for (int i = 0; i < count; i++) elements[i].size = shape->dims[start + i];
    set_output(im, 0, known_tensor(im, I64, vector_shape(im->cx, count), elements));
}

void convert_size(Importer *im) {
    const Shape *shape = &input_at(im, 0)->shape;
    Element count = {.size = shape_product(im->cx, shape, 0, shape->rank)};
    set_output(im, 0, filled_tensor(im, I64, (Shape){0}, count));
}

void convert_eye_like(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    require_rank(im, x, 2, 2);
    DType dtype =
        ATTRIBUTE(im, "dtype", INT) ? dtype_of_onnx(im, int_attribute(im, "dtype", 0)) : x->dtype;
    GdCode *code = CALL(im, "eye", code_size(im, x->shape.dims[0]), code_size(im, x->shape.dims[1]),
                        keyword_number(im, "k", int_attribute(im, "k", 0), 0));
    set_result(im, dtype, x->shape, code_cast(im, code, dtype));
}

/* PyTorch's arange may count in floats, and often still by whole numbers. NULL for a fraction. */
static const SymbolicSize *range_bound(Importer *im, int index) {
    const OnnxTensor *bound = as_scalar(im, input_like(im, index, input_at(im, 0)));
    const SymbolicSize *size = static_size(im, index);
    return bound->fill && (bound->fill->size || bound->fill->real == (double)size->number) ? size
                                                                                           : NULL;
}

static void set_fractional_range(Importer *im) {
    DType dtype = float_input(im, 0)->dtype;
    double start = static_reals(im, NULL, 0).items[0], stop = static_reals(im, NULL, 1).items[0],
           step = static_reals(im, NULL, 2).items[0], count = ceil((stop - start) / step);
    if (!(count <= LIMIT_TENSOR_ELEMENTS)) refuse(im, "its range is too long");
    Shape shape = vector_shape(im->cx, (int64_t)fmax(count, 0));
    GdCode *steps = code_cast(im, CALL(im, "arange", code_size(im, shape.dims[0])), dtype);
    steps = code_infix(im, code_real(im, step, dtype), "*", steps);
    set_result(im, dtype, shape, code_infix(im, code_real(im, start, dtype), "+", steps));
}

void convert_range(Importer *im) {
    Context *cx = im->cx;
    const SymbolicSize *start = range_bound(im, 0), *stop = range_bound(im, 1),
                       *step = range_bound(im, 2);
    if (!start || !stop || !step) {
        set_fractional_range(im);
        return;
    }
    if (!is_fixed(step) || step->number == 0 || fabs((double)step->number) > INT32_MAX)
        refuse(im, "a step of %s is not supported", size_text(cx, step));
    int64_t direction = step->number < 0 ? -1 : 1, stride = direction * step->number;
    const SymbolicSize *distance = size_times(cx, size_subtract(cx, stop, start), direction);
    const SymbolicSize *length =
        size_divide(cx, size_plus(cx, distance, stride - 1), size_of(cx, stride));
    Shape shape = {0};
    add_axis(im, &shape, size_max(cx, length, size_of(cx, 0)));

    bool is_plain = size_is(start, 0) && size_is(step, 1);
    GdCode *code = CALL(im, "arange", is_plain ? NULL : code_size(im, start), code_size(im, stop),
                        size_is(step, 1) ? NULL : code_size(im, step));
    DType dtype = input_at(im, 0)->dtype;
    OnnxTensor *range = new_tensor(im, dtype, shape, as_inline(code_cast(im, code, dtype)));
    /* Exporters count out lists of axes. */
    int count = followed_count(&shape);
    Element *elements =
        dtype == I64 && count >= 0 && count <= LIMIT_RANK ? NEW_ARRAY(cx, Element, count) : NULL;
    for (int i = 0; elements && i < count; i++)
        elements[i].size = size_plus(cx, start, i * step->number);
    set_output(im, 0, elements ? known_tensor(im, dtype, shape, elements) : range);
}

void convert_one_hot(Importer *im) {
    const OnnxTensor *indices = input_at(im, 0), *values = input_at(im, 2);
    const SymbolicSize *depth = static_size(im, 1);
    require_rank(im, values, 1, 1);
    agreed_length(im, values->shape.dims[0], size_of(im->cx, 2));
    int rank = indices->shape.rank,
        axis = checked_axis(im, int_attribute(im, "axis", -1), rank + 1);
    Shape shape = {0};
    for (int i = 0; i <= rank; i++)
        add_axis(im, &shape, i == axis ? depth : indices->shape.dims[i - (i > axis)]);

    GdCode *hot = is_float(indices->dtype) ? code_cast(im, indices->code, I64) : indices->code;
    if (im->opset >= 11) hot = CALL(im, "wrap_index", hot, code_size(im, depth));
    GdCode *code = CALL(im, "one_hot", hot, code_size(im, depth),
                        keyword(im, "on", code_typed(im, tensor_item(im, values, 0, 1))),
                        keyword(im, "off", tensor_item(im, values, 0, 0)->code),
                        keyword_number(im, "axis", axis, rank));
    set_result(im, values->dtype, shape, code_narrowed(im, code, values->dtype));
}
