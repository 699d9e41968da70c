# Transposed and 3-D convolutions, attention and dropout, against PyTorch.

export fn upsampled(param x: f64[2, 4, 3], param w: f64[4, 1, 2], param b: f64[2]) =
    ravel((conv_transpose1d(x, w, b, 3, 2, 1, 2), conv_transpose1d(x[0], w, output_padding = 2, dilation = 3)))

export fn solid(param x: f64[2, 2, 2, 2, 3], param w: f64[2, 1, 2, 1, 2]) = ravel((
    conv3d(x, w, padding = [1, 0, 0], groups = 2), conv_transpose3d(x, w, stride = [1, 2, 1]), max_pool3d(x, 2, 1), avg_pool3d(x, [1, 2, 2])))

export fn masked(param q: f64[2, 3], param k: f64[4, 3], param bias: f64[2, 4], mask: bool[2, 4]) =
    ravel((attention(q, k, k, mask), attention(q, k, k, bias, scale = 2), attention(q, k, k, causal = true)))

export fn dropped(x: f64[3], rate: f64) {
    y = dropout(x[0] * ones(4000), rate, 7)
    return round(20 * mean(y == 0)), max(y), round(10 * grad(mean(y), x))
}
