/* Fourier transforms and their windows. The last axis of a signal is [re] or [re, im]. */
#include "onnx/operators.h"
#include "onnx/tensor_data.h"

static void make_window(Importer *im, GdCode *level) {
    DType dtype = dtype_of_onnx(im, int_attribute(im, "output_datatype", 1));
    Shape shape = {0};
    add_axis(im, &shape, static_size(im, 0));
    GdCode *code =
        CALL(im, im->op->function, code_size(im, shape.dims[0]),
             keyword_flag(im, "periodic", int_attribute(im, "periodic", 1), true), level);
    set_result(im, dtype, shape, code_cast(im, code, dtype));
}

void convert_hann_window(Importer *im) {
    make_window(im, NULL);
}

void convert_hamming_window(Importer *im) {
    make_window(im, keyword(im, "level", code_literal(im, "25 / 46")));
}

static const OnnxTensor *signal_input(Importer *im, bool must_be_real) {
    const OnnxTensor *x = float_input(im, 0);
    require_rank(im, x, 2, LIMIT_RANK);
    const SymbolicSize *parts = x->shape.dims[x->shape.rank - 1];
    if (!size_is(parts, 1) && (must_be_real || !size_is(parts, 2)))
        refuse(im, "the last axis of %s must have length 1%s", tensor_type_text(im->cx, x),
               must_be_real ? "" : " or 2");
    return x;
}

static const SymbolicSize *term_count(Context *cx, const SymbolicSize *length, bool onesided) {
    return onesided ? size_plus(cx, size_divide(cx, length, size_of(cx, 2)), 1) : length;
}

void convert_dft(Importer *im) {
    Context *cx = im->cx;
    bool inverse = int_attribute(im, "inverse", 0), onesided = int_attribute(im, "onesided", 0);
    const OnnxTensor *x = signal_input(im, onesided && !inverse);
    int last = x->shape.rank - 1;
    int64_t given = optional_input(im, 2) ? static_number(im, 2)
                                          : int_attribute(im, "axis", im->opset < 20 ? 1 : -2);
    int axis = checked_axis(im, given, x->shape.rank);
    if (axis == last) refuse(im, "the last axis is not that of a signal");
    bool gives_real = inverse && onesided, has_length = optional_input(im, 1);
    const SymbolicSize *length = x->shape.dims[axis];
    if (gives_real) length = size_times(cx, size_plus(cx, length, -1), 2);
    if (has_length) length = static_size(im, 1);
    Shape shape = with_length(im, &x->shape, axis, term_count(cx, length, onesided && !inverse));
    shape.dims[last] = size_of(cx, gives_real ? 1 : 2);
    set_result(im, x->dtype, shape,
               CALL(im, "dft", x->code, keyword_number(im, "axis", axis, last - 1),
                    keyword(im, "n", has_length ? code_size(im, length) : NULL),
                    keyword_flag(im, "inverse", inverse, false),
                    keyword_flag(im, "onesided", onesided, false)));
}

void convert_stft(Importer *im) {
    Context *cx = im->cx;
    bool onesided = int_attribute(im, "onesided", 1);
    /* PyTorch leaves out the last axis of a real signal. */
    const OnnxTensor *x = float_input(im, 0);
    x = x->shape.rank == 2 ? unsqueezed_tensor(im, x, number_range(cx, 2, 3))
                           : signal_input(im, onesided);
    require_rank(im, x, 3, 3);
    int64_t step = static_number(im, 1);
    if (step < 1) refuse(im, "its step must be at least 1");
    const OnnxTensor *window = optional_input_like(im, 2, x);
    if (!window) {
        Shape frame = {0};
        add_axis(im, &frame, static_size(im, 3));
        window = filled_tensor(im, x->dtype, frame, (Element){.real = 1});
    }
    require_rank(im, window, 1, 1);
    const SymbolicSize *length = window->shape.dims[0];
    if (optional_input(im, 3)) agreed_length(im, length, static_size(im, 3));
    const SymbolicSize *room = size_subtract(cx, x->shape.dims[1], length);
    Shape shape = {1, {x->shape.dims[0]}};
    add_axis(im, &shape, size_plus(cx, size_divide(cx, room, size_of(cx, step)), 1));
    add_axis(im, &shape, term_count(cx, length, onesided));
    add_axis(im, &shape, size_of(cx, 2));
    set_result(im, x->dtype, shape,
               CALL(im, "stft", x->code, code_number(im, step), window->code,
                    keyword_flag(im, "onesided", onesided, true)));
}
