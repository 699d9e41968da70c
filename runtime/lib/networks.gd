# Layers and activations that trained networks often have.

# `x` [batch, channels, ...] normalised by each channel's `mean` and `variance`, times `gain`, plus `bias`.
fn batch_norm(x, mean, variance, gain = 1, bias = 0, eps = 1e-5) {
    scale = gain * rsqrt(variance + eps)
    return (x - _per_channel(mean, x)) * _per_channel(scale, x) + _per_channel(bias, x)
}

fn _per_channel(values, x) {
    if rank(values) == 0 { return values }
    assert shape(values) == [1] or shape(values) == shape(x)[1:2],
        _text("batch_norm needs a number for each channel, on axis 1, of ", _type(x), ", not ", _type(values))
    return reshape(values, concat([size(values), full(maximum(rank(x) - 2, 0), 1)]))
}

# `slope * x + offset`, held between 0 and 1.
fn hard_sigmoid(x, slope = 1 / 6, offset = 0.5) {
    # The sum is not what is compared, since a fused multiply-add would move it off the kinks.
    scaled = slope * x
    return where(scaled <= -offset, 0, where(scaled >= 1 - offset, 1, scaled + offset))
}

# `x * hard_sigmoid(x)`.
fn hard_swish(x) = x * hard_sigmoid(x)

# The approximation of `gelu` by `tanh`.
fn gelu_tanh(x) = 0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))

# For each window of a max pool of `x` [batch, channels, ...], the element of `labels` where its first maximum is.
fn max_pool_select(x, labels, size, stride = None, dilation = 1) {
    assert shape(labels) == shape(x), _text("the labels ", _type(labels), " must have the shape of ", _type(x))
    values, choices = _flat_windows(x, size, stride, dilation), _flat_windows(labels, size, stride, dilation)
    return take_along_axis(choices, argmax(values)[..., None], -1)[..., 0]
}

fn _flat_windows(x, sizes, stride, dilation) {
    assert rank(x) >= 3 and rank(x) <= 5, _text("a pool needs [batch, channels] and one to three more axes, not ", _type(x))
    windows = _pool_windows(rank(x) - 2, x, sizes, stride, 0, dilation, 0)
    return reshape(windows, concat([shape(windows)[:rank(x)], -1]))
}

# `scale * elu(x, alpha)`, with the constants that keep a network's activations normalised.
fn selu(x, alpha = 1.6732632423543772, scale = 1.0507009873554805) = scale * elu(x, alpha)

# `x` where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere.
fn celu(x, alpha = 1) = where(x > 0, x, alpha * expm1(x / alpha))

# `x * tanh(softplus(x))`.
fn mish(x) = x * tanh(softplus(x))

# `x / (1 + abs(x))`.
fn softsign(x) = x / (1 + abs(x))

# 0 where `x` is within `threshold` of 0, and elsewhere `x` moved towards 0 by `bias`.
fn shrink(x, threshold = 0.5, bias = 0) = where(x < -threshold, x + bias, where(x > threshold, x - bias, 0))

# The float `x` rounded to the values that float16 holds, or bfloat16. The gradient passes as if it were not.
fn round_to_half(x, bfloat = false) {
    bits, least, greatest = 10, -14, 65504
    if bfloat { bits, least, greatest = 7, -119, 3.3895313892515355e38 }
    step = exp2(maximum(floor(log2(abs(x))), least) - bits)
    rounded = where(isfinite(x), round(x / step) * step, x)
    return with_gradient(where(abs(rounded) > greatest, rounded * inf, rounded), x)
}

# `values, scale, zero_point`: `x` as `u8`, on the grid that just spans it and 0. They are plain tensors, with no derivative.
fn quantise_to_fit(x) {
    x = stop_gradient(x)
    least = minimum(min(x), 0)
    span = maximum(max(x), 0) - least
    scale = where(span == 0, 1, span) / 255
    zero_point = u8(round(-least / scale))
    return u8(round(x / scale) + zero_point), scale, zero_point
}
