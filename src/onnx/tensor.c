#include "onnx/tensor.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_FOLLOWED = 1024, MOST_WRITTEN_OUT = 16 };

void add_axis(Importer *im, Shape *shape, const SymbolicSize *length) {
    if (shape->rank == LIMIT_RANK) refuse(im, "a tensor has more than %d axes", LIMIT_RANK);
    if (is_fixed(length) && (length->number < 0 || length->number > LIMIT_TENSOR_ELEMENTS))
        refuse(im, "%" PRId64 " cannot be the length of an axis", length->number);
    shape->dims[shape->rank++] = size_as_length(im->cx, length);
}

Shape vector_shape(Context *cx, int64_t length) {
    return (Shape){1, {size_of(cx, length)}};
}

Shape with_length(Importer *im, const Shape *shape, int axis, const SymbolicSize *length) {
    Shape changed = {0};
    for (int at = 0; at < shape->rank; at++)
        add_axis(im, &changed, at == axis ? length : shape->dims[at]);
    return changed;
}

bool shapes_equal(const Shape *a, const Shape *b) {
    if (a->rank != b->rank) return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (!size_equals(a->dims[axis], b->dims[axis])) return false;
    return true;
}

const SymbolicSize *shape_product(Context *cx, const Shape *shape, int first, int end) {
    const SymbolicSize *product = size_of(cx, 1);
    for (int axis = first; axis < end; axis++)
        product = size_multiply(cx, product, shape->dims[axis]);
    return product;
}

/* Symbolic and empty axes count as 1, so that no product of fixed lengths can exceed this. */
static double fixed_extent(const Shape *shape) {
    double extent = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (is_fixed(shape->dims[axis])) extent *= fmax((double)shape->dims[axis]->number, 1);
    return extent;
}

int followed_count(const Shape *shape) {
    if (fixed_extent(shape) > MOST_FOLLOWED) return -1;
    int count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!is_fixed(shape->dims[axis])) return -1;
        count *= (int)shape->dims[axis]->number;
    }
    return count;
}

const SymbolicSize *agreed_length(Importer *im, const SymbolicSize *a, const SymbolicSize *b) {
    if (is_fixed(a) && is_fixed(b) && a->number != b->number)
        refuse(im, "axes of lengths %" PRId64 " and %" PRId64 " do not match", a->number,
               b->number);
    return is_fixed(b) ? b : a;
}

const SymbolicSize *broadcast_length(Importer *im, const SymbolicSize *a, const SymbolicSize *b) {
    if (size_is(a, 1)) return b;
    if (size_is(b, 1)) return a;
    return is_fixed(a) || is_fixed(b) ? agreed_length(im, a, b) : size_max(im->cx, a, b);
}

Shape broadcast_shape(Importer *im, const Shape *a, const Shape *b) {
    Shape shape = a->rank >= b->rank ? *a : *b;
    for (int back = 1; back <= a->rank && back <= b->rank; back++)
        shape.dims[shape.rank - back] =
            broadcast_length(im, a->dims[a->rank - back], b->dims[b->rank - back]);
    return shape;
}

const SymbolicSize *exact_quotient(Importer *im, const SymbolicSize *length, int64_t parts) {
    if (is_fixed(length) && length->number % parts)
        refuse(im, "%" PRId64 " does not split into %" PRId64 " equal parts", length->number,
               parts);
    return size_divide(im->cx, length, size_of(im->cx, parts));
}

GdCode *code_shape(Importer *im, const Shape *shape) {
    return code_literal(im, sizes_text(im->cx, shape->dims, shape->rank));
}

static GdCode *code_element(Importer *im, Element element, DType dtype) {
    if (!element.size) return code_real(im, element.real, dtype);
    if (dtype == BOOL) return code_literal(im, element.size->number ? "true" : "false");
    GdCode *code = code_size(im, element.size);
    if (!is_float(dtype)) return code;
    return code_literal(im, format(im->cx, "%s(%s)", dtypes[dtype].name, code->pattern));
}

GdCode *code_typed(Importer *im, const OnnxTensor *tensor) {
    bool is_literal = (tensor->elements || tensor->fill) && tensor->code->kind != CODE_WEIGHT;
    bool is_wide = tensor->dtype == I64 || tensor->dtype == F64;
    return is_literal && is_wide ? code_cast(im, tensor->code, tensor->dtype) : tensor->code;
}

const char *tensor_type_text(Context *cx, const OnnxTensor *tensor) {
    const Shape *shape = &tensor->shape;
    return format(cx, "%s%s", dtypes[tensor->dtype].name,
                  shape->rank ? sizes_text(cx, shape->dims, shape->rank) : "");
}

OnnxTensor *new_tensor(Importer *im, DType dtype, Shape shape, GdCode *code) {
    OnnxTensor *tensor = NEW(im->cx, OnnxTensor);
    *tensor = (OnnxTensor){.dtype = dtype, .shape = shape, .code = code};
    if (fixed_extent(&shape) > LIMIT_TENSOR_ELEMENTS)
        refuse(im, "%s has too many elements", tensor_type_text(im->cx, tensor));
    return tensor;
}

static GdCode *code_full(Importer *im, DType dtype, const Shape *shape, Element fill) {
    GdCode *element = code_element(im, fill, dtype);
    if (shape->rank == 0) return element;
    bool is_zero = !fill.size && fill.real == 0 && !signbit(fill.real);
    return as_inline(is_zero ? CALL(im, "zeros", code_shape(im, shape))
                             : CALL(im, "full", code_shape(im, shape), element));
}

/* Takes from `*next` the elements of one tensor of the axes from `axis` on. */
static const char *nested_list(Importer *im, const OnnxTensor *tensor, int axis,
                               const Element **next) {
    if (axis == tensor->shape.rank) return code_element(im, *(*next)++, tensor->dtype)->pattern;
    Strings parts = {0};
    for (int i = 0; i < tensor->shape.dims[axis]->number; i++)
        PUSH(im->cx, parts, nested_list(im, tensor, axis + 1, next));
    return format(im->cx, "[%s]", join(im->cx, parts, ", "));
}

static Array array_of(Context *cx, const OnnxTensor *tensor, int count) {
    int64_t dims[LIMIT_RANK];
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        dims[axis] = tensor->shape.dims[axis]->number;
    Array array = new_array(cx, tensor_type(cx, tensor->dtype, tensor->shape.rank, dims));
    for (int i = 0; i < count; i++) {
        Element element = tensor->elements[i];
        Scalar value =
            element.size ? (Scalar){.whole = element.size->number} : (Scalar){.real = element.real};
        write_element(array.data, tensor->dtype, i, value);
    }
    return array;
}

static bool same_element(Element a, Element b) {
    if (a.size && b.size) return size_equals(a.size, b.size);
    return !a.size && !b.size && a.real == b.real && !signbit(a.real) == !signbit(b.real);
}

static GdCode *code_of_known(Importer *im, const OnnxTensor *tensor, int count) {
    if (count == 0 || tensor->shape.rank == 0 || (tensor->fill && count > 4))
        return code_full(im, tensor->dtype, &tensor->shape, *tensor->fill);
    bool is_symbolic = false;
    for (int i = 0; i < count; i++)
        is_symbolic |= tensor->elements[i].size && !is_fixed(tensor->elements[i].size);
    if (count > MOST_WRITTEN_OUT && !is_symbolic)
        return code_weight(im, array_of(im->cx, tensor, count));
    const Element *next = tensor->elements;
    GdCode *code = code_literal(im, nested_list(im, tensor, 0, &next));
    if (count > 1) as_inline(code)->kind = CODE_EXPRESSION;
    return code;
}

const OnnxTensor *known_tensor(Importer *im, DType dtype, Shape shape, const Element *elements) {
    int count = followed_count(&shape);
    OnnxTensor *tensor = new_tensor(im, dtype, shape, NULL);
    tensor->elements = elements;
    Element zero = {.size = is_float(dtype) ? NULL : size_of(im->cx, 0)};
    tensor->fill = count ? elements : duplicate(im->cx, &zero, 1, sizeof zero);
    for (int i = 1; i < count; i++)
        if (!same_element(elements[0], elements[i])) tensor->fill = NULL;
    tensor->code = code_of_known(im, tensor, count);
    return tensor;
}

const OnnxTensor *filled_tensor(Importer *im, DType dtype, Shape shape, Element fill) {
    int count = followed_count(&shape);
    if (count < 0) {
        OnnxTensor *tensor = new_tensor(im, dtype, shape, code_full(im, dtype, &shape, fill));
        tensor->fill = duplicate(im->cx, &fill, 1, sizeof fill);
        return tensor;
    }
    Element *elements = NEW_ARRAY(im->cx, Element, count);
    for (int i = 0; i < count; i++) elements[i] = fill;
    return known_tensor(im, dtype, shape, elements);
}

Shape shape_of_array(Importer *im, Array array) {
    Shape shape = {0};
    for (int axis = 0; axis < array.type.rank; axis++)
        add_axis(im, &shape, size_of(im->cx, array.type.dims[axis]));
    return shape;
}

const OnnxTensor *weight_tensor(Importer *im, Array array) {
    return new_tensor(im, array.type.dtype, shape_of_array(im, array), code_weight(im, array));
}

Element array_element(Context *cx, Array array, int64_t index) {
    Scalar value = read_element(array.data, array.type.dtype, index);
    return is_float(array.type.dtype) ? (Element){.real = value.real}
                                      : (Element){.size = size_of(cx, value.whole)};
}

const OnnxTensor *constant_tensor(Importer *im, Array array) {
    Shape shape = shape_of_array(im, array);
    int count = followed_count(&shape);
    if (count < 0) return weight_tensor(im, array);
    Element *elements = NEW_ARRAY(im->cx, Element, count);
    for (int i = 0; i < count; i++) elements[i] = array_element(im->cx, array, i);
    return known_tensor(im, array.type.dtype, shape, elements);
}

bool is_known_at_import(const OnnxTensor *tensor) {
    if (!tensor->elements) return tensor->code->kind == CODE_WEIGHT && !tensor->code->is_trained;
    for (int i = 0; i < followed_count(&tensor->shape); i++) {
        const SymbolicSize *size = tensor->elements[i].size;
        if (size && !is_fixed(size)) return false;
    }
    return true;
}

Array value_at_import(Importer *im, const OnnxTensor *tensor) {
    if (tensor->code->kind == CODE_WEIGHT) return tensor->code->array;
    return array_of(im->cx, tensor, followed_count(&tensor->shape));
}

bool is_filled_with(const OnnxTensor *tensor, int64_t number) {
    const Element *fill = tensor->fill;
    return fill && (fill->size ? size_is(fill->size, number) : fill->real == (double)number);
}

const OnnxTensor *reshaped_tensor(Importer *im, const OnnxTensor *x, Shape shape, GdCode *code) {
    const OnnxTensor *source = x->source ? x->source : x;
    if (shapes_equal(&shape, &x->shape)) return x;
    if (shapes_equal(&shape, &source->shape)) return source;
    if (x->fill) return filled_tensor(im, x->dtype, shape, *x->fill);
    if (x->elements && followed_count(&shape) == followed_count(&x->shape))
        return known_tensor(im, x->dtype, shape, x->elements);
    OnnxTensor *tensor = new_tensor(im, x->dtype, shape, as_inline(code));
    tensor->source = source;
    return tensor;
}

const OnnxTensor *reshaped_to(Importer *im, const OnnxTensor *x, Shape shape) {
    return reshaped_tensor(im, x, shape, CALL(im, "reshape", x->code, code_shape(im, &shape)));
}

const OnnxTensor *unsqueezed_tensor(Importer *im, const OnnxTensor *x, Numbers axes) {
    Shape shape = {0};
    const char *entries[LIMIT_RANK];
    for (int axis = 0, next = 0; axis < x->shape.rank + axes.count; axis++) {
        bool is_new = has_number(axes, axis);
        add_axis(im, &shape, is_new ? size_of(im->cx, 1) : x->shape.dims[next++]);
        entries[axis] = is_new ? "None" : NULL;
    }
    return reshaped_tensor(im, x, shape, code_subscript(im, x->code, entries, shape.rank, NULL));
}

const OnnxTensor *tensor_item(Importer *im, const OnnxTensor *x, int axis, int64_t index) {
    const SymbolicSize *length = x->shape.dims[axis];
    if (is_fixed(length) && (index < -length->number || index >= length->number))
        refuse(im, "index %" PRId64 " is outside axis %d of %s", index, axis,
               tensor_type_text(im->cx, x));
    if (axis == 0 && index >= 0 && x->parts.count && size_is(length, x->parts.count))
        return tensor_item(im, x->parts.items[index], 0, 0);
    const char *entries[LIMIT_RANK] = {0};
    entries[axis] = format(im->cx, "%" PRId64, index);
    GdCode *code = code_subscript(im, x->code, entries, x->shape.rank, NULL);

    StridedView whole = broadcast_walk(x, x->shape.rank), walk = {0};
    Shape shape = {0};
    for (int kept = 0; kept < x->shape.rank; kept++) {
        if (kept == axis) continue;
        walk.strides[shape.rank] = whole.strides[kept];
        add_axis(im, &shape, x->shape.dims[kept]);
    }
    if (size_is(length, 1)) return reshaped_tensor(im, x, shape, code);
    if (x->elements)
        walk.offset = (index < 0 ? index + length->number : index) * whole.strides[axis];
    return viewed_tensor(im, x, shape, &walk, code);
}

StridedView broadcast_walk(const OnnxTensor *x, int rank) {
    StridedView walk = {0};
    int64_t stride = 1;
    for (int back = 1; x->elements && back <= x->shape.rank; back++) {
        int64_t length = x->shape.dims[x->shape.rank - back]->number;
        walk.strides[rank - back] = length == 1 ? 0 : stride;
        stride *= length;
    }
    return walk;
}

Element walked_element(const OnnxTensor *x, const StridedView *walk, const Shape *shape,
                       int index) {
    int64_t position = walk->offset, rest = index;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        position += rest % shape->dims[axis]->number * walk->strides[axis];
        rest /= shape->dims[axis]->number;
    }
    return x->elements[position];
}

const OnnxTensor *viewed_tensor(Importer *im, const OnnxTensor *x, Shape shape,
                                const StridedView *walk, GdCode *code) {
    if (x->fill) return filled_tensor(im, x->dtype, shape, *x->fill);
    int count = followed_count(&shape);
    if (!x->elements || !walk || count < 0) return new_tensor(im, x->dtype, shape, code);
    Element *elements = NEW_ARRAY(im->cx, Element, count);
    for (int i = 0; i < count; i++) elements[i] = walked_element(x, walk, &shape, i);
    return known_tensor(im, x->dtype, shape, elements);
}
