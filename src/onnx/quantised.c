/* Operators on quantised tensors. One fixed scale for bytes makes a quantised tensor of the
 * library, which its integer layers take. Anything else is plain arithmetic. */
#include "onnx/quantised.h"

#include "onnx/operators.h"
#include "onnx/tensor_data.h"
#include "onnx/weights.h"

#include <math.h>

/* A scale and a zero point, which may be NULL. A single one has no axes. */
typedef struct {
    const OnnxTensor *scale, *zero_point;
    int axis;
    int64_t block;
} GivenGrid;

static const OnnxTensor *simplest(Importer *im, const OnnxTensor *x) {
    if (followed_count(&x->shape) != 1) return x;
    return as_scalar(im, is_known_at_import(x) ? constant_tensor(im, value_at_import(im, x)) : x);
}

static GivenGrid grid_inputs(Importer *im, int first, int rank, int64_t axis) {
    const OnnxTensor *zero_point = optional_input(im, first + 1);
    GivenGrid grid = {
        simplest(im, float_input(im, first)), zero_point ? simplest(im, zero_point) : NULL, 0,
        int_attribute(im, "block_size", 0) ? positive_attribute(im, "block_size") : 0};
    if (grid.scale->shape.rank) grid.axis = checked_axis(im, axis, rank);
    if (grid.zero_point && grid.zero_point->shape.rank)
        require_shape(im, grid.zero_point, grid.scale->shape);
    return grid;
}

/* So that it broadcasts against `x`. */
static const OnnxTensor *spread(Importer *im, const OnnxTensor *values, const OnnxTensor *x,
                                int axis, int64_t block) {
    if (values->shape.rank == 0) return values;
    const SymbolicSize *length = x->shape.dims[axis];
    if (!block) {
        require_shape(im, values, (Shape){1, {length}});
        return unsqueezed_tensor(im, values, number_range(im->cx, 1, x->shape.rank - axis));
    }
    const SymbolicSize *blocks =
        size_divide(im->cx, size_plus(im->cx, length, block - 1), size_of(im->cx, block));
    require_shape(im, values, with_length(im, &x->shape, axis, blocks));
    const char *entries[LIMIT_RANK] = {0};
    entries[axis] = format(im->cx, ":%s", size_text(im->cx, length));
    GdCode *code = CALL(im, "repeat", values->code, code_number(im, block), code_number(im, axis));
    return new_tensor(im, values->dtype, x->shape,
                      code_subscript(im, code, entries, x->shape.rank, NULL));
}

static bool is_fixed_grid(const GivenGrid *given, DType dtype, QuantisedGrid *grid) {
    const OnnxTensor *scale = given->scale, *zero = given->zero_point;
    if ((dtype != I8 && dtype != U8) || scale->dtype != F32 || scale->shape.rank ||
        !is_known_at_import(scale) ||
        (zero && (zero->shape.rank || zero->dtype != dtype || !is_known_at_import(zero))))
        return false;
    *grid = (QuantisedGrid){(float)scale->fill->real,
                            (zero ? (int)zero->fill->size->number : 0) - (dtype == U8 ? 128 : 0)};
    return grid->scale > 0 && isfinite(grid->scale);
}

/* As `i32`. */
static const OnnxTensor *centred(Importer *im, const OnnxTensor *x, const OnnxTensor *zero_point) {
    if (is_float(x->dtype)) refuse(im, "%s is not quantised", tensor_type_text(im->cx, x));
    if (!zero_point || is_filled_with(zero_point, 0))
        return new_tensor(im, I32, x->shape,
                          x->dtype == I32 ? x->code : code_cast(im, x->code, I32));
    return new_tensor(im, I32, broadcast_shape(im, &x->shape, &zero_point->shape),
                      code_infix(im, x->code, "-", zero_point->code));
}

static const OnnxTensor *quantised(Importer *im, const OnnxTensor *x, GivenGrid given,
                                   DType dtype) {
    if (is_float(dtype) || dtype == BOOL || dtype > I16)
        refuse(im, "it cannot quantise to %s", dtypes[dtype].name);
    QuantisedGrid grid;
    if (x->dtype == F32 && is_fixed_grid(&given, dtype, &grid)) {
        QuantisedForm form = on_grid(im, x, grid);
        GdCode *code = CALL(im, "quantised_values", form.code,
                            keyword_flag(im, "unsigned", dtype == U8, false));
        return with_form(im, new_tensor(im, dtype, x->shape, code), form);
    }
    GdCode *code = CALL(
        im, "round",
        code_infix(im, x->code, "/", spread(im, given.scale, x, given.axis, given.block)->code));
    if (given.zero_point && !is_filled_with(given.zero_point, 0))
        code = code_infix(im, code, "+",
                          spread(im, given.zero_point, x, given.axis, given.block)->code);
    return with_form(im, new_tensor(im, dtype, x->shape, code_cast(im, code, dtype)),
                     (QuantisedForm){.unrounded = x->code});
}

static GdCode *float_values(Importer *im, const OnnxTensor *x, GivenGrid given) {
    const OnnxTensor *zero =
        given.zero_point ? spread(im, given.zero_point, x, given.axis, given.block) : NULL;
    GdCode *scale = spread(im, given.scale, x, given.axis, given.block)->code;
    GdCode *code = code_infix(im, code_cast(im, centred(im, x, zero)->code, F32), "*", scale);
    GdCode *unrounded = quantised_form(im, x)->unrounded;
    if (!unrounded) return code;
    /* Derivatives pass straight through the rounding, but not where it saturated. */
    GdCode *is_near =
        code_infix(im, CALL(im, "abs", code_infix(im, code, "-", unrounded)), "<=", scale);
    return CALL(im, "with_gradient", code,
                CALL(im, "where", is_near, unrounded, code_number(im, 0)));
}

static bool is_constant_grid(const GivenGrid *given) {
    const OnnxTensor *zero = given->zero_point;
    if (zero && (!is_known_at_import(zero) || is_float(zero->dtype) ||
                 !shapes_equal(&zero->shape, &given->scale->shape)))
        return false;
    return !given->block && given->scale->dtype == F32 && is_known_at_import(given->scale);
}

static const OnnxTensor *dequantised(Importer *im, const OnnxTensor *x, GivenGrid given) {
    GdCode *code = float_values(im, x, given);
    QuantisedForm form = {0};
    if (is_fixed_grid(&given, x->dtype, &form.grid)) {
        const QuantisedForm *before = quantised_form(im, x);
        if (before->code && before->grid.scale == form.grid.scale &&
            before->grid.zero_point == form.grid.zero_point)
            form = *before;
        else
            form.code = as_inline(CALL(im, "quantised", code_cast(im, x->code, x->dtype),
                                       code_scale(im, form.grid), optional_code(given.zero_point),
                                       keyword_word(im, "rounding", "onnx", "")));
        code = CALL(im, "dequantise", form.code);
    }
    if (is_known_at_import(x) && is_constant_grid(&given)) {
        form.integers = x;
        form.scales = given.scale;
        form.zero_points = given.zero_point;
        form.axis = given.axis;
    }
    return with_form(im, new_tensor(im, F32, x->shape, code), form);
}

static Scalar item_of(Array array, int64_t index) {
    return read_element(array.data, array.type.dtype, index % element_count(array.type));
}

/* The constant `x` on a constant grid as integers of type `to`, or off it if that is F32. */
static Array converted_values(Importer *im, const OnnxTensor *x, GivenGrid grid, DType to) {
    Array given = value_at_import(im, x), scales = value_at_import(im, grid.scale);
    Array zeros = grid.zero_point ? value_at_import(im, grid.zero_point)
                                  : new_array(im->cx, scalar_type(I32));
    Array values = new_array(im->cx, with_dtype(given.type, to));
    int64_t run = shape_product(im->cx, &x->shape, grid.axis + 1, x->shape.rank)->number;
    for (int64_t i = 0; i < element_count(values.type); i++) {
        Scalar item = item_of(given, i), zero_point = item_of(zeros, i / run);
        double scale = item_of(scales, i / run).real, zero = (double)zero_point.whole;
        double value = to == F32 ? ((double)item.whole - zero) * scale
                                 : rintf((float)item.real / (float)scale) + zero;
        write_element(values.data, to, i, convert_scalar((Scalar){.real = value}, F64, to));
    }
    return values;
}

static GivenGrid own_grid(Importer *im) {
    return grid_inputs(im, 1, input_at(im, 0)->shape.rank, int_attribute(im, "axis", 1));
}

void convert_quantise(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    GivenGrid grid = own_grid(im);
    int64_t asked = int_attribute(im, "output_dtype", 0);
    DType dtype = grid.zero_point ? grid.zero_point->dtype : asked ? dtype_of_onnx(im, asked) : U8;
    const OnnxTensor *y = quantised(im, x, grid, dtype);
    /* A network that was trained to be quantised still has its weights as floats. */
    if (x->dtype == F32 && is_known_at_import(x) && is_constant_grid(&grid)) {
        y = with_form(im, weight_tensor(im, converted_values(im, x, grid, dtype)),
                      (QuantisedForm){.was_float = true});
        y->code->name = format(im->cx, "%s_quantized", or_empty(x->code->name));
    }
    set_output(im, 0, y);
}

static Array dequantised_input(Importer *im) {
    return converted_values(im, input_at(im, 0), own_grid(im), F32);
}

void convert_dequantise(Importer *im) {
    const OnnxTensor *x = input_at(im, 0), *y = dequantised(im, x, own_grid(im));
    bool is_weight = quantised_form(im, y)->integers && !quantised_form(im, x)->was_float;
    const OnnxTensor *trained = is_weight ? trained_stand_in(im, x->code, dequantised_input) : NULL;
    set_output(im, 0, trained ? trained : y);
}

void convert_dynamic_quantise(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    GdCode *call = CALL(im, "quantise_to_fit", x->code);
    set_result(im, U8, x->shape, code_part(im, call, "values"));
    set_output(im, 1, new_tensor(im, F32, (Shape){0}, code_part(im, call, "scale")));
    set_output(im, 2, new_tensor(im, U8, (Shape){0}, code_part(im, call, "zero_point")));
}

/* A vector has a value for each place along `axis`, and more axes broadcast as they are. */
static const OnnxTensor *beside(Importer *im, const OnnxTensor *values, const OnnxTensor *x,
                                int axis) {
    if (!values) return NULL;
    values = simplest(im, values);
    return values->shape.rank == 1 ? spread(im, values, x, checked_axis(im, axis, x->shape.rank), 0)
                                   : values;
}

static const OnnxTensor *centred_input(Importer *im, int index, int zero_index, int axis) {
    const OnnxTensor *x = input_at(im, index);
    return centred(im, x, beside(im, optional_input_like(im, zero_index, x), x, axis));
}

void convert_integer_matmul(Importer *im) {
    set_output(im, 0, matrix_product(im, centred_input(im, 0, 2, -2), centred_input(im, 1, 3, -1)));
}

void convert_integer_conv(Importer *im) {
    set_output(im, 0, convolved(im, centred_input(im, 0, 2, 1), centred_input(im, 1, 3, 0), NULL));
}

/* The integer `sums` of a QLinearConv or QLinearMatMul, as floats. Its grids are inputs 2 to 8. */
static const OnnxTensor *rescaled(Importer *im, const OnnxTensor *sums, int row_axis,
                                  int column_axis) {
    GdCode *scale = code_infix(im, beside(im, float_input(im, 1), sums, row_axis)->code, "*",
                               beside(im, float_input(im, 4), sums, column_axis)->code);
    return new_tensor(im, F32, sums->shape,
                      code_infix(im, code_cast(im, sums->code, F32), "*", scale));
}

static const OnnxTensor *operand_at(Importer *im, int index, int axis) {
    const OnnxTensor *x = input_at(im, index);
    return dequantised(im, x, grid_inputs(im, index + 1, x->shape.rank, axis));
}

static void set_quantised_result(Importer *im, const OnnxTensor *y) {
    y->code->name = im->node->output[0];
    set_output(im, 0,
               quantised(im, y, grid_inputs(im, 6, y->shape.rank, -2), input_at(im, 7)->dtype));
}

void convert_quantised_matmul(Importer *im) {
    const OnnxTensor *sums =
        matrix_product(im, centred_input(im, 0, 2, -2), centred_input(im, 3, 5, -1));
    const OnnxTensor *y = rescaled(im, sums, -2, -1);
    if (input_at(im, 1)->shape.rank <= 1 && input_at(im, 4)->shape.rank <= 1)
        noted_dense(im, y, operand_at(im, 0, -2), operand_at(im, 3, -1), 1, NULL);
    set_quantised_result(im, y);
}

void convert_quantised_conv(Importer *im) {
    const OnnxTensor *bias = optional_input_like(im, 8, &(OnnxTensor){.dtype = I32});
    const OnnxTensor *sums =
        convolved(im, centred_input(im, 0, 2, 1), centred_input(im, 3, 5, 0), bias);
    if (bias)
        bias = with_form(im, new_tensor(im, F32, bias->shape, bias->code),
                         (QuantisedForm){.integers = bias});
    set_quantised_result(im, noted_convolution(im, rescaled(im, sums, 1, 1), operand_at(im, 0, 1),
                                               operand_at(im, 3, 0), bias));
}
