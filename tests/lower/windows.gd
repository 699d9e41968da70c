# Convolutions. A name says if one leaves out `padding`, or shares loads as its window `slides`.

export fn padding_above_and_below(param x: f32[3, 6, 7, 16], param k: f32[16, 3, 3, 16], param l: f32[24, 3, 3, 16]) =
    conv2d_nhwc(tanh(conv2d_nhwc(x, k, padding = 1) / 8), l, padding = 1)

export fn padding_on_one_side(x: f64[2, 5, 9, 8], param w: f64[12, 3, 3, 8]) =
    conv2d_nhwc(x, w, padding = [[0, 2], [1, 0]])

export fn padding_under_a_stride(x: f32[2, 9, 9, 8], param w: f32[16, 5, 5, 8]) = conv2d_nhwc(x, w, stride = 2, padding = 2)

export fn padding_wider_than_a_window(x: f64[1, 4, 6, 8], param w: f64[8, 2, 3, 8]) = conv2d_nhwc(x, w, padding = 3)

export fn bordered_by_ones(x: f32[2, 6, 6, 8], param w: f32[16, 3, 3, 8]) =
    conv2d_nhwc(pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], value = 1), w)

export fn slides(x: f32[2, 11, 25, 1], param w: f32[8, 3, 3, 1]) = conv2d_nhwc(x, w)

export fn slides_over_few_filters(x: f32[1, 9, 19, 1], param w: f32[7, 2, 5, 1], param c: f32[7]) = conv2d_nhwc(x, w, c)
