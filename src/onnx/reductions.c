/* Operators that combine the elements along axes. */
#include "onnx/names.h"
#include "onnx/operators.h"

#include <math.h>

static Shape reduced_shape(Importer *im, const Shape *shape, Numbers axes, bool keeps) {
    Shape reduced = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!has_number(axes, axis))
            add_axis(im, &reduced, shape->dims[axis]);
        else if (keeps)
            add_axis(im, &reduced, size_of(im->cx, 1));
    }
    return reduced;
}

static bool is_one_of(const Importer *im, const char *functions) {
    return word_position(functions, im->op->function) >= 0;
}

/* What ONNX defines as the reduction of no elements, where the language may have an error. */
static Element empty_reduction(Importer *im, DType dtype) {
    double value = is_one_of(im, "max logsumexp") ? -HUGE_VAL
                   : is_one_of(im, "min")         ? HUGE_VAL
                   : is_one_of(im, "mean")        ? nan("")
                                                  : (double)is_one_of(im, "prod");
    if (is_float(dtype)) return (Element){.real = value};
    if (dtype == BOOL) return (Element){.size = size_of(im->cx, value > 0)};
    return (Element){
        .size = size_of(im->cx, convert_scalar((Scalar){.real = value}, F64, dtype).whole)};
}

/* Exporters find the number of elements as the product of a shape. */
static Element whole_reduction(Importer *im, const OnnxTensor *x) {
    const SymbolicSize *total = empty_reduction(im, x->dtype).size;
    for (int i = 0; i < followed_count(&x->shape); i++)
        total =
            (is_one_of(im, "sum") ? size_add : size_multiply)(im->cx, total, x->elements[i].size);
    return (Element){.size = total};
}

static GdCode *reduction_code(Importer *im, const OnnxTensor *x, Numbers axes, bool keeps) {
    bool through_float = !is_float(x->dtype) && is_one_of(im, "mean norm logsumexp");
    GdCode *operand = through_float ? code_cast(im, x->code, F64) : x->code;
    GdCode *code =
        CALL(im, im->op->function, operand,
             axes.count < x->shape.rank ? keyword(im, "axis", code_numbers(im, axes)) : NULL,
             keyword_flag(im, "keepdims", keeps, false));
    return through_float ? code_cast(im, code, x->dtype) : code_narrowed(im, code, x->dtype);
}

static const OnnxTensor *reduced(Importer *im, const OnnxTensor *x, Numbers axes, bool keeps) {
    if (axes.count == 0) {
        GdCode *magnitude = code_narrowed(im, CALL(im, "abs", x->code), x->dtype);
        return is_one_of(im, "norm") ? new_tensor(im, x->dtype, x->shape, magnitude) : x;
    }
    Shape shape = reduced_shape(im, &x->shape, axes, keeps);
    FOR_EACH(axis, axes)
        if (size_is(x->shape.dims[axis], 0))
            return filled_tensor(im, x->dtype, shape, empty_reduction(im, x->dtype));
    if (x->elements && x->dtype == I64 && axes.count == x->shape.rank && is_one_of(im, "sum prod"))
        return filled_tensor(im, I64, shape, whole_reduction(im, x));
    return new_tensor(im, x->dtype, shape, reduction_code(im, x, axes, keeps));
}

static const OnnxTensor *reduced_as_asked(Importer *im, const OnnxTensor *x) {
    Numbers axes = checked_axes(im, static_numbers(im, "axes", 1), x->shape.rank);
    if (axes.count == 0 && !int_attribute(im, "noop_with_empty_axes", 0))
        axes = number_range(im->cx, 0, x->shape.rank);
    return reduced(im, x, axes, int_attribute(im, "keepdims", 1));
}

void convert_reduction(Importer *im) {
    set_output(im, 0, reduced_as_asked(im, input_at(im, 0)));
}

void convert_sum_of_magnitudes(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    set_output(im, 0,
               reduced_as_asked(im, new_tensor(im, x->dtype, x->shape, CALL(im, "abs", x->code))));
}

void convert_sum_of_squares(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    GdCode *squares = code_infix(im, x->code, "^", code_number(im, 2));
    set_output(im, 0, reduced_as_asked(im, new_tensor(im, x->dtype, x->shape, squares)));
}

void convert_log_of_sum(Importer *im) {
    const OnnxTensor *total = reduced_as_asked(im, float_input(im, 0));
    set_result(im, total->dtype, total->shape, CALL(im, "log", total->code));
}

void convert_global_pool(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    require_rank(im, x, 2, LIMIT_RANK);
    set_output(im, 0, reduced(im, x, number_range(im->cx, 2, x->shape.rank), true));
}

static GdCode *flipped(Importer *im, GdCode *code, int axis) {
    return CALL(im, "flip", code, code_number(im, axis));
}

static GdCode *axis_unless_vector(Importer *im, int axis, int rank) {
    return rank > 1 ? keyword(im, "axis", code_number(im, axis)) : NULL;
}

void convert_arg_extreme(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    int axis = checked_axis(im, int_attribute(im, "axis", 0), x->shape.rank);
    bool takes_last = int_attribute(im, "select_last_index", 0);
    GdCode *code = CALL(im, im->op->function, takes_last ? flipped(im, x->code, axis) : x->code,
                        axis_unless_vector(im, axis, x->shape.rank));
    if (takes_last)
        code = code_infix(im, code_size(im, size_plus(im->cx, x->shape.dims[axis], -1)), "-", code);
    Numbers axes = number_range(im->cx, axis, axis + 1);
    Shape shape = reduced_shape(im, &x->shape, axes, false);
    const OnnxTensor *found = new_tensor(im, I64, shape, code_cast(im, code, I64));
    set_output(im, 0,
               int_attribute(im, "keepdims", 1) ? unsqueezed_tensor(im, found, axes) : found);
}

/* Moved one place along the axis, with what changes no sum or product coming in. */
static GdCode *shifted(Importer *im, GdCode *code, int axis, int rank) {
    const SymbolicSize *before[LIMIT_RANK], *after[LIMIT_RANK];
    const char *entries[LIMIT_RANK] = {0};
    for (int at = 0; at < rank; at++) {
        before[at] = size_of(im->cx, at == axis);
        after[at] = size_of(im->cx, 0);
    }
    entries[axis] = ":-1";
    GdCode *padded = CALL(im, "pad", code, code_widths(im, before, after, rank),
                          is_one_of(im, "cumprod") ? code_number(im, 1) : NULL);
    return code_subscript(im, padded, entries, rank, NULL);
}

void convert_cumulative(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    int rank = x->shape.rank, axis = checked_axis(im, static_number(im, 1), rank);
    bool reverses = int_attribute(im, "reverse", 0);
    GdCode *code = reverses ? flipped(im, x->code, axis) : x->code;
    if (int_attribute(im, "exclusive", 0)) code = shifted(im, code, axis, rank);
    code = CALL(im, im->op->function, code, axis_unless_vector(im, axis, rank));
    set_result(im, x->dtype, x->shape, reverses ? flipped(im, code, axis) : code);
}
