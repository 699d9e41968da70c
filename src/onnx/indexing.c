/* Operators that select, crop or pad. */
#include "onnx/operators.h"

#include <inttypes.h>

/* A slice of one axis as ONNX gives it. A zeroed one is the whole axis. */
typedef struct {
    const SymbolicSize *start, *stop;
    int64_t step;
} AxisSlice;

/* Exporters write a huge number for "to the end", and no axis is longer than this. */
static const SymbolicSize *position_in(Context *cx, const SymbolicSize *bound,
                                       const SymbolicSize *length, const SymbolicSize *least,
                                       const SymbolicSize *greatest) {
    if (is_fixed(bound) && bound->number >= LIMIT_TENSOR_ELEMENTS) return greatest;
    if (is_fixed(bound) && bound->number <= -LIMIT_TENSOR_ELEMENTS)
        return size_min(cx, least, greatest);
    const SymbolicSize *position = size_max(cx, size_wrap(cx, bound, length), least);
    bool counts_back = is_fixed(bound) && bound->number < 0 && length->least >= 1;
    return counts_back ? position : size_min(cx, position, greatest);
}

typedef struct {
    const SymbolicSize *first, *count;
    const char *text; /* NULL for the whole axis */
} AxisSelection;

static AxisSelection selection_of(Context *cx, AxisSlice cut, const SymbolicSize *length) {
    const SymbolicSize *zero = size_of(cx, 0), *last = size_plus(cx, length, -1);
    bool forward = cut.step > 0;
    const SymbolicSize *begin = forward ? zero : last, *end = forward ? length : size_of(cx, -1);
    const SymbolicSize *first = position_in(cx, cut.start, length, zero, forward ? length : last);
    const SymbolicSize *stop =
        position_in(cx, cut.stop, length, forward ? zero : end, forward ? length : last);
    int64_t stride = forward ? cut.step : -cut.step;
    const SymbolicSize *distance =
        forward ? size_subtract(cx, stop, first) : size_subtract(cx, first, stop);
    distance = size_plus(cx, size_max(cx, distance, zero), stride - 1);
    AxisSelection selection = {first, size_divide(cx, distance, size_of(cx, stride)), NULL};

    /* Going backwards from before the start, ONNX takes element 0, where the language takes none.
     */
    const char *from = size_equals(first, begin) ? "" : size_text(cx, forward ? cut.start : first);
    const char *to = size_equals(stop, end) ? "" : size_text(cx, cut.stop);
    const char *by = cut.step == 1 ? "" : format(cx, ":%" PRId64, cut.step);
    if (*from || *to || *by) selection.text = format(cx, "%s:%s%s", from, to, by);
    return selection;
}

static const OnnxTensor *sliced(Importer *im, const OnnxTensor *x, const AxisSlice *cuts) {
    Shape shape = {0};
    StridedView walk = broadcast_walk(x, x->shape.rank);
    bool can_walk = true;
    const char *entries[LIMIT_RANK] = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const SymbolicSize *length = x->shape.dims[axis];
        if (cuts[axis].step) {
            AxisSelection selection = selection_of(im->cx, cuts[axis], length);
            can_walk &= is_fixed(selection.first);
            walk.offset += can_walk ? selection.first->number * walk.strides[axis] : 0;
            walk.strides[axis] *= cuts[axis].step;
            entries[axis] = selection.text;
            length = selection.count;
        }
        add_axis(im, &shape, length);
    }
    GdCode *code = code_subscript(im, x->code, entries, shape.rank, NULL);
    return code == x->code ? x : viewed_tensor(im, x, shape, can_walk ? &walk : NULL, code);
}

void convert_slice(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    SymbolicSizes starts = static_sizes(im, "starts", 1), stops = static_sizes(im, "ends", 2);
    Numbers axes = static_numbers(im, "axes", 3), steps = static_numbers(im, NULL, 4);
    axes =
        checked_axes(im, axes.count ? axes : number_range(im->cx, 0, starts.count), x->shape.rank);
    if (starts.count != axes.count || stops.count != axes.count ||
        (steps.count && steps.count != axes.count))
        refuse(im, "its starts, ends, axes and steps must be equally many");
    AxisSlice cuts[LIMIT_RANK] = {0};
    for (int i = 0; i < axes.count; i++) {
        int64_t step = steps.count ? steps.items[i] : 1;
        if (step == 0) refuse(im, "a step is 0");
        step = step > INT32_MAX ? INT32_MAX : step < -INT32_MAX ? -INT32_MAX : step;
        cuts[axes.items[i]] = (AxisSlice){starts.items[i], stops.items[i], step};
    }
    set_output(im, 0, sliced(im, x, cuts));
}

/* Equal parts, but that the last may be shorter. */
static SymbolicSizes even_split(Importer *im, const SymbolicSize *length, int count) {
    Context *cx = im->cx;
    if (int_attribute(im, "num_outputs", count) != count)
        refuse(im, "'num_outputs' differs from its %d outputs", count);
    if (im->opset < 18) exact_quotient(im, length, count);
    const SymbolicSize *part =
        size_divide(cx, size_plus(cx, length, count - 1), size_of(cx, count));
    SymbolicSizes parts = {0};
    for (int i = 0; i < count - 1; i++) PUSH(cx, parts, part);
    PUSH(cx, parts, size_subtract(cx, length, size_times(cx, part, count - 1)));
    return parts;
}

OnnxTensors split_tensor(Importer *im, const OnnxTensor *x, int axis, SymbolicSizes lengths) {
    Context *cx = im->cx;
    OnnxTensors parts = {0};
    const SymbolicSize *start = size_of(cx, 0);
    FOR_EACH(length, lengths) {
        if (is_fixed(length) && length->number < 0) refuse(im, "a part has a negative length");
        AxisSlice cuts[LIMIT_RANK] = {0};
        cuts[axis] = (AxisSlice){start, size_as_length(cx, size_add(cx, start, length)), 1};
        PUSH(cx, parts, sliced(im, x, cuts));
        start = cuts[axis].stop;
    }
    agreed_length(im, start, x->shape.dims[axis]);
    return parts;
}

void convert_split(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    int axis = checked_axis(im, int_attribute(im, "axis", 0), x->shape.rank);
    int count = (int)im->node->n_output;
    SymbolicSizes lengths = static_sizes(im, "split", 1);
    if (lengths.count == 0) lengths = even_split(im, x->shape.dims[axis], count);
    if (lengths.count != count)
        refuse(im, "it has %d lengths for %d outputs", lengths.count, count);
    OnnxTensors parts = split_tensor(im, x, axis, lengths);
    FOR_EACH_INDEXED(i, part, parts) set_output(im, i, part);
}

/* Only compile-time indices count from the end by themselves. */
static GdCode *wrapped_indices(Importer *im, const OnnxTensor *indices,
                               const SymbolicSize *length) {
    bool may_be_negative = !indices->elements;
    for (int i = 0; !may_be_negative && i < followed_count(&indices->shape); i++)
        may_be_negative = indices->elements[i].size->least < 0;
    return may_be_negative ? CALL(im, "wrap_index", indices->code, code_size(im, length))
                           : indices->code;
}

/* NULL unless the elements and the indices are known. */
static const Element *gathered_elements(Importer *im, const OnnxTensor *x, int axis,
                                        const OnnxTensor *indices, const Shape *shape) {
    int count = followed_count(shape);
    if (!x->elements || !indices->elements || count < 0) return NULL;
    int64_t length = x->shape.dims[axis]->number, taken = followed_count(&indices->shape);
    int64_t inner = shape_product(im->cx, &x->shape, axis + 1, x->shape.rank)->number;
    Element *elements = NEW_ARRAY(im->cx, Element, count);
    for (int i = 0; i < count; i++) {
        const SymbolicSize *index = indices->elements[i / inner % taken].size;
        if (!is_fixed(index) || index->number < -length || index->number >= length) return NULL;
        int64_t row = i / inner / taken * length + (index->number + length) % length;
        elements[i] = x->elements[row * inner + i % inner];
    }
    return elements;
}

void convert_gather(Importer *im) {
    const OnnxTensor *x = input_at(im, 0), *indices = index_input(im, 1);
    int axis = checked_axis(im, int_attribute(im, "axis", 0), x->shape.rank);
    if (indices->shape.rank == 0 && indices->fill && is_fixed(indices->fill->size)) {
        set_output(im, 0, tensor_item(im, x, axis, indices->fill->size->number));
        return;
    }
    Shape shape = {0};
    for (int at = 0; at < axis; at++) add_axis(im, &shape, x->shape.dims[at]);
    for (int at = 0; at < indices->shape.rank; at++) add_axis(im, &shape, indices->shape.dims[at]);
    for (int at = axis + 1; at < x->shape.rank; at++) add_axis(im, &shape, x->shape.dims[at]);

    const Element *elements = gathered_elements(im, x, axis, indices, &shape);
    if (elements) {
        set_output(im, 0, known_tensor(im, x->dtype, shape, elements));
        return;
    }
    const char *entries[LIMIT_RANK] = {0};
    entries[axis] = "#";
    GdCode *code = code_subscript(im, code_typed(im, x), entries, x->shape.rank,
                                  wrapped_indices(im, indices, x->shape.dims[axis]));
    code->is_inline = false;
    set_result(im, x->dtype, shape, code);
}

/* On the other axes, ONNX lets the indices be shorter than the data, and does not broadcast them.
 */
void convert_gather_elements(Importer *im) {
    const OnnxTensor *x = input_at(im, 0), *indices = index_input(im, 1);
    int axis = checked_axis(im, int_attribute(im, "axis", 0), x->shape.rank);
    require_rank(im, indices, x->shape.rank, x->shape.rank);
    AxisSlice cuts[LIMIT_RANK] = {0};
    for (int at = 0; at < x->shape.rank; at++) {
        if (at == axis) continue;
        if (is_fixed(indices->shape.dims[at]) &&
            size_exceeds(im->cx, indices->shape.dims[at], x->shape.dims[at]))
            refuse(im, "its indices are longer than its data on axis %d", at);
        cuts[at] = (AxisSlice){size_of(im->cx, 0), indices->shape.dims[at], 1};
    }
    set_result(im, x->dtype, indices->shape,
               CALL(im, "take_along_axis", code_typed(im, sliced(im, x, cuts)),
                    wrapped_indices(im, indices, x->shape.dims[axis]), code_number(im, axis)));
}

typedef struct {
    const SymbolicSize *before[LIMIT_RANK], *after[LIMIT_RANK];
} Widths;

static Widths pad_widths(Importer *im, int rank) {
    SymbolicSizes pads = static_sizes(im, "pads", 1);
    Numbers axes = optional_input(im, 3) ? checked_axes(im, static_numbers(im, NULL, 3), rank)
                                         : number_range(im->cx, 0, rank);
    if (pads.count != 2 * axes.count)
        refuse(im, "it has %d widths for %d axes", pads.count, axes.count);
    Widths widths = {0};
    for (int axis = 0; axis < rank; axis++)
        widths.before[axis] = widths.after[axis] = size_of(im->cx, 0);
    for (int i = 0; i < axes.count; i++) {
        widths.before[axes.items[i]] = pads.items[i];
        widths.after[axes.items[i]] = pads.items[axes.count + i];
    }
    return widths;
}

/* Takes the negative widths out of `widths` and off `x`. */
static const OnnxTensor *cropped(Importer *im, const OnnxTensor *x, Widths *widths) {
    Context *cx = im->cx;
    const SymbolicSize *zero = size_of(cx, 0);
    AxisSlice cuts[LIMIT_RANK] = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const SymbolicSize *start = size_max(cx, size_times(cx, widths->before[axis], -1), zero);
        const SymbolicSize *stop =
            size_add(cx, x->shape.dims[axis], size_min(cx, widths->after[axis], zero));
        if (size_exceeds(cx, start, stop)) refuse(im, "it crops more than all of axis %d", axis);
        cuts[axis] = (AxisSlice){start, size_as_length(cx, stop), 1};
        widths->before[axis] = size_max(cx, widths->before[axis], zero);
        widths->after[axis] = size_max(cx, widths->after[axis], zero);
    }
    return sliced(im, x, cuts);
}

/* NULL for zero. */
static GdCode *pad_value(Importer *im, const OnnxTensor *x) {
    const OnnxTensor *value = optional_input_like(im, 2, x);
    if (value) return is_filled_with(value, 0) ? NULL : as_scalar(im, value)->code;
    float attribute = float_attribute(im, "value", 0);
    return attribute == 0 ? NULL : code_real(im, attribute, F32);
}

static const OnnxTensor *padded_by(Importer *im, const char *function, const OnnxTensor *x,
                                   Widths widths, GdCode *value) {
    x = cropped(im, x, &widths);
    Shape shape = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const SymbolicSize *added = size_add(im->cx, widths.before[axis], widths.after[axis]);
        add_axis(im, &shape, size_add(im->cx, x->shape.dims[axis], added));
    }
    if (shapes_equal(&shape, &x->shape)) return x;
    GdCode *code = CALL(im, function, x->code,
                        code_widths(im, widths.before, widths.after, shape.rank), value);
    return new_tensor(im, x->dtype, shape, code_narrowed(im, code, x->dtype));
}

const OnnxTensor *bordered_tensor(Importer *im, const OnnxTensor *x,
                                  const SymbolicSize *const *before,
                                  const SymbolicSize *const *after) {
    Widths widths = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        widths.before[axis] = before[axis];
        widths.after[axis] = after[axis];
    }
    return padded_by(im, "pad", x, widths, NULL);
}

void convert_pad(Importer *im) {
    static const char *const functions[] = {"pad", "pad_reflect", "pad_edge", "pad_wrap"};
    int mode = choice_attribute(im, "mode", "constant reflect edge wrap");
    const OnnxTensor *x = input_at(im, 0);
    set_output(im, 0,
               padded_by(im, functions[mode], x, pad_widths(im, x->shape.rank),
                         mode == 0 ? pad_value(im, x) : NULL));
}

void convert_trilu(Importer *im) {
    const OnnxTensor *x = input_at(im, 0), *k = optional_input(im, 1);
    require_rank(im, x, 2, LIMIT_RANK);
    GdCode *diagonal = k && !is_filled_with(k, 0) ? as_scalar(im, index_input(im, 1))->code : NULL;
    GdCode *code = CALL(im, int_attribute(im, "upper", 1) ? "triu" : "tril", x->code, diagonal);
    set_result(im, x->dtype, x->shape, code_narrowed(im, code, x->dtype));
}
