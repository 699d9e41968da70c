#include "tflite/rearranging.h"

#include "base/limits.h"

#include <inttypes.h>

enum {
    SLICE_BEGIN_MASK,
    SLICE_END_MASK,
    SLICE_ELLIPSIS,
    SLICE_NEW_AXES,
    SLICE_SHRINK,
    SLICE_OFFSET
};
enum { CONCATENATION_AXIS, CONCATENATION_ACTIVATION, PACK_AXIS = 1 };

void demand_same_scale(TfliteTranslation *t, const TfliteTensor *x) {
    for (int i = 0; t->is_integer && i < t->operation->outputs.count; i++)
        if (!same_quantisation(x, tflite_output(t, i)))
            refuse(&t->im, "its input and its result must have the same scale and zero point");
}

static GdCode *shape_code(TfliteTranslation *t, Type type) {
    return code_literal(&t->im, numbers_text(t->im.cx, type.dims, type.rank));
}

GdCode *reshaped_code(TfliteTranslation *t, const TfliteTensor *x, Type type) {
    if (element_count(x->type) != element_count(type))
        refuse(&t->im, "%s cannot be reshaped to %s", type_text(t->im.cx, x->type),
               type_text(t->im.cx, type));
    GdCode *code = operand_code(t, x);
    if (same_shape(x->type, type)) return code;
    return CALL(&t->im, t->is_integer ? "quantised_reshape" : "reshape", code, shape_code(t, type));
}

/* With no fixed batch size, the rows that Keras gives a dense layer have no true shape in the file.
 */
void translate_reshape(TfliteTranslation *t) {
    const TfliteTensor *x = tflite_input(t, 0);
    TfliteTensor *y = t->model.tensors.items[tflite_output(t, 0)->index];
    demand_same_scale(t, x);
    if (element_count(x->type) != element_count(y->type)) {
        t->codes[y->index].shape_is_unknown = true;
        y->type = with_dtype(x->type, y->type.dtype);
    }
    define_result(t, 0, reshaped_code(t, x, y->type));
}

/* The result is `before`, then x, then `after`. */
static void define_moved(TfliteTranslation *t, int position, const TfliteTensor *x,
                         const char *before, const char *after) {
    Importer *im = &t->im;
    demand_same_scale(t, x);
    GdCode *code = CALL(im, "", operand_code(t, x));
    code->pattern =
        format(im->cx, t->is_integer ? "rearrange(#, fn(v) = %sv%s)" : "%s#%s", before, after);
    define_result(t, position, code);
}

static int checked_axis(TfliteTranslation *t, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        refuse(&t->im, "axis %" PRId64 " is out of range for %d axes", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

/* So many numbers for each axis of the first input. */
static const int64_t *per_axis(TfliteTranslation *t, int position, int each) {
    Numbers numbers = constant_integers(t, tflite_input(t, position));
    int rank = tflite_input(t, 0)->type.rank;
    if (!rank || numbers.count != each * rank)
        refuse(&t->im, "input %d does not fit a tensor of %d axes", position + 1, rank);
    return numbers.items;
}

void translate_transpose(TfliteTranslation *t) {
    const TfliteTensor *x = tflite_input(t, 0);
    const char *order = numbers_text(t->im.cx, per_axis(t, 1, 1), x->type.rank);
    define_moved(t, 0, x, "transpose(", format(t->im.cx, ", %s)", order));
}

GdCode *widths_code(TfliteTranslation *t, const int64_t *widths, int rank) {
    Context *cx = t->im.cx;
    Strings pairs = {0};
    for (int axis = 0; axis < rank; axis++, widths += 2) {
        if (widths[0] < 0 || widths[1] < 0) refuse(&t->im, "a width is negative");
        PUSH(cx, pairs, numbers_text(cx, widths, 2));
    }
    return code_literal(&t->im, format(cx, "[%s]", join(cx, pairs, ", ")));
}

void translate_pad(TfliteTranslation *t) {
    const TfliteTensor *x = tflite_input(t, 0);
    demand_same_scale(t, x);
    define_result(t, 0,
                  CALL(&t->im, t->is_integer ? t->row->quantised : t->row->real, operand_code(t, x),
                       widths_code(t, per_axis(t, 1, 2), x->type.rank)));
}

static void define_subscripted(TfliteTranslation *t, int position, const TfliteTensor *x,
                               Strings entries) {
    define_moved(t, position, x, "", format(t->im.cx, "[%s]", join(t->im.cx, entries, ", ")));
}

static const char *range_entry(Context *cx, int64_t begin, int64_t length) {
    return format(cx, "%" PRId64 ":%" PRId64, begin, begin + length);
}

void translate_slice(TfliteTranslation *t) {
    Context *cx = t->im.cx;
    const int64_t *begin = per_axis(t, 1, 1), *size = per_axis(t, 2, 1);
    Strings entries = {0};
    for (int axis = 0; axis < tflite_input(t, 0)->type.rank; axis++)
        PUSH(cx, entries,
             size[axis] < 0 ? format(cx, "%" PRId64 ":", begin[axis])
                            : range_entry(cx, begin[axis], size[axis]));
    define_subscripted(t, 0, tflite_input(t, 0), entries);
}

static bool mask_has(TfliteTranslation *t, int field, int entry) {
    return flat_integer(t->operation->options, field, 4, 0) >> entry & 1;
}

void translate_strided_slice(TfliteTranslation *t) {
    Context *cx = t->im.cx;
    Numbers begin = constant_integers(t, tflite_input(t, 1)),
            end = constant_integers(t, tflite_input(t, 2));
    Numbers step = constant_integers(t, tflite_input(t, 3));
    if (begin.count != end.count || begin.count != step.count || begin.count > 2 * LIMIT_RANK)
        refuse(&t->im, "its starts, ends and strides do not match");
    if (flat_integer(t->operation->options, SLICE_OFFSET, 1, 0))
        refuse(&t->im, "ends that are offsets are not supported");
    Strings entries = {0};
    for (int i = 0; i < begin.count; i++) {
        const char *first =
            mask_has(t, SLICE_BEGIN_MASK, i) ? "" : format(cx, "%" PRId64, begin.items[i]);
        const char *last =
            mask_has(t, SLICE_END_MASK, i) ? "" : format(cx, "%" PRId64, end.items[i]);
        const char *stride = step.items[i] == 1 ? "" : format(cx, ":%" PRId64, step.items[i]);
        PUSH(cx, entries,
             mask_has(t, SLICE_ELLIPSIS, i)   ? "..."
             : mask_has(t, SLICE_NEW_AXES, i) ? "None"
             : mask_has(t, SLICE_SHRINK, i)   ? (*first ? first : "0")
                                              : format(cx, "%s:%s%s", first, last, stride));
    }
    define_subscripted(t, 0, tflite_input(t, 0), entries);
}

static void define_parts(TfliteTranslation *t, const TfliteTensor *x, int64_t axis,
                         bool drops_axis) {
    Context *cx = t->im.cx;
    axis = checked_axis(t, axis, x->type.rank);
    int count = t->operation->outputs.count;
    int64_t length = x->type.dims[axis] / count;
    if (x->type.dims[axis] % count || (drops_axis && length != 1))
        refuse(&t->im, "%s does not divide into %d results", type_text(cx, x->type), count);
    for (int i = 0; i < count; i++) {
        Strings entries = {0};
        while (entries.count < axis) PUSH(cx, entries, ":");
        PUSH(cx, entries, drops_axis ? format(cx, "%d", i) : range_entry(cx, i * length, length));
        define_subscripted(t, i, x, entries);
    }
}

void translate_split(TfliteTranslation *t) {
    define_parts(t, tflite_input(t, 1), constant_integers(t, tflite_input(t, 0)).items[0], false);
}

void translate_unpack(TfliteTranslation *t) {
    define_parts(t, tflite_input(t, 0), flat_integer(t->operation->options, PACK_AXIS, 4, 0), true);
}

static void define_joined(TfliteTranslation *t, int field, bool adds_axis) {
    Importer *im = &t->im;
    const TfliteTensor *y = tflite_output(t, 0);
    int axis = checked_axis(t, flat_integer(t->operation->options, field, 4, 0), y->type.rank);
    int64_t *dims = duplicate(im->cx, y->type.dims, (size_t)y->type.rank, sizeof *dims);
    dims[axis] = 1;
    GdCodes parts = {0};
    for (int i = 0; i == 0 || i < t->operation->inputs.count; i++) {
        const TfliteTensor *x = tflite_input(t, i);
        demand_same_scale(t, x);
        PUSH(im->cx, parts,
             reshaped_code(t, x, adds_axis ? (Type){x->type.dtype, y->type.rank, dims} : x->type));
    }
    if (!t->is_integer) {
        define_result(t, 0, CALL(im, "concat", code_list(im, parts), code_number(im, axis)));
        return;
    }
    if (parts.count == 1) PUSH(im->cx, parts, code_literal(im, ""));
    GdCode *tuple = code_call(im, "", parts.items, parts.count);
    define_result(t, 0,
                  CALL(im, "quantised_concat", tuple, code_number(im, axis), scale_code(t, y),
                       zero_point_code(t, y)));
}

void translate_concatenation(TfliteTranslation *t) {
    if (flat_integer(t->operation->options, CONCATENATION_ACTIVATION, 1, 0))
        refuse(&t->im, "a fused activation is not supported here");
    define_joined(t, CONCATENATION_AXIS, false);
}

void translate_pack(TfliteTranslation *t) {
    define_joined(t, PACK_AXIS, true);
}

GdCode *reduced_axes_code(TfliteTranslation *t) {
    Numbers listed = constant_integers(t, tflite_input(t, 1)), axes = {0};
    FOR_EACH(number, listed) {
        int axis = checked_axis(t, number, tflite_input(t, 0)->type.rank);
        if (!has_number(axes, axis)) PUSH(t->im.cx, axes, axis);
    }
    return code_numbers(&t->im, axes);
}

void translate_reduce_max(TfliteTranslation *t) {
    bool keeps_axes = flat_integer(t->operation->options, 0, 1, 0);
    define_moved(t, 0, tflite_input(t, 0), "max(",
                 format(t->im.cx, ", axis = %s%s)", reduced_axes_code(t)->pattern,
                        keeps_axes ? ", keepdims = true" : ""));
}
