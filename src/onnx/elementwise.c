/* Operators that treat each element alike. */
#include "onnx/fold.h"
#include "onnx/names.h"
#include "onnx/operators.h"
#include "onnx/tensor_data.h"

#include <math.h>

static const OnnxTensor *number_input(Importer *im, int index) {
    const OnnxTensor *x = input_at(im, index);
    if (x->dtype == BOOL) refuse(im, "input %d must be a number, but is bool", index + 1);
    return x;
}

static const OnnxTensor *bool_input(Importer *im, int index) {
    return input_like(im, index, &(OnnxTensor){.dtype = BOOL});
}

static const OnnxTensor *scalar_of(Importer *im, DType dtype, int64_t number) {
    Element element = is_float(dtype) ? (Element){.real = (double)number}
                                      : (Element){.size = size_of(im->cx, number)};
    return filled_tensor(im, dtype, (Shape){0}, element);
}

static void apply_function(Importer *im, const OnnxTensor *x) {
    const OnnxTensor *folded = fold_function(im, x, im->op->fold);
    GdCode *code = code_narrowed(im, CALL(im, im->op->function, x->code), x->dtype);
    set_output(im, 0, folded ? folded : new_tensor(im, x->dtype, x->shape, code));
}

void convert_function(Importer *im) {
    apply_function(im, float_input(im, 0));
}

void convert_signed_function(Importer *im) {
    apply_function(im, number_input(im, 0));
}

static const OnnxTensor *folded_or(Importer *im, const OnnxTensor *a, const char *operation,
                                   const OnnxTensor *b, DType dtype, GdCode *code) {
    Shape shape = broadcast_shape(im, &a->shape, &b->shape);
    const OnnxTensor *folded = fold_pair(im, a, operation, b, dtype, shape);
    return folded ? folded : new_tensor(im, dtype, shape, code);
}

/* A constant such as [0.5] is written 0.5 where its axes add nothing to those of `other`. */
static GdCode *code_beside(Importer *im, const OnnxTensor *x, const OnnxTensor *other) {
    bool is_one_number = x->fill && followed_count(&x->shape) == 1;
    return is_one_number && !other->fill && x->shape.rank <= other->shape.rank
               ? as_scalar(im, x)->code
               : x->code;
}

static const OnnxTensor *combined(Importer *im, const OnnxTensor *a, const char *operation,
                                  const OnnxTensor *b) {
    GdCode *left = code_beside(im, a, b), *right = code_beside(im, b, a);
    bool is_function = is_name_character(operation[0]);
    GdCode *code =
        is_function ? CALL(im, operation, left, right) : code_infix(im, left, operation, right);
    return folded_or(im, a, operation, b, a->dtype, code_narrowed(im, code, a->dtype));
}

void convert_negation(Importer *im) {
    const OnnxTensor *x = number_input(im, 0);
    GdCode *code = code_narrowed(im, code_prefix(im, "-", x->code), x->dtype);
    set_output(im, 0, folded_or(im, x, "*", scalar_of(im, x->dtype, -1), x->dtype, code));
}

void convert_not(Importer *im) {
    const OnnxTensor *x = bool_input(im, 0);
    GdCode *code = code_prefix(im, "not", x->code);
    set_output(im, 0, folded_or(im, x, "==", scalar_of(im, BOOL, 0), BOOL, code));
}

void convert_reciprocal(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    set_output(im, 0, combined(im, scalar_of(im, x->dtype, 1), "/", x));
}

/* Before opset 7, `b` lines up with the axes of `a` from `axis` on, and not with its last ones. */
static const OnnxTensor *aligned(Importer *im, const OnnxTensor *a, const OnnxTensor *b) {
    if (!ATTRIBUTE(im, "axis", INT)) return b;
    if (im->opset >= 7) refuse(im, "the attribute 'axis' ended with opset 6");
    if (!int_attribute(im, "broadcast", 0) || b->shape.rank == 0) return b;
    int axis = checked_axis(im, int_attribute(im, "axis", 0), a->shape.rank);
    if (followed_count(&b->shape) == 1) return b;
    require_rank(im, b, 0, a->shape.rank - axis);
    return unsqueezed_tensor(im, b, number_range(im->cx, b->shape.rank, a->shape.rank - axis));
}

static const OnnxTensor *right_operand(Importer *im, const OnnxTensor *a) {
    return aligned(im, a, input_like(im, 1, a));
}

void convert_arithmetic(Importer *im) {
    const OnnxTensor *a = number_input(im, 0);
    set_output(im, 0, combined(im, a, im->op->function, right_operand(im, a)));
}

static void apply_predicate(Importer *im, const OnnxTensor *a) {
    const OnnxTensor *b = right_operand(im, a);
    const char *symbol = im->op->function;
    set_output(im, 0, folded_or(im, a, symbol, b, BOOL, code_infix(im, a->code, symbol, b->code)));
}

void convert_comparison(Importer *im) {
    apply_predicate(im, input_at(im, 0));
}

void convert_logic(Importer *im) {
    apply_predicate(im, bool_input(im, 0));
}

void convert_divide(Importer *im) {
    const OnnxTensor *a = number_input(im, 0), *b = right_operand(im, a);
    GdCode *truncated = code_narrowed(im, CALL(im, "trunc_div", a->code, b->code), a->dtype);
    set_output(im, 0,
               is_float(a->dtype) ? combined(im, a, "/", b)
                                  : folded_or(im, a, "/", b, a->dtype, truncated));
}

void convert_modulo(Importer *im) {
    const OnnxTensor *a = number_input(im, 0), *b = right_operand(im, a);
    if (!int_attribute(im, "fmod", 0)) {
        set_output(im, 0, combined(im, a, "%", b));
        return;
    }
    GdCode *magnitude = code_infix(im, CALL(im, "abs", a->code), "%", CALL(im, "abs", b->code));
    GdCode *code = code_infix(im, CALL(im, "sign", a->code), "*", magnitude);
    set_result(im, a->dtype, broadcast_shape(im, &a->shape, &b->shape),
               code_narrowed(im, code, a->dtype));
}

/* The exponent may have any type, and the result has that of the base. */
void convert_power(Importer *im) {
    const OnnxTensor *a = number_input(im, 0), *b = aligned(im, a, number_input(im, 1));
    bool is_mixed = !is_float(a->dtype) && is_float(b->dtype);
    GdCode *code = code_infix(im, is_mixed ? code_cast(im, a->code, F64) : a->code, "^", b->code);
    if (!is_float(a->dtype) || b->dtype > a->dtype) code = code_cast(im, code, a->dtype);
    set_output(im, 0, folded_or(im, a, "^", b, a->dtype, code));
}

static const OnnxTensor *all_combined(Importer *im) {
    const OnnxTensor *total = number_input(im, 0);
    for (int i = 1; i < input_count(im); i++)
        total = combined(im, total, im->op->function, input_like(im, i, total));
    return total;
}

void convert_variadic(Importer *im) {
    set_output(im, 0, all_combined(im));
}

void convert_mean(Importer *im) {
    const OnnxTensor *count = scalar_of(im, float_input(im, 0)->dtype, input_count(im));
    set_output(im, 0, combined(im, all_combined(im), "/", count));
}

void convert_where(Importer *im) {
    const OnnxTensor *condition = bool_input(im, 0), *a = input_at(im, 1),
                     *b = input_like(im, 2, a);
    Shape sides = broadcast_shape(im, &a->shape, &b->shape);
    Shape shape = broadcast_shape(im, &condition->shape, &sides);
    const OnnxTensor *folded = fold_where(im, condition, a, b, shape);
    GdCode *first = b->elements || b->fill ? code_typed(im, a) : a->code;
    GdCode *code = code_narrowed(im, CALL(im, "where", condition->code, first, b->code), a->dtype);
    set_output(im, 0, folded ? folded : new_tensor(im, a->dtype, shape, code));
}

static const OnnxTensor *cast_tensor(Importer *im, const OnnxTensor *x, DType dtype) {
    const OnnxTensor *cast = x->dtype == dtype ? x : fold_cast(im, x, dtype);
    return cast ? cast : new_tensor(im, dtype, x->shape, as_inline(code_cast(im, x->code, dtype)));
}

/* `saturate` and `round_mode` concern only 8-bit floats. */
void convert_cast(Importer *im) {
    int64_t to = int_attribute(im, "to", 0);
    DType dtype = dtype_of_onnx(im, to);
    const OnnxTensor *x = cast_tensor(im, input_at(im, 0), dtype);
    if (is_half(to)) {
        GdCode *bfloat =
            keyword_flag(im, "bfloat", to == ONNX__TENSOR_PROTO__DATA_TYPE__BFLOAT16, false);
        x = new_tensor(im, dtype, x->shape, CALL(im, "round_to_half", x->code, bfloat));
    }
    set_output(im, 0, x);
}

void convert_cast_like(Importer *im) {
    set_output(im, 0, cast_tensor(im, input_at(im, 0), input_at(im, 1)->dtype));
}

void convert_is_nan(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    set_result(im, BOOL, x->shape, CALL(im, "isnan", x->code));
}

void convert_is_inf(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    bool low = int_attribute(im, "detect_negative", 1),
         high = int_attribute(im, "detect_positive", 1);
    GdCode *sought = code_real(im, low ? -INFINITY : high ? INFINITY : NAN, x->dtype);
    set_result(im, BOOL, x->shape,
               low && high ? CALL(im, "isinf", x->code) : code_infix(im, x->code, "==", sought));
}

/* NULL if there is none. */
static const OnnxTensor *clip_bound(Importer *im, const OnnxTensor *x, const char *attribute,
                                    int index) {
    const OnnxTensor *bound = optional_input_like(im, index, x);
    if (!ATTRIBUTE(im, attribute, FLOAT)) return bound ? as_scalar(im, bound) : NULL;
    if (bound || !is_float(x->dtype))
        refuse(im, "the attribute '%s' ended with opset 10", attribute);
    return filled_tensor(im, x->dtype, (Shape){0},
                         (Element){.real = float_attribute(im, attribute, 0)});
}

void convert_clip(Importer *im) {
    const OnnxTensor *x = number_input(im, 0);
    const OnnxTensor *low = clip_bound(im, x, "min", 1), *high = clip_bound(im, x, "max", 2);
    if (is_float(x->dtype) && (low || high)) {
        /* Unlike maximum and minimum, clip passes the whole gradient at a bound. */
        GdCode *code = CALL(im, "clip", x->code, low ? low->code : code_real(im, -INFINITY, F64),
                            high ? high->code : code_real(im, INFINITY, F64));
        set_result(im, x->dtype, x->shape, code);
        return;
    }
    if (low) x = combined(im, x, "maximum", low);
    set_output(im, 0, high ? combined(im, x, "minimum", high) : x);
}
