# Windows, and Fourier transforms of tensors whose last axis holds a real number or a complex pair.

# The Hann window of `n` samples. A `periodic` one suits a spectrum, and the other is symmetric.
fn hann_window(n, periodic = true) = _raised_cosine(n, periodic, 0.5)

# Like `hann_window`, for the Hamming window. ONNX's has `level = 25 / 46`.
fn hamming_window(n, periodic = true, level = 0.54) = _raised_cosine(n, periodic, level)

fn _raised_cosine(n, periodic, level) = level - (1 - level) * cos(2 * pi * arange(n) / maximum(where(periodic, n, n - 1), 1))

# The transform of length `n` along `axis` of `x`, whose last axis is `[re]` or `[re, im]`. With `onesided` it is `rfft` or `irfft`.
fn dft(x, axis = -2, n = None, inverse = false, onesided = false) {
    axis = _axis(x, axis)
    assert axis < rank(x) - 1 and shape(x, -1) <= 2, _text("dft needs a last axis of 1 or 2, after the signal's, not ", _type(x))
    x = moveaxis(x, axis, -2)
    re, im = x[..., 0], zeros_like(x[..., 0])
    if shape(x, -1) == 2 { im = x[..., 1] }
    if inverse and onesided { return moveaxis(irfft(re, im, n)[..., None], -2, axis) }
    if n != None { re, im = _with_length(re, n), _with_length(im, n) }
    if inverse {
        re, im = ifft(re, im)
    } else if onesided {
        assert shape(x, -1) == 1, "a `onesided` transform needs a real signal"
        re, im = rfft(re)
    } else {
        re, im = fft(re, im)
    }
    return moveaxis(stack([re, im], -1), -2, axis)
}

# The `dft` [batch, frames, terms, 2] of each frame of `x` [batch, samples, 1 or 2] times `window`. Frames start `step` apart.
fn stft(x, step, window, onesided = true) {
    starts = arange(0, shape(x, 1) - len(window) + 1, step)
    return dft(x[:, starts[:, None] + arange(len(window))] * window[:, None], onesided = onesided)
}
