# Layers, in PyTorch's layouts. The batch axis may be left out.

# Convolves `x` [batch, channels, length] with `w` [filters, channels / groups, size].
fn conv1d(x, w, bias = None, stride = 1, padding = 0, dilation = 1, groups = 1) =
    _convolve(1, x, w, bias, stride, padding, dilation, groups)

# Convolves `x` [batch, channels, height, width] with `w` [filters, channels / groups, rows, columns].
fn conv2d(x, w, bias = None, stride = 1, padding = 0, dilation = 1, groups = 1) =
    _convolve(2, x, w, bias, stride, padding, dilation, groups)

# The transpose of `conv1d`, which upsamples by `stride`. `w` is [channels, filters / groups, size].
fn conv_transpose1d(x, w, bias = None, stride = 1, padding = 0, output_padding = 0, groups = 1, dilation = 1) =
    _convolve_transposed(1, x, w, bias, stride, padding, output_padding, groups, dilation)

# The transpose of `conv2d`, which upsamples by `stride`. `w` is [channels, filters / groups, rows, columns].
fn conv_transpose2d(x, w, bias = None, stride = 1, padding = 0, output_padding = 0, groups = 1, dilation = 1) =
    _convolve_transposed(2, x, w, bias, stride, padding, output_padding, groups, dilation)

# Like `conv2d`, over [batch, channels, depth, height, width].
fn conv3d(x, w, bias = None, stride = 1, padding = 0, dilation = 1, groups = 1) =
    _convolve(3, x, w, bias, stride, padding, dilation, groups)

# Like `conv_transpose2d`, over [batch, channels, depth, height, width].
fn conv_transpose3d(x, w, bias = None, stride = 1, padding = 0, output_padding = 0, groups = 1, dilation = 1) =
    _convolve_transposed(3, x, w, bias, stride, padding, output_padding, groups, dilation)

# The greatest element of each window of the last axis. Of equal ones, the first takes the gradient.
fn max_pool1d(x, size, stride = None, padding = 0, dilation = 1) = _max_pool(1, x, size, stride, padding, dilation)

# The greatest element of each window of the last two axes. Of equal ones, the first takes the gradient.
fn max_pool2d(x, size, stride = None, padding = 0, dilation = 1) = _max_pool(2, x, size, stride, padding, dilation)

# Like `max_pool2d`, over the last three axes.
fn max_pool3d(x, size, stride = None, padding = 0, dilation = 1) = _max_pool(3, x, size, stride, padding, dilation)

# The mean of each window of the last axis. Padding counts as zeros.
fn avg_pool1d(x, size, stride = None, padding = 0, dilation = 1) =
    mean(_pool_windows(1, x, size, stride, padding, dilation, 0), -1)

# The mean of each window of the last two axes. Padding counts as zeros.
fn avg_pool2d(x, size, stride = None, padding = 0, dilation = 1) =
    mean(_pool_windows(2, x, size, stride, padding, dilation, 0), [-2, -1])

# Like `avg_pool2d`, over the last three axes.
fn avg_pool3d(x, size, stride = None, padding = 0, dilation = 1) =
    mean(_pool_windows(3, x, size, stride, padding, dilation, 0), [-3, -2, -1])

# `x` with mean 0 and variance 1 along its last axis, times `gain`, plus `bias`.
fn layer_norm(x, gain = 1, bias = 0, eps = 1e-5) = (x - mean(x, -1, true)) * rsqrt(var(x, -1, true) + eps) * gain + bias

# An option, as one integer for each of `n` axes.
fn _per_axis(n, option, name, least) {
    values = flatten(_sizes(option))
    assert size(values) == 1 or size(values) == n,
        _text("`", name, "` must be one number, or one for each of ", n, " axes, not ", option)
    assert all(values >= least), _text("`", name, "` must be at least ", least, ", not ", option)
    return broadcast_to(values, n)
}

# A view of the windows along the last `n` axes, with `n` more axes that run within a window.
fn _windows(n, x, sizes, stride, padding, dilation, fill) {
    sizes, stride = _per_axis(n, sizes, "size", 1), _per_axis(n, stride, "stride", 1)
    padding, dilation = _per_axis(n, padding, "padding", 0), _per_axis(n, dilation, "dilation", 1)
    first = rank(x) - n
    span, room = (sizes - 1) * dilation + 1, flatten(shape(x)[first:]) + 2 * padding
    assert all(span <= room), _text("a window that spans ", span, " does not fit in a padded input of ", room)

    if any(padding > 0) { x = _pad(x, concat([full(first, 0), padding])[:, None], _like(fill, x)) }
    for i in range(n) { x = _window(x, first + i, sizes[i], stride[i], dilation[i]) }
    return x
}

fn _convolve(n, x, w, bias, stride, padding, dilation, groups) {
    _ = _check_convolution(_text("conv", n, "d"), "filters, channels", n, x, w, groups)
    filters, channels, batch = shape(w, 0), shape(w, 1) * groups, shape(x)[:-n - 1]
    assert filters % groups == 0, _text(filters, " filters do not divide into ", groups, " groups")
    _ = _check_channels(n, x, w, channels)

    # The windows of a grouped 3-D convolution leave no axis for the batch.
    if n == 3 and rank(x) == 5 and groups > 1 { return [_convolve(n, item, w, bias, stride, padding, dilation, groups) for item in x] }
    places, taps, group = ("x", "yx", "zyx")[n - 1], ("j", "ij", "hij")[n - 1], ""
    if groups > 1 {
        x = reshape(x, concat([batch, groups, shape(w, 1), shape(x)[-n:]]))
        w = reshape(w, concat([groups, filters // groups, shape(w)[1:]]))
        group = "g"
    }
    windows = _windows(n, x, shape(w)[-n:], stride, padding, dilation, 0)
    y = einsum(_text("...", group, "c", places, taps, ",", group, "fc", taps, "->...", group, "f", places), windows, w)
    return _plus_bias(n, reshape(y, concat([batch, filters, shape(y)[-n:]])), bias)
}

# This is a convolution's gradient by its input, which spends no work on the gaps that a stride leaves.
fn _convolve_transposed(n, x, w, bias, stride, padding, output_padding, groups, dilation) {
    _ = _check_convolution(_text("conv_transpose", n, "d"), "channels, filters", n, x, w, groups)
    assert shape(w, 0) % groups == 0, _text(shape(w, 0), " channels do not divide into ", groups, " groups")
    _ = _check_channels(n, x, w, shape(w, 0))
    steps, gaps = _per_axis(n, stride, "stride", 1), _per_axis(n, dilation, "dilation", 1)
    extra, lengths = _per_axis(n, output_padding, "output_padding", 0), flatten(shape(x)[-n:])
    assert all(extra < maximum(steps, gaps)), _text("`output_padding` must be less than the stride or the dilation, not ", output_padding)
    sizes = (lengths - 1) * steps + (flatten(shape(w)[-n:]) - 1) * gaps + 1 + extra - 2 * _per_axis(n, padding, "padding", 0)
    assert all(sizes > 0), _text("a padding of ", padding, " leaves nothing of the result")

    like = _real(sum(x) * sum(w))
    image = _like(zeros(concat([shape(x)[:-n - 1], shape(w, 1) * groups, sizes])), like)
    x = pad(_like(x, like), concat([full(rank(x) - n, 0), extra // steps])[:, None] * [0, 1])
    return _plus_bias(n, vjp(_convolve(n, image, w, None, stride, padding, dilation, groups), image, x), bias)
}

fn _plus_bias(n, y, bias) {
    if bias == None { return y }
    filters = shape(y, -n - 1)
    assert shape(bias) == [filters], _text("the bias needs a number for each of ", filters, " filters, but is ", _type(bias))
    return y + reshape(bias, concat([filters, full(n, 1)]))
}

fn _check_convolution(name, weight_axes, n, x, w, groups) {
    sizes = ("length", "height, width", "depth, height, width")[n - 1]
    assert rank(x) == n + 1 or rank(x) == n + 2, _text(name, " needs an input [batch, channels, ", sizes, "], not ", _type(x))
    assert rank(w) == n + 2, _text(name, " needs weights [", weight_axes, ", ", sizes, "], not ", _type(w))
    assert _natural(groups, "groups") > 0, "`groups` must be at least 1"
}

fn _check_channels(n, x, w, channels) {
    assert shape(x, -n - 1) == channels,
        _text("the input ", _type(x), " has ", shape(x, -n - 1), " channels, but the weights ", _type(w), " take ", channels)
}

fn _pool_windows(n, x, sizes, stride, padding, dilation, fill) {
    assert rank(x) >= n, _text("cannot pool over ", n, " axes of ", _type(x))
    if stride == None { stride = sizes }
    windows = _windows(n, x, sizes, stride, padding, dilation, fill)
    span = (_per_axis(n, sizes, "size", 1) - 1) * _per_axis(n, dilation, "dilation", 1) + 1
    assert all(_per_axis(n, padding, "padding", 0) < span), _text("with a padding of ", padding, ", a window would hold nothing else")
    return windows
}

fn _max_pool(n, x, sizes, stride, padding, dilation) {
    windows = _pool_windows(n, x, sizes, stride, padding, dilation, -inf)
    within, count = arange(-n, 0), prod(shape(windows)[-n:])
    top = max(windows, axis = within, keepdims = true)
    position = reshape(i32(arange(count)), shape(windows)[-n:])
    first = min(where(windows == top, position, count), axis = within, keepdims = true)
    return _with_slope(reshape(top, shape(windows)[:-n]), sum(where(position == first, windows, 0), within))
}
