/* Convolution and pooling. */
#include "onnx/operators.h"

#include <inttypes.h>
#include <math.h>

/* The batch and the channels come before the axes that a window slides along. */
enum { FIRST_SPATIAL = 2, MOST_SPATIAL = 3, MOST_AXES = FIRST_SPATIAL + MOST_SPATIAL };

typedef enum { PAD_AS_GIVEN, PAD_NONE, PAD_SAME_UPPER, PAD_SAME_LOWER } AutoPad;

typedef struct {
    const SymbolicSize *before[MOST_AXES], *after[MOST_AXES];
} Padding;

typedef struct {
    const OnnxTensor *x;
    Numbers size, stride, dilation; /* for each spatial axis */
    Padding padding;                /* with any that lets a last window overhang */
    Padding declared;               /* without that */
    Shape result;
} Window;

static Numbers window_attribute(Importer *im, const char *name, int count, int64_t least) {
    Numbers numbers = static_numbers(im, name, NO_INPUT);
    if (numbers.count && numbers.count != count)
        refuse(im, "'%s' must have %d numbers", name, count);
    FOR_EACH(number, numbers)
        if (number < least || number > LIMIT_TENSOR_ELEMENTS)
            refuse(im, "'%s' cannot hold %" PRId64, name, number);
    while (numbers.count < count) PUSH(im->cx, numbers, least);
    return numbers;
}

static void require_few_axes(Importer *im, int spatial) {
    if (spatial > MOST_SPATIAL)
        refuse(im, "a %d-D window ('kernel_shape') is not supported, only 1-D to 3-D", spatial);
}

static Numbers kernel_size(Importer *im, const OnnxTensor *weights, int spatial) {
    Numbers given = window_attribute(im, "kernel_shape", spatial, 1), size = {0};
    bool is_given = static_numbers(im, "kernel_shape", NO_INPUT).count > 0;
    if (!weights && !is_given) refuse(im, "the attribute 'kernel_shape' is missing");
    if (!weights) return given;
    require_rank(im, weights, FIRST_SPATIAL + spatial, FIRST_SPATIAL + spatial);
    for (int i = 0; i < spatial; i++) {
        const SymbolicSize *length = weights->shape.dims[FIRST_SPATIAL + i];
        if (is_given) length = agreed_length(im, length, size_of(im->cx, given.items[i]));
        if (!is_fixed(length) || length->number == 0)
            refuse(im, "its kernel must have a fixed size");
        PUSH(im->cx, size, length->number);
    }
    return size;
}

static Padding no_padding(Context *cx) {
    Padding padding;
    for (int axis = 0; axis < MOST_AXES; axis++)
        padding.before[axis] = padding.after[axis] = size_of(cx, 0);
    return padding;
}

static int64_t reach_of(const Window *window, int spatial_axis) {
    return (window->size.items[spatial_axis] - 1) * window->dilation.items[spatial_axis] + 1;
}

static const SymbolicSize *window_count(Context *cx, const Window *window, int i,
                                        const SymbolicSize *after) {
    const SymbolicSize *length = window->x->shape.dims[FIRST_SPATIAL + i];
    length = size_add(cx, length, size_add(cx, window->padding.before[FIRST_SPATIAL + i], after));
    const SymbolicSize *room = size_plus(cx, length, -reach_of(window, i));
    return size_plus(cx, size_divide(cx, room, size_of(cx, window->stride.items[i])), 1);
}

/* So that there is a window for every stride that starts in the input. */
static void pad_to_same(Context *cx, Window *window, int i, AutoPad mode) {
    int axis = FIRST_SPATIAL + i;
    int64_t stride = window->stride.items[i];
    const SymbolicSize *length = window->x->shape.dims[axis];
    const SymbolicSize *strides = size_divide(cx, size_plus(cx, length, -1), size_of(cx, stride));
    const SymbolicSize *covered =
        size_plus(cx, size_times(cx, strides, stride), reach_of(window, i));
    const SymbolicSize *total = size_max(cx, size_subtract(cx, covered, length), size_of(cx, 0));
    const SymbolicSize *half = size_divide(cx, total, size_of(cx, 2)),
                       *rest = size_subtract(cx, total, half);
    window->padding.before[axis] = mode == PAD_SAME_UPPER ? half : rest;
    window->padding.after[axis] = mode == PAD_SAME_UPPER ? rest : half;
    window->result.dims[axis] = size_plus(cx, strides, 1);
}

/* Rounding the count of windows up is padding by almost a stride more, but never so far that a
 * window would start in the padding. */
static void pad_for_ceiling(Context *cx, Window *window, int i) {
    int axis = FIRST_SPATIAL + i;
    int64_t wider = window->padding.after[axis]->number + window->stride.items[i] - 1;
    const SymbolicSize *after =
        size_min(cx, size_of(cx, wider), size_of(cx, reach_of(window, i) - 1));
    const SymbolicSize *count = window_count(cx, window, i, after);
    if (size_equals(count, window->result.dims[axis])) return;
    window->padding.after[axis] = after;
    window->declared.after[axis] = size_min(cx, window->declared.after[axis], after);
    window->result.dims[axis] = count;
}

static void place_windows(Importer *im, Window *window, AutoPad mode) {
    Context *cx = im->cx;
    int spatial = window->size.count;
    Numbers pads = window_attribute(im, "pads", 2 * spatial, 0);
    FOR_EACH(width, pads)
        if (width && mode != PAD_AS_GIVEN) refuse(im, "it has both 'pads' and 'auto_pad'");
    window->padding = no_padding(cx);
    for (int i = 0; i < spatial; i++) {
        int axis = FIRST_SPATIAL + i;
        window->padding.before[axis] = size_of(cx, pads.items[i]);
        window->padding.after[axis] = size_of(cx, pads.items[spatial + i]);
        window->result.dims[axis] = window_count(cx, window, i, window->padding.after[axis]);
        if (mode >= PAD_SAME_UPPER) pad_to_same(cx, window, i, mode);
    }
    window->declared = window->padding;
    for (int i = 0; i < spatial; i++) {
        if (mode == PAD_AS_GIVEN && int_attribute(im, "ceil_mode", 0))
            pad_for_ceiling(cx, window, i);
        const SymbolicSize **count = &window->result.dims[FIRST_SPATIAL + i];
        if (is_fixed(*count) && (*count)->number < 1)
            refuse(im, "its window is larger than %s", tensor_type_text(cx, window->x));
        *count = size_as_length(cx, *count);
    }
}

static AutoPad auto_pad(Importer *im) {
    return (AutoPad)choice_attribute(im, "auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER");
}

/* `weights` is NULL for a pool. */
static Window unplaced_window(Importer *im, const OnnxTensor *x, const OnnxTensor *weights) {
    require_rank(im, x, FIRST_SPATIAL + 1, LIMIT_RANK);
    int spatial = x->shape.rank - FIRST_SPATIAL;
    require_few_axes(im, spatial);
    return (Window){.x = x,
                    .size = kernel_size(im, weights, spatial),
                    .stride = window_attribute(im, "strides", spatial, 1),
                    .dilation = window_attribute(im, "dilations", spatial, 1),
                    .result = x->shape};
}

static Window read_window(Importer *im, const OnnxTensor *x, const OnnxTensor *weights) {
    Window window = unplaced_window(im, x, weights);
    place_windows(im, &window, auto_pad(im));
    return window;
}

static Window pool_window(Importer *im) {
    require_few_axes(im, static_numbers(im, "kernel_shape", NO_INPUT).count);
    return read_window(im, input_at(im, 0), NULL);
}

static bool all_are(Numbers numbers, int64_t value) {
    FOR_EACH(number, numbers)
        if (number != value) return false;
    return true;
}

static GdCode *per_axis(Importer *im, Numbers numbers) {
    if (numbers.count > 1 && all_are(numbers, numbers.items[0])) numbers.count = 1;
    return code_numbers(im, numbers);
}

static GdCode *keyword_per_axis(Importer *im, const char *name, Numbers numbers, int64_t usual) {
    return all_are(numbers, usual) ? NULL : keyword(im, name, per_axis(im, numbers));
}

static bool is_unpadded(const Padding *padding) {
    for (int axis = 0; axis < MOST_AXES; axis++)
        if (!size_is(padding->before[axis], 0) || !size_is(padding->after[axis], 0)) return false;
    return true;
}

static GdCode *padded(Importer *im, const Window *window, GdCode *x, const Padding *padding,
                      GdCode *fill) {
    if (is_unpadded(padding)) return x;
    return CALL(im, "pad", x, code_widths(im, padding->before, padding->after, window->result.rank),
                fill);
}

/* The library's layers pad both sides alike, and its pools by less than a window. Returns their
 * argument if that serves, and otherwise pads `*x` with `fill`. */
static GdCode *padding_keyword(Importer *im, const Window *window, const Padding *padding,
                               bool is_pool, GdCode **x, GdCode *fill) {
    Numbers widths = {0};
    for (int i = 0; i < window->size.count; i++) {
        const SymbolicSize *width = padding->before[FIRST_SPATIAL + i];
        if (!is_fixed(width) || !size_equals(width, padding->after[FIRST_SPATIAL + i]) ||
            (is_pool && width->number >= reach_of(window, i))) {
            *x = padded(im, window, *x, padding, fill);
            return NULL;
        }
        PUSH(im->cx, widths, width->number);
    }
    return keyword_per_axis(im, "padding", widths, 0);
}

const OnnxTensor *convolved(Importer *im, const OnnxTensor *x, const OnnxTensor *weights,
                            const OnnxTensor *bias) {
    Window window = read_window(im, x, weights);
    const SymbolicSize *filters = weights->shape.dims[0];
    int64_t groups = int_attribute(im, "group", 1);
    if (groups < 1 || (is_fixed(filters) && filters->number % groups))
        refuse(im, "%s filters do not make %" PRId64 " groups", size_text(im->cx, filters), groups);
    agreed_length(im, x->shape.dims[1], size_times(im->cx, weights->shape.dims[1], groups));
    if (bias) {
        require_rank(im, bias, 1, 1);
        agreed_length(im, bias->shape.dims[0], filters);
    }
    window.result.dims[1] = filters;

    GdCode *input = x->code;
    GdCode *padding = padding_keyword(im, &window, &window.padding, false, &input, NULL);
    return new_tensor(im, x->dtype, window.result,
                      CALL(im, format(im->cx, "conv%dd", window.size.count), input, weights->code,
                           optional_code(bias), keyword_per_axis(im, "stride", window.stride, 1),
                           padding, keyword_per_axis(im, "dilation", window.dilation, 1),
                           keyword_number(im, "groups", groups, 1)));
}

void convert_conv(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    set_output(im, 0, convolved(im, x, input_like(im, 1, x), optional_input_like(im, 2, x)));
}

/* What to take off each end of the whole result, after `extra` is added to its far end. */
static void place_transposed_windows(Importer *im, Window *window, Numbers extra) {
    Context *cx = im->cx;
    AutoPad mode = auto_pad(im);
    int spatial = window->size.count;
    Numbers pads = window_attribute(im, "pads", 2 * spatial, 0);
    Numbers asked = static_numbers(im, "output_shape", NO_INPUT);
    if (asked.count && asked.count < spatial) refuse(im, "'output_shape' is too short");
    window->padding = no_padding(cx);
    for (int i = 0; i < spatial; i++) {
        int axis = FIRST_SPATIAL + i;
        int64_t stride = window->stride.items[i];
        const SymbolicSize *spread = size_times(cx, window->x->shape.dims[axis], stride);
        const SymbolicSize *whole =
            size_plus(cx, spread, reach_of(window, i) - stride + extra.items[i]);
        const SymbolicSize *before = size_of(cx, pads.items[i]);
        const SymbolicSize *length = size_plus(cx, whole, -pads.items[i] - pads.items[spatial + i]);
        if (asked.count || mode >= PAD_SAME_UPPER) {
            length = asked.count ? size_of(cx, asked.items[asked.count - spatial + i]) : spread;
            const SymbolicSize *total =
                size_max(cx, size_subtract(cx, whole, length), size_of(cx, 0));
            before = size_divide(cx, size_plus(cx, total, mode != PAD_SAME_UPPER), size_of(cx, 2));
        }
        window->result = with_length(im, &window->result, axis, length);
        window->padding.before[axis] = before;
        window->padding.after[axis] = size_subtract(cx, size_subtract(cx, whole, length), before);
    }
}

void convert_conv_transpose(Importer *im) {
    Context *cx = im->cx;
    const OnnxTensor *x = float_input(im, 0), *weights = input_like(im, 1, x);
    Window window = unplaced_window(im, x, weights);
    const OnnxTensor *bias = optional_input_like(im, 2, x);
    int64_t groups = ATTRIBUTE(im, "group", INT) ? positive_attribute(im, "group") : 1;
    exact_quotient(im, agreed_length(im, x->shape.dims[1], weights->shape.dims[0]), groups);
    window.result = with_length(im, &x->shape, 1, size_times(cx, weights->shape.dims[1], groups));
    if (bias) require_shape(im, bias, (Shape){1, {window.result.dims[1]}});
    Numbers extra = window_attribute(im, "output_padding", window.size.count, 0), widths = {0};
    place_transposed_windows(im, &window, extra);

    /* The library takes the same off both ends. Otherwise its whole result is cut to size. */
    bool is_even = true;
    Shape whole = window.result;
    Padding border = no_padding(cx);
    for (int i = 0; i < window.size.count; i++) {
        int axis = FIRST_SPATIAL + i;
        int64_t added = extra.items[i];
        const SymbolicSize *before = window.padding.before[axis],
                           *after = window.padding.after[axis];
        is_even &= is_fixed(before) && size_equals(before, after) && added < window.stride.items[i];
        PUSH(cx, widths, before->number);
        border.before[axis] = size_times(cx, before, -1);
        border.after[axis] = size_subtract(cx, size_of(cx, added), after);
        whole = with_length(im, &whole, axis,
                            size_subtract(cx, whole.dims[axis],
                                          size_add(cx, border.before[axis], border.after[axis])));
    }
    GdCode *code =
        CALL(im, format(cx, "conv_transpose%dd", window.size.count), x->code, weights->code,
             is_even ? optional_code(bias) : NULL, keyword_per_axis(im, "stride", window.stride, 1),
             is_even ? keyword_per_axis(im, "padding", widths, 0) : NULL,
             is_even ? keyword_per_axis(im, "output_padding", extra, 0) : NULL,
             keyword_number(im, "groups", groups, 1),
             keyword_per_axis(im, "dilation", window.dilation, 1));
    if (!is_even) {
        code =
            bordered_tensor(im, new_tensor(im, x->dtype, whole, code), border.before, border.after)
                ->code;
        if (bias)
            code =
                code_infix(im, code, "+",
                           unsqueezed_tensor(im, bias, number_range(cx, 1, whole.rank - 1))->code);
    }
    set_result(im, x->dtype, window.result, code);
}

static GdCode *pool_stride(Importer *im, const Window *window) {
    for (int i = 0; i < window->size.count; i++)
        if (window->stride.items[i] != window->size.items[i])
            return keyword(im, "stride", per_axis(im, window->stride));
    return NULL;
}

WindowOptions window_options(Importer *im, const OnnxTensor *x, const OnnxTensor *weights) {
    Window window = read_window(im, x, weights);
    const SymbolicSize *const *before = window.padding.before + FIRST_SPATIAL,
                              *const *after = window.padding.after + FIRST_SPATIAL;
    WindowOptions options = {
        per_axis(im, window.size),
        weights ? keyword_per_axis(im, "stride", window.stride, 1) : pool_stride(im, &window),
        is_unpadded(&window.padding)
            ? NULL
            : keyword(im, "padding", code_widths(im, before, after, window.size.count)),
        keyword_per_axis(im, "dilation", window.dilation, 1), false};
    for (int i = 0; i < window.size.count; i++)
        options.pads_whole_windows |= !size_exceeds(im->cx, size_of(im->cx, reach_of(&window, i)),
                                                    size_max(im->cx, before[i], after[i]));
    return options;
}

static GdCode *pooled(Importer *im, const Window *window, const char *kind, GdCode *x,
                      GdCode *padding) {
    return CALL(im, format(im->cx, "%s_pool%dd", kind, window->size.count), x,
                per_axis(im, window->size), pool_stride(im, window), padding,
                keyword_per_axis(im, "dilation", window->dilation, 1));
}

static GdCode *lowest_of(Importer *im, DType dtype) {
    return is_float(dtype) ? code_real(im, -INFINITY, dtype) : code_number(im, dtypes[dtype].least);
}

/* The place of each maximum in the flattened input. With `storage_order`, columns come first. */
static GdCode *maximum_places(Importer *im, const Window *window) {
    Shape shape = window->x->shape;
    bool by_columns = int_attribute(im, "storage_order", 0) && shape.rank > FIRST_SPATIAL + 1;
    if (by_columns && shape.rank == MOST_AXES)
        refuse(im, "storage_order = 1 is not supported in 3-D");
    if (by_columns) {
        shape.dims[FIRST_SPATIAL] = window->x->shape.dims[FIRST_SPATIAL + 1];
        shape.dims[FIRST_SPATIAL + 1] = window->x->shape.dims[FIRST_SPATIAL];
    }
    GdCode *places =
        CALL(im, "arange", code_size(im, shape_product(im->cx, &shape, 0, shape.rank)));
    places = CALL(im, "reshape", code_cast(im, places, I64), code_shape(im, &shape));
    if (by_columns) places = code_transposed(im, places);

    /* Bytes are widened, so that the padding is below them all and is never the first maximum. */
    DType dtype = is_float(window->x->dtype) ? window->x->dtype : I32;
    GdCode *values = dtype == I32 ? code_cast(im, window->x->code, I32) : window->x->code;
    return CALL(im, "max_pool_select",
                padded(im, window, values, &window->padding, lowest_of(im, dtype)),
                padded(im, window, places, &window->padding, NULL), per_axis(im, window->size),
                pool_stride(im, window), keyword_per_axis(im, "dilation", window->dilation, 1));
}

void convert_max_pool(Importer *im) {
    Window window = pool_window(im);
    DType dtype = window.x->dtype;
    if (!is_float(dtype) && dtype != I8 && dtype != U8)
        refuse(im, "it does not take %s", dtypes[dtype].name);
    GdCode *input = window.x->code;
    GdCode *padding =
        padding_keyword(im, &window, &window.padding, true, &input, lowest_of(im, dtype));
    set_result(im, dtype, window.result,
               code_narrowed(im, pooled(im, &window, "max", input, padding), dtype));
    if (wants_output(im, 1))
        set_output(im, 1, new_tensor(im, I64, window.result, maximum_places(im, &window)));
}

static GdCode *averaged(Importer *im, const Window *window, GdCode *x, const Padding *padding) {
    GdCode *argument = padding_keyword(im, window, padding, true, &x, NULL);
    return pooled(im, window, "avg", x, argument);
}

/* The library divides by the whole window, so the share that ONNX counts is divided out after. */
void convert_average_pool(Importer *im) {
    Context *cx = im->cx;
    Window window = pool_window(im);
    const OnnxTensor *x = float_input(im, 0);
    Padding counted = int_attribute(im, "count_include_pad", 0) ? window.declared : no_padding(cx);
    Padding uncounted = no_padding(cx);
    Shape plane = {FIRST_SPATIAL, {size_of(cx, 1), size_of(cx, 1)}};
    for (int axis = FIRST_SPATIAL; axis < x->shape.rank; axis++) {
        uncounted.before[axis] =
            size_subtract(cx, window.padding.before[axis], counted.before[axis]);
        uncounted.after[axis] = size_subtract(cx, window.padding.after[axis], counted.after[axis]);
        const SymbolicSize *margins = size_add(cx, counted.before[axis], counted.after[axis]);
        add_axis(im, &plane, size_add(cx, x->shape.dims[axis], margins));
    }
    GdCode *code = averaged(im, &window, x->code, &window.padding);
    if (!is_unpadded(&uncounted)) {
        GdCode *ones = CALL(im, "ones", code_shape(im, &plane));
        code = code_infix(im, code, "/", averaged(im, &window, ones, &uncounted));
    }
    set_result(im, x->dtype, window.result, code);
}

void convert_lp_pool(Importer *im) {
    Window window = pool_window(im);
    const OnnxTensor *x = float_input(im, 0);
    GdCode *power = code_number(im, ATTRIBUTE(im, "p", INT) ? positive_attribute(im, "p") : 2);
    const SymbolicSize *area = size_of(im->cx, 1);
    FOR_EACH(size, window.size) area = size_times(im->cx, area, size);
    GdCode *powers = code_infix(im, CALL(im, "abs", x->code), "^", power);
    GdCode *total =
        code_infix(im, code_size(im, area), "*", averaged(im, &window, powers, &window.padding));
    /* The root of 0 has no finite slope. */
    GdCode *zero = code_number(im, 0),
           *root = code_infix(im, total, "^", code_infix(im, code_number(im, 1), "/", power));
    set_result(im, x->dtype, window.result,
               CALL(im, "where", code_infix(im, total, "==", zero), zero, root));
}
