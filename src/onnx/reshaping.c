/* Operators that rearrange, repeat or join whole tensors. */
#include "onnx/operators.h"

#include <string.h>

void convert_identity(Importer *im) {
    set_output(im, 0, input_at(im, 0));
}

/* The code leaves axis `inferred`, if it is not -1, for the language to work out, so that it stays
 * right when someone edits a size. */
static void set_reshaped(Importer *im, const OnnxTensor *x, Shape shape, int inferred) {
    Context *cx = im->cx;
    const SymbolicSize *before = shape_product(cx, &x->shape, 0, x->shape.rank);
    const SymbolicSize *after = shape_product(cx, &shape, 0, shape.rank);
    if (is_fixed(before) && is_fixed(after) && before->number != after->number)
        refuse(im, "cannot reshape %s to %s", tensor_type_text(cx, x),
               sizes_text(cx, shape.dims, shape.rank));
    Shape written = shape;
    if (inferred >= 0 && !size_is(before, 0)) written.dims[inferred] = size_of(cx, -1);
    GdCode *code = CALL(im, "reshape", (x->source ? x->source : x)->code, code_shape(im, &written));
    set_output(im, 0, reshaped_tensor(im, x, shape, code));
}

void convert_reshape(Importer *im) {
    Context *cx = im->cx;
    const OnnxTensor *x = input_at(im, 0);
    require_rank(im, input_at(im, 1), 1, 1);
    SymbolicSizes wanted = static_sizes(im, NULL, 1);
    Shape shape = {0};
    int inferred = -1;
    FOR_EACH(length, wanted) {
        bool is_copied = size_is(length, 0) && !int_attribute(im, "allowzero", 0);
        if (is_copied) {
            length = x->shape.dims[checked_axis(im, shape.rank, x->shape.rank)];
        } else if (size_is(length, -1) && inferred < 0) {
            inferred = shape.rank;
            length = size_of(cx, 1);
        }
        add_axis(im, &shape, length);
    }
    if (inferred >= 0) {
        const SymbolicSize *rest = shape_product(cx, &shape, 0, shape.rank);
        if (is_fixed(rest) && rest->number <= 0) refuse(im, "-1 in its shape could be any length");
        const SymbolicSize *whole = shape_product(cx, &x->shape, 0, x->shape.rank);
        shape.dims[inferred] = size_as_length(cx, size_divide(cx, whole, rest));
    }
    set_reshaped(im, x, shape, inferred);
}

void convert_flatten(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    int64_t given = int_attribute(im, "axis", 1);
    int rank = x->shape.rank, axis = given == rank ? rank : checked_axis(im, given, rank);
    Shape shape = {0};
    add_axis(im, &shape, shape_product(im->cx, &x->shape, 0, axis));
    add_axis(im, &shape, shape_product(im->cx, &x->shape, axis, rank));
    set_reshaped(im, x, shape, axis > 0 && is_fixed(shape.dims[1]) ? 0 : 1);
}

static Numbers unit_axes(Importer *im, const OnnxTensor *x) {
    Numbers axes = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (!is_fixed(x->shape.dims[axis]))
            refuse(im, "with no axes given, the rank of its result depends on the sizes in %s",
                   tensor_type_text(im->cx, x));
        if (size_is(x->shape.dims[axis], 1)) PUSH(im->cx, axes, axis);
    }
    return axes;
}

void convert_squeeze(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    Numbers axes = checked_axes(im, static_numbers(im, "axes", 1), x->shape.rank);
    if (axes.count == 0 && !optional_input(im, 1)) axes = unit_axes(im, x);
    Shape shape = {0};
    const char *entries[LIMIT_RANK] = {0};
    bool is_sure = true;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const SymbolicSize *length = x->shape.dims[axis];
        if (has_number(axes, axis)) {
            agreed_length(im, length, size_of(im->cx, 1));
            is_sure &= is_fixed(length);
            entries[axis] = "0";
        } else {
            add_axis(im, &shape, length);
        }
    }
    /* An index would take the first of a symbolic length that is not 1, where a reshape fails. */
    GdCode *code = is_sure ? code_subscript(im, x->code, entries, x->shape.rank, NULL)
                           : CALL(im, "reshape", x->code, code_shape(im, &shape));
    set_output(im, 0, reshaped_tensor(im, x, shape, code));
}

void convert_unsqueeze(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    Numbers axes = static_numbers(im, "axes", 1);
    if (axes.count > LIMIT_RANK) refuse(im, "a tensor has more than %d axes", LIMIT_RANK);
    set_output(im, 0, unsqueezed_tensor(im, x, checked_axes(im, axes, x->shape.rank + axes.count)));
}

void convert_transpose(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    int rank = x->shape.rank, moved = 0;
    Numbers order = checked_axes(im, static_numbers(im, "perm", NO_INPUT), rank);
    if (order.count == 0)
        for (int axis = rank - 1; axis >= 0; axis--) PUSH(im->cx, order, axis);
    if (order.count != rank) refuse(im, "'perm' must name all %d axes", rank);

    Shape shape = {0};
    StridedView whole = broadcast_walk(x, rank), walk = {0};
    FOR_EACH(axis, order) {
        moved += axis != shape.rank;
        walk.strides[shape.rank] = whole.strides[axis];
        add_axis(im, &shape, x->shape.dims[axis]);
    }
    bool swaps_last_two = moved == 2 && order.items[rank - 1] == rank - 2;
    GdCode *code = swaps_last_two
                       ? code_transposed(im, x->code)
                       : as_inline(CALL(im, "transpose", x->code, code_numbers(im, order)));
    set_output(im, 0, moved ? viewed_tensor(im, x, shape, &walk, code) : x);
}

void convert_expand(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    Shape wanted = static_shape(im, 1), shape = broadcast_shape(im, &x->shape, &wanted);
    StridedView walk = broadcast_walk(x, shape.rank);
    GdCode *code = as_inline(CALL(im, "broadcast_to", x->code, code_shape(im, &shape)));
    set_output(im, 0,
               shapes_equal(&shape, &x->shape) ? x : viewed_tensor(im, x, shape, &walk, code));
}

void convert_tile(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    Shape repeats = static_shape(im, 1), shape = {0};
    if (repeats.rank != x->shape.rank)
        refuse(im, "it needs a count for each of %d axes", x->shape.rank);
    for (int axis = 0; axis < repeats.rank; axis++)
        add_axis(im, &shape, size_multiply(im->cx, x->shape.dims[axis], repeats.dims[axis]));
    GdCode *code = CALL(im, "tile", x->code, code_shape(im, &repeats));
    set_output(im, 0,
               shapes_equal(&shape, &x->shape) ? x : viewed_tensor(im, x, shape, NULL, code));
}

static Shape joined_shape(Importer *im, OnnxTensors parts, int axis) {
    Shape joined = parts.items[0]->shape, checked = {0};
    for (int i = 1; i < parts.count; i++) {
        const OnnxTensor *part = parts.items[i];
        if (part->dtype != parts.items[0]->dtype)
            refuse(im, "cannot join %s to %s", tensor_type_text(im->cx, part),
                   tensor_type_text(im->cx, parts.items[0]));
        require_rank(im, part, joined.rank, joined.rank);
        for (int at = 0; at < joined.rank; at++)
            joined.dims[at] = at == axis ? size_add(im->cx, joined.dims[at], part->shape.dims[at])
                                         : agreed_length(im, joined.dims[at], part->shape.dims[at]);
    }
    for (int at = 0; at < joined.rank; at++) add_axis(im, &checked, joined.dims[at]);
    return checked;
}

/* NULL unless every part is known. */
static const Element *joined_elements(Importer *im, OnnxTensors parts, const Shape *shape,
                                      int axis) {
    int count = followed_count(shape), filled = 0;
    if (count < 0) return NULL;
    FOR_EACH(part, parts)
        if (!part->elements) return NULL;
    Element *elements = NEW_ARRAY(im->cx, Element, count);
    int rows = (int)shape_product(im->cx, shape, 0, axis)->number;
    for (int row = 0; row < rows; row++) {
        FOR_EACH(part, parts) {
            int width = followed_count(&part->shape) / rows;
            memcpy(elements + filled, part->elements + row * width,
                   (size_t)width * sizeof *elements);
            filled += width;
        }
    }
    return elements;
}

static bool have_one_shape(OnnxTensors parts) {
    FOR_EACH(part, parts)
        if (!shapes_equal(&part->shape, &parts.items[0]->shape)) return false;
    return true;
}

const OnnxTensor *joined_tensor(Importer *im, OnnxTensors parts, int64_t axis) {
    const OnnxTensor *first = parts.items[0];
    int at = checked_axis(im, axis, first->shape.rank);
    Shape shape = joined_shape(im, parts, at);
    OnnxTensors kept = {0};
    GdCodes codes = {0};
    FOR_EACH(part, parts) {
        if (size_is(part->shape.dims[at], 0)) continue;
        PUSH(im->cx, kept, part);
        PUSH(im->cx, codes, part->code);
    }
    if (kept.count <= 1) return kept.count ? kept.items[0] : first;
    const Element *elements = joined_elements(im, kept, &shape, at);
    if (elements) return known_tensor(im, first->dtype, shape, elements);
    GdCode *code = CALL(im, "concat", code_list(im, codes), keyword_number(im, "axis", at, 0));
    OnnxTensor *joined = new_tensor(im, first->dtype, shape, code_narrowed(im, code, first->dtype));
    if (at == 0 && have_one_shape(kept)) joined->parts = kept;
    return joined;
}

const OnnxTensor *stacked_tensor(Importer *im, OnnxTensors parts, int64_t axis) {
    int at = checked_axis(im, axis, parts.items[0]->shape.rank + 1);
    OnnxTensors slabs = {0};
    FOR_EACH(part, parts) {
        require_shape(im, part, parts.items[0]->shape);
        PUSH(im->cx, slabs, unsqueezed_tensor(im, part, number_range(im->cx, at, at + 1)));
    }
    return joined_tensor(im, slabs, at);
}

void convert_concat(Importer *im) {
    input_at(im, 0);
    if (!ATTRIBUTE(im, "axis", INT)) refuse(im, "the attribute 'axis' is missing");
    set_output(im, 0, joined_tensor(im, all_inputs(im), int_attribute(im, "axis", 0)));
}
