/* Operators that read or write at places that another tensor gives, or that find such places. */
#include "onnx/operators.h"

/* That of the items of `x` whose coordinates are in `indices`. */
static Shape items_shape(Importer *im, const OnnxTensor *x, const OnnxTensor *indices,
                         int64_t batch_axes) {
    require_rank(im, indices, 1, LIMIT_RANK);
    int last = indices->shape.rank - 1;
    const SymbolicSize *depth = indices->shape.dims[last];
    if (batch_axes < 0 || batch_axes > last || !is_fixed(depth) || depth->number < 1 ||
        batch_axes + depth->number > x->shape.rank)
        refuse(im, "%s cannot hold coordinates in %s", tensor_type_text(im->cx, indices),
               tensor_type_text(im->cx, x));
    for (int axis = 0; axis < batch_axes; axis++)
        agreed_length(im, x->shape.dims[axis], indices->shape.dims[axis]);
    Shape shape = indices->shape;
    shape.rank = last;
    for (int64_t axis = batch_axes + depth->number; axis < x->shape.rank; axis++)
        add_axis(im, &shape, x->shape.dims[axis]);
    return shape;
}

void convert_gather_nd(Importer *im) {
    const OnnxTensor *x = input_at(im, 0), *indices = index_input(im, 1);
    int64_t batch_axes = int_attribute(im, "batch_dims", 0);
    set_result(im, x->dtype, items_shape(im, x, indices, batch_axes),
               CALL(im, "gather_nd", code_typed(im, x), indices->code,
                    keyword_number(im, "batch_axes", batch_axes, 0)));
}

static void scatter(Importer *im, Shape of_updates, GdCode *axis) {
    const char *reduction = word_attribute(im, "reduction", "none add mul max min");
    const OnnxTensor *x = input_at(im, 0), *updates = input_like(im, 2, x);
    require_shape(im, updates, of_updates);
    GdCode *code = CALL(im, im->op->function, code_typed(im, x), index_input(im, 1)->code,
                        updates->code, axis, keyword_word(im, "reduction", reduction, "none"));
    set_result(im, x->dtype, x->shape, code_narrowed(im, code, x->dtype));
}

void convert_scatter_nd(Importer *im) {
    scatter(im, items_shape(im, input_at(im, 0), index_input(im, 1), 0), NULL);
}

void convert_scatter_elements(Importer *im) {
    int rank = input_at(im, 0)->shape.rank;
    require_rank(im, input_at(im, 1), rank, rank);
    scatter(im, input_at(im, 1)->shape,
            code_number(im, checked_axis(im, int_attribute(im, "axis", 0), rank)));
}

void convert_top_k(Importer *im) {
    const OnnxTensor *x = input_at(im, 0);
    int rank = x->shape.rank, axis = checked_axis(im, int_attribute(im, "axis", -1), rank);
    const SymbolicSize *count =
        im->opset < 10 ? size_of(im->cx, positive_attribute(im, "k")) : static_size(im, 1);
    if (is_fixed(x->shape.dims[axis]) && size_exceeds(im->cx, count, x->shape.dims[axis]))
        refuse(im, "%s has fewer than %s elements on axis %d", tensor_type_text(im->cx, x),
               size_text(im->cx, count), axis);
    Shape shape = with_length(im, &x->shape, axis, count);
    GdCode *call = CALL(im, "top_k", code_typed(im, x), code_size(im, count),
                        keyword_number(im, "axis", axis, rank - 1),
                        keyword_flag(im, "largest", int_attribute(im, "largest", 1), true));
    set_result(im, x->dtype, shape, code_part(im, call, "values"));
    GdCode *indices = code_cast(im, code_part(im, call, "indices"), I64);
    set_output(im, 1, new_tensor(im, I64, shape, indices));
}

/* Before opset 13, the axis is 1 unless given, and all the axes from it on count as one. */
void convert_hardmax(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    bool flattens = im->opset < 13;
    int axis = checked_axis(im, int_attribute(im, "axis", flattens ? 1 : -1), x->shape.rank);
    Shape rows = x->shape;
    if (flattens) {
        rows.dims[axis] = shape_product(im->cx, &x->shape, axis, x->shape.rank);
        rows.rank = axis + 1;
    }
    const OnnxTensor *scores = reshaped_to(im, x, rows);
    GdCode *along = keyword(im, "axis", code_number(im, axis));
    GdCode *hot = CALL(im, "one_hot", CALL(im, "argmax", scores->code, along),
                       code_size(im, rows.dims[axis]), along);
    hot = code_cast(im, hot, x->dtype);
    set_output(im, 0, reshaped_to(im, new_tensor(im, x->dtype, rows, hot), x->shape));
}

static void pick_losses(Importer *im, const OnnxTensor *log_p) {
    const char *reduction = word_attribute(im, "reduction", "mean sum none");
    const OnnxTensor *label = index_input(im, 1), *weight = optional_input_like(im, 2, log_p);
    Shape shape = {1, {log_p->shape.dims[0]}};
    for (int axis = 2; axis < log_p->shape.rank; axis++)
        add_axis(im, &shape, log_p->shape.dims[axis]);
    require_shape(im, label, shape);
    if (weight) require_shape(im, weight, (Shape){1, {log_p->shape.dims[1]}});
    const Onnx__AttributeProto *ignored = ATTRIBUTE(im, "ignore_index", INT);
    set_result(im, log_p->dtype, is_among(reduction, "none") ? shape : (Shape){0},
               CALL(im, "nll_loss", log_p->code, label->code, optional_code(weight),
                    keyword(im, "ignore", ignored ? code_number(im, ignored->i) : NULL),
                    keyword_word(im, "reduction", reduction, "mean")));
}

void convert_nll_loss(Importer *im) {
    require_rank(im, input_at(im, 0), 2, LIMIT_RANK);
    pick_losses(im, float_input(im, 0));
}

void convert_cross_entropy(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    require_rank(im, x, 2, LIMIT_RANK);
    GdCode *code =
        CALL(im, "log_softmax", x->code, keyword_number(im, "axis", 1, x->shape.rank - 1));
    const OnnxTensor *log_p = new_tensor(im, x->dtype, x->shape, code);
    pick_losses(im, log_p);
    set_output(im, 1, log_p);
}
