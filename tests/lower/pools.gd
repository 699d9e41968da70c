# Convolutions before a max pool. Each name ends in the number of its gradients that should gather, and says if one
# `skips` zeros or selects `corners`.

export fn plain_skips_2(param x: f64[3, 8, 12, 12], param k: f64[16, 8, 3, 3], param c: f64[16]) =
    max_pool2d(relu(conv2d(x, k, c, padding = 1)), 2)

export fn one_picture_2(param x: f64[1, 8, 14, 10], param k: f64[12, 8, 3, 5]) = max_pool2d(conv2d(x, k), 2)

export fn odd_rows_skips_2(param x: f64[2, 6, 11, 12], param k: f64[17, 6, 3, 3], param c: f64[17]) =
    max_pool2d(conv2d(x, k, c, padding = 1), 2)

export fn odd_rows_and_columns_skips_2(param x: f64[2, 7, 13, 11], param k: f64[19, 7, 3, 3]) =
    max_pool2d(conv2d(x, k, padding = 1), [3, 2])

export fn overlapping_2(param x: f64[2, 8, 13, 13], param k: f64[10, 8, 5, 5], param c: f64[10]) =
    max_pool2d(conv2d(x, k, c, padding = 2), 3, 2)

export fn strided_skips_2(param x: f64[2, 8, 21, 21], param k: f64[40, 8, 3, 3]) = max_pool2d(conv2d(x, k, stride = 2), 2)

export fn dilated_1(param x: f64[2, 8, 16, 16], param k: f64[24, 8, 3, 3]) = max_pool2d(conv2d(x, k, dilation = 2), 2)

export fn many_channels_skips_2(param x: f32[2, 32, 10, 10], param k: f32[64, 32, 3, 3]) = max_pool2d(conv2d(x, k, padding = 1), 2)

export fn signal_2(param x: f64[3, 8, 100], param k: f64[12, 8, 9]) = max_pool1d(conv1d(x, k), 4)

export fn volume_2(param x: f64[1, 4, 8, 8, 8], param k: f64[10, 4, 3, 3, 3]) = max_pool3d(conv3d(x, k, padding = 1), 2)

export fn shared_input_skips_2(param x: f64[2, 8, 10, 10], param k: f64[16, 8, 3, 3]) =
    (max_pool2d(conv2d(x, k, padding = 1), 2), sin(x))

export fn point_cloud_1(param points: f64[4, 24, 200], param w: f64[32, 24, 1], param c: f64[32]) =
    max_pool1d(conv1d(points, w, c), 10)

export fn window_without_a_maximum_skips_2(param x: f64[2, 8, 12, 12], param k: f64[16, 8, 3, 3]) {
    top = max_pool2d(conv2d(x, k, padding = 1) + where(eye(12) > 0, nan, 0), 2)
    return where(isnan(top), 0, top)
}

export fn corners_in_one_channel_0(x: f32[4, 1, 28, 28], param k: f32[8, 1, 3, 3], param c: f32[8]) = max_pool2d(conv2d(x, k, c), 2)

export fn also_read_whole_0(param x: f64[2, 8, 10, 10], param k: f64[16, 8, 3, 3]) {
    y = conv2d(x, k, padding = 1)
    return max_pool2d(y, 2), sum(y^2)
}

export fn skips_2(param x: f32[2, 8, 12, 12], param k: f32[16, 8, 3, 3], param c: f32[16]) =
    max_pool2d(relu(conv2d(x, k, c - 2, padding = 1)), 2)

export fn skips_in_two_words_2(param x: f64[1, 4, 10, 8], param k: f64[33, 4, 3, 3]) =
    relu(max_pool2d(conv2d(x, k, padding = 1), 2))

export fn corners_0(x: f32[3, 3, 13, 15], param k: f32[11, 3, 3, 3], param c: f32[11]) =
    max_pool2d(relu(conv2d(x, k, c, padding = 1)), 2)

export fn corners_of_overlapping_windows_0(x: f32[2, 1, 14, 14], param k: f32[24, 1, 2, 5]) = max_pool2d(conv2d(x, k), 2, 1)

export fn columns_apart_0(x: f32[4, 1, 29, 29], param k: f32[8, 1, 3, 3]) = max_pool2d(conv2d(x, k, stride = 2, padding = 4), 2)

export fn in_a_branch_1(param x: f32[2, 8, 24, 14], param k: f32[16, 8, 3, 3]) {
    if x[0, 0, 0, 0] > -100 { return max_pool2d(relu(conv2d(x, k)), 2) }
    return zeros([2, 16, 11, 6])
}

export fn mirrored_in_a_branch_1(param x: f32[2, 8, 12, 12], param k: f32[16, 8, 3, 3]) {
    if x[0, 0, 0, 0] > -100 { return max_pool2d(conv2d(x[..., ::-1], k), 2) }
    return zeros([2, 16, 5, 5])
}

export fn overlapping_rows_skips_2(param x: f64[1, 8, 13, 13], param k: f64[24, 8, 5, 5]) = max_pool2d(conv2d(x, k, padding = 2), 3, 2)

export fn layers_of_a_volume_skips_2(param x: f64[1, 4, 6, 6, 8], param k: f64[18, 4, 3, 3, 3]) =
    max_pool3d(conv3d(x, k, padding = 1), 2)

export fn flattened_skips_2(param x: f32[8, 8, 10, 12], param k: f32[16, 8, 3, 3], param c: f32[16], param w: f32[480, 10]) =
    reshape(max_pool2d(relu(conv2d(x, k, c, padding = 1)), 2), [8, -1]) @ w / 64

export fn four_in_a_row_0(x: f32[4, 1, 28, 26], param k: f32[8, 1, 3, 3]) = max_pool2d(conv2d(x, k), [1, 4])
