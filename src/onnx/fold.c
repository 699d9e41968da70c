#include "onnx/fold.h"

#include <math.h>
#include <string.h>

static Element real_element(double value, DType dtype) {
    return (Element){.real = convert_scalar((Scalar){.real = value}, F64, dtype).real};
}

const OnnxTensor *fold_function(Importer *im, const OnnxTensor *x, double (*function)(double)) {
    if (!x->elements || !function || !is_float(x->dtype)) return NULL;
    int count = followed_count(&x->shape);
    Element *elements = NEW_ARRAY(im->cx, Element, count);
    for (int i = 0; i < count; i++) {
        if (x->elements[i].size) return NULL;
        elements[i] = real_element(function(x->elements[i].real), x->dtype);
    }
    return known_tensor(im, x->dtype, x->shape, elements);
}

static bool cast_element(Context *cx, Element *element, DType from, DType to) {
    if (element->size && !is_fixed(element->size)) return to >= I32;
    Scalar value =
        element->size ? (Scalar){.whole = element->size->number} : (Scalar){.real = element->real};
    value = convert_scalar(value, from, to);
    *element =
        is_float(to) ? (Element){.real = value.real} : (Element){.size = size_of(cx, value.whole)};
    return true;
}

const OnnxTensor *fold_cast(Importer *im, const OnnxTensor *x, DType dtype) {
    if (x->fill) {
        Element fill = *x->fill;
        if (!cast_element(im->cx, &fill, x->dtype, dtype)) return NULL;
        return filled_tensor(im, dtype, x->shape, fill);
    }
    if (!x->elements) return NULL;
    int count = followed_count(&x->shape);
    Element *elements = duplicate(im->cx, x->elements, (size_t)count, sizeof *elements);
    for (int i = 0; i < count; i++)
        if (!cast_element(im->cx, &elements[i], x->dtype, dtype)) return NULL;
    return known_tensor(im, dtype, x->shape, elements);
}

static Element broadcast_element(const OnnxTensor *x, const Shape *shape, int index) {
    StridedView walk = broadcast_walk(x, shape->rank);
    return walked_element(x, &walk, shape, index);
}

const OnnxTensor *fold_where(Importer *im, const OnnxTensor *condition, const OnnxTensor *a,
                             const OnnxTensor *b, Shape shape) {
    int count = followed_count(&shape);
    if (count < 0 || !condition->elements || !a->elements || !b->elements) return NULL;
    Element *elements = NEW_ARRAY(im->cx, Element, count);
    for (int i = 0; i < count; i++) {
        bool holds = broadcast_element(condition, &shape, i).size->number;
        elements[i] = broadcast_element(holds ? a : b, &shape, i);
    }
    return known_tensor(im, a->dtype, shape, elements);
}

static bool is(const char *operation, const char *name) {
    return strcmp(operation, name) == 0;
}

static const SymbolicSize *decided(Context *cx, bool holds, bool fails) {
    return holds || fails ? size_of(cx, holds) : NULL;
}

static const SymbolicSize *compare_sizes(Context *cx, const SymbolicSize *a, const char *operation,
                                         const SymbolicSize *b) {
    bool above = size_exceeds(cx, a, b), below = size_exceeds(cx, b, a);
    if (is(operation, "==")) return decided(cx, size_equals(a, b), above || below);
    if (is(operation, ">")) return decided(cx, above, size_at_least(cx, b, a));
    if (is(operation, "<")) return decided(cx, below, size_at_least(cx, a, b));
    if (is(operation, ">=")) return decided(cx, size_at_least(cx, a, b), below);
    if (is(operation, "<=")) return decided(cx, size_at_least(cx, b, a), above);
    return NULL;
}

static const SymbolicSize *combine_sizes(Context *cx, const SymbolicSize *a, const char *operation,
                                         const SymbolicSize *b) {
    if (is(operation, "+")) return size_add(cx, a, b);
    if (is(operation, "-")) return size_subtract(cx, a, b);
    if (is(operation, "*")) return size_multiply(cx, a, b);
    if (is(operation, "minimum") || is(operation, "and")) return size_min(cx, a, b);
    if (is(operation, "maximum") || is(operation, "or")) return size_max(cx, a, b);
    if (is(operation, "%") && b->least > 0)
        return size_subtract(cx, a, size_multiply(cx, size_divide(cx, a, b), b));
    if (is(operation, "/") && b->least > 0) {
        if (is_fixed(a) && is_fixed(b)) return size_of(cx, a->number / b->number);
        if (a->least >= 0) return size_divide(cx, a, b);
        const SymbolicSize *zero = size_of(cx, 0), *negated = size_times(cx, a, -1);
        return size_subtract(cx, size_divide(cx, size_max(cx, a, zero), b),
                             size_divide(cx, size_max(cx, negated, zero), b));
    }
    return compare_sizes(cx, a, operation, b);
}

static bool combine_reals(double a, const char *operation, double b, double *result) {
    switch (operation[0]) {
    case '+': *result = a + b; return true;
    case '-': *result = a - b; return true;
    case '*': *result = a * b; return true;
    case '/': *result = a / b; return true;
    case '^': *result = pow(a, b); return true;
    default: return false;
    }
}

static bool combine_elements(Context *cx, Element a, const char *operation, Element b, DType dtype,
                             Element *result) {
    if (is_float(dtype)) {
        double real;
        if (a.size || b.size || !combine_reals(a.real, operation, b.real, &real)) return false;
        *result = real_element(real, dtype);
        return true;
    }
    if (!a.size || !b.size) return false;
    *result = (Element){.size = combine_sizes(cx, a.size, operation, b.size)};
    return result->size && cast_element(cx, result, I64, dtype);
}

const OnnxTensor *fold_pair(Importer *im, const OnnxTensor *a, const char *operation,
                            const OnnxTensor *b, DType dtype, Shape shape) {
    int count = followed_count(&shape);
    if (count < 0 || !a->elements || !b->elements) return NULL;
    Element *elements = NEW_ARRAY(im->cx, Element, count);
    for (int i = 0; i < count; i++) {
        Element left = broadcast_element(a, &shape, i), right = broadcast_element(b, &shape, i);
        if (!combine_elements(im->cx, left, operation, right, dtype, &elements[i])) return NULL;
    }
    return known_tensor(im, dtype, shape, elements);
}
