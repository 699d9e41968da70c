# Gradients through windows that overlap. Only those named `scatters...` should add each window in place.

export fn depthwise(param x: f32[2, 5, 13, 19], param k: f32[5, 1, 3, 3]) = sin(conv2d(x, k, padding = 1, groups = 5))

export fn dilated_and_padded_unevenly(param x: f64[1, 3, 14, 17], param k: f64[3, 1, 2, 4]) =
    sin(conv2d(pad(x, [[0, 0], [0, 0], [0, 3], [8, 1]]), k, dilation = 2, groups = 3))

export fn filter(param x: f64[301], param k: f64[9]) = sum(sin(convolve(x, k, "valid"))) + sum(x^3)

export fn filter_of_a_flipped_signal(param x: f32[200], k: f32[7]) = sin(convolve(flip(x, 0), k, "same"))

export fn average(param x: f32[2, 3, 12, 21]) = sin(avg_pool2d(x, 3, 1, 1))

export fn transposed(x: f32[1, 4, 11, 15], k: f32[4, 1, 3, 5]) = conv_transpose2d(x, k, padding = 1, groups = 4)

export fn scatters_under_a_stride(param x: f32[2, 5, 13, 19], k: f32[5, 1, 3, 3]) =
    sin(conv2d(x, k, stride = 2, groups = 5))

export fn scatters_in_short_rows(param x: f32[2, 32, 7, 7], k: f32[32, 1, 3, 3]) = sin(conv2d(x, k, groups = 32))
