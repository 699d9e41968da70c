/* Operators that change the size of an image. */
#include "onnx/operators.h"

#include <math.h>
#include <string.h>

enum { GREATEST_DENOMINATOR = 1024 };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

typedef struct {
    const OnnxTensor *x;
    Numbers axes;
    Shape result;
    double scales[LIMIT_RANK]; /* 0 where it is the ratio of the two lengths */
} Resizing;

static const SymbolicSize *scaled_length(Importer *im, const SymbolicSize *length, double scale) {
    Context *cx = im->cx;
    if (!(scale > 0 && scale <= LIMIT_TENSOR_ELEMENTS)) refuse(im, "%g cannot be a scale", scale);
    if (is_fixed(length)) return size_of(cx, (int64_t)((float)scale * (float)length->number));
    for (int below = 1; below <= GREATEST_DENOMINATOR; below++) {
        double above = rint(scale * below);
        if ((float)(above / below) == (float)scale)
            return size_divide(cx, size_times(cx, length, (int64_t)above), size_of(cx, below));
    }
    refuse(im, "a scale of %g is not supported on the size %s", scale, size_text(cx, length));
}

static void resize_by_scales(Importer *im, Resizing *r, Reals scales) {
    if (scales.count != r->axes.count) refuse(im, "it needs %d scales", r->axes.count);
    FOR_EACH_INDEXED(i, axis, r->axes) {
        const SymbolicSize *length = r->x->shape.dims[axis];
        double scale = scales.items[i];
        r->result.dims[axis] = scaled_length(im, length, scale);
        double stretched = is_fixed(length) ? scale * (double)length->number : scale;
        if (stretched != floor(stretched)) r->scales[axis] = scale;
    }
}

static void resize_to_sizes(Importer *im, Resizing *r, SymbolicSizes sizes) {
    int policy = choice_attribute(im, "keep_aspect_ratio_policy", "stretch not_larger not_smaller");
    if (sizes.count != r->axes.count) refuse(im, "it needs %d sizes", r->axes.count);
    FOR_EACH_INDEXED(i, axis, r->axes) r->result.dims[axis] = sizes.items[i];
    if (policy == STRETCH) return;
    double scale = NAN;
    FOR_EACH(axis, r->axes) {
        const SymbolicSize *from = r->x->shape.dims[axis], *to = r->result.dims[axis];
        if (!is_fixed(from) || !is_fixed(to) || from->number < 1 || to->number < 1 ||
            to->number > LIMIT_TENSOR_ELEMENTS)
            refuse(im, "it can keep the aspect ratio only of fixed sizes");
        scale =
            (policy == NOT_LARGER ? fmin : fmax)(scale, (double)to->number / (double)from->number);
    }
    FOR_EACH(axis, r->axes) {
        r->scales[axis] = scale;
        r->result.dims[axis] =
            size_of(im->cx, llround(scale * (double)r->x->shape.dims[axis]->number));
    }
}

static GdCode *scales_code(Importer *im, const Resizing *r) {
    GdCodes scales = {0};
    bool is_needed = false;
    for (int axis = 0; axis < r->result.rank; axis++) {
        const SymbolicSize *from = r->x->shape.dims[axis], *to = r->result.dims[axis];
        is_needed |= r->scales[axis] != 0;
        PUSH(im->cx, scales,
             r->scales[axis] != 0    ? code_real(im, r->scales[axis], F64)
             : size_equals(from, to) ? code_number(im, 1)
                                     : code_infix(im, code_size(im, to), "/", code_size(im, from)));
    }
    return is_needed ? code_list(im, scales) : NULL;
}

static GdCode *region_code(Importer *im, const Resizing *r) {
    Reals ends = static_reals(im, NULL, 1);
    if (ends.count != 2 * r->axes.count) refuse(im, "its region needs %d ends", 2 * r->axes.count);
    GdCode *by_axis[LIMIT_RANK] = {0};
    FOR_EACH_INDEXED(i, axis, r->axes)
        by_axis[axis] =
            code_literal(im, format(im->cx, "[%s, %s]", code_real(im, ends.items[i], F64)->pattern,
                                    code_real(im, ends.items[r->axes.count + i], F64)->pattern));
    GdCodes spans = {0};
    for (int axis = 0; axis < r->result.rank; axis++)
        PUSH(im->cx, spans, by_axis[axis] ? by_axis[axis] : code_literal(im, "[0, 1]"));
    return code_list(im, spans);
}

static Resizing read_resizing(Importer *im) {
    Resizing r = {.x = input_at(im, 0), .result = input_at(im, 0)->shape};
    r.axes = checked_axes(im, static_numbers(im, "axes", NO_INPUT), r.result.rank);
    if (r.axes.count == 0) r.axes = number_range(im->cx, 0, r.result.rank);
    Reals scales = static_reals(im, "scales", im->opset < 11 ? 1 : 2);
    if (scales.count)
        resize_by_scales(im, &r, scales);
    else
        resize_to_sizes(im, &r, static_sizes(im, NULL, 3));
    Shape checked = {0};
    for (int axis = 0; axis < r.result.rank; axis++) add_axis(im, &checked, r.result.dims[axis]);
    r.result = checked;
    return r;
}

/* Before opset 11 this is Upsample, which has one way to place and to round. */
void convert_resize(Importer *im) {
    const char *mode = word_attribute(im, "mode", "nearest linear cubic");
    const char *coordinates =
        word_attribute(im, "coordinate_transformation_mode",
                       "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners "
                       "asymmetric tf_half_pixel_for_nn tf_crop_and_resize");
    const char *rounding =
        word_attribute(im, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil");
    if (im->opset < 11) {
        coordinates = "asymmetric";
        rounding = "floor";
    }
    bool blends = strcmp(mode, "nearest") != 0;
    bool crops = strcmp(coordinates, "tf_crop_and_resize") == 0;
    if (blends) float_input(im, 0);
    Resizing r = read_resizing(im);
    /* PyTorch aligns the corners of the result, and ONNX those of its length before rounding. */
    bool ignores_scales = im->is_from_pytorch && strcmp(coordinates, "align_corners") == 0;
    GdCode *code =
        CALL(im, "resize", r.x->code, code_shape(im, &r.result),
             keyword_word(im, "mode", mode, "nearest"),
             keyword_word(im, "coordinates", coordinates, "half_pixel"),
             keyword(im, "scales", ignores_scales ? NULL : scales_code(im, &r)),
             blends ? NULL : keyword_word(im, "rounding", rounding, "round_prefer_floor"),
             keyword_flag(im, "antialias", int_attribute(im, "antialias", 0), false),
             keyword_real(im, "cubic", float_attribute(im, "cubic_coeff_a", -0.75F), -0.75F),
             keyword_flag(im, "exclude_outside", int_attribute(im, "exclude_outside", 0), false),
             keyword(im, "region", crops ? region_code(im, &r) : NULL),
             keyword_real(im, "outside", float_attribute(im, "extrapolation_value", 0), 0));
    set_result(im, r.x->dtype, r.result, code_narrowed(im, code, r.x->dtype));
}

static void move_blocks(Importer *im, bool spreads, GdCode *mode) {
    int64_t block = positive_attribute(im, "blocksize");
    const OnnxTensor *x = input_at(im, 0);
    require_rank(im, x, 4, 4);
    Shape shape = {1, {x->shape.dims[0]}};
    for (int axis = 1; axis < 4; axis++) {
        int64_t factor = axis == 1 ? block * block : block;
        const SymbolicSize *length = x->shape.dims[axis];
        add_axis(im, &shape,
                 spreads == (axis == 1) ? exact_quotient(im, length, factor)
                                        : size_times(im->cx, length, factor));
    }
    set_result(im, x->dtype, shape,
               CALL(im, im->op->function, x->code, code_number(im, block), mode));
}

void convert_depth_to_space(Importer *im) {
    move_blocks(im, true, keyword_word(im, "mode", word_attribute(im, "mode", "DCR CRD"), "DCR"));
}

void convert_space_to_depth(Importer *im) {
    move_blocks(im, false, NULL);
}
