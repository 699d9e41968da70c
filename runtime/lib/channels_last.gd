# Layers in TensorFlow's layout, [batch, height, width, channels].

# Convolves `x` [batch, height, width, channels] with `w` [filters, rows, columns, channels / groups].
fn conv2d_nhwc(x, w, bias = None, stride = 1, padding = 0, dilation = 1, groups = 1) {
    widths = _convolution_widths(x, w, stride, padding, dilation, groups)
    y = conv2d(_channels_first(_padded_image(x, widths, 0)), _channels_first(w), bias, stride, 0, dilation, groups)
    return _channels_last(y)
}

# The greatest element of each window of `x` [batch, height, width, channels].
fn max_pool2d_nhwc(x, size, stride = None, padding = 0) {
    if stride == None { stride = size }
    x = _padded_image(x, _pool_widths(x, size, stride, padding), -inf)
    return _channels_last(max_pool2d(_channels_first(x), size, stride))
}

# The mean of each window of `x` [batch, height, width, channels]. Padding does not count.
fn avg_pool2d_nhwc(x, size, stride = None, padding = 0) {
    if stride == None { stride = size }
    widths = _pool_widths(x, size, stride, padding)
    return _window_sums(_real(x), size, stride, widths) / _window_counts(x, size, stride, widths)
}

fn _channels_first(x) = transpose(x, [0, 3, 1, 2])

fn _channels_last(x) = transpose(x, [0, 2, 3, 1])

# [[top, bottom], [left, right]]
fn _image_widths(x, sizes, stride, padding, dilation) {
    assert rank(x) == 4, _text("the layer needs an input [batch, height, width, channels], not ", _type(x))
    lengths, stride = flatten(shape(x)[1:3]), _per_axis(2, stride, "stride", 1)
    span = (_per_axis(2, sizes, "size", 1) - 1) * _per_axis(2, dilation, "dilation", 1) + 1
    if _kind(padding) == "string" {
        assert padding == "same" or padding == "valid", _text("`padding` must be numbers, \"same\" or \"valid\", not \"", padding, "\"")
        total = where(padding == "same", maximum((lengths - 1) // stride * stride + span - lengths, 0), 0)
        widths = stack([total // 2, total - total // 2], 1)
    } else if rank(padding) == 2 {
        widths = reshape(_per_axis(4, flatten(padding), "padding", 0), [2, 2])
    } else {
        widths = _per_axis(2, padding, "padding", 0)[:, None] * [1, 1]
    }
    room = lengths + sum(widths, 1)
    assert all(span <= room), _text("a window that spans ", span, " does not fit in a padded input of ", room)
    return widths
}

fn _convolution_widths(x, w, stride, padding, dilation, groups) {
    assert rank(w) == 4, _text("the layer needs weights [filters, rows, columns, channels], not ", _type(w))
    widths = _image_widths(x, shape(w)[1:3], stride, padding, dilation)
    assert _natural(groups, "groups") > 0, "`groups` must be at least 1"
    assert shape(w, 0) % groups == 0, _text(shape(w, 0), " filters do not divide into ", groups, " groups")
    _ = _check_channels(0, x, w, shape(w, 3) * groups)
    return widths
}

fn _pool_widths(x, sizes, stride, padding) {
    widths = _image_widths(x, sizes, stride, padding, 1)
    assert all(widths < _per_axis(2, sizes, "size", 1)[:, None]), _text("with a padding of ", flatten(widths), ", a window would hold nothing else")
    return widths
}

fn _padded_image(x, widths, fill) {
    if all(widths == 0) { return x }
    return _pad(x, concat([[[0, 0]], widths, [[0, 0]]]), _like(fill, x))
}

# [batch, height, width, channels, rows, columns]
fn _image_windows(x, sizes, stride, widths, fill) {
    sizes, stride = _per_axis(2, sizes, "size", 1), _per_axis(2, stride, "stride", 1)
    return _window(_window(_padded_image(x, widths, fill), 1, sizes[0], stride[0]), 2, sizes[1], stride[1])
}

fn _window_sums(x, sizes, stride, widths) = sum(_image_windows(x, sizes, stride, widths, 0), [-2, -1])

fn _window_counts(x, sizes, stride, widths) {
    rows, columns = _per_axis(2, sizes, "size", 1)
    if all(widths == 0) { return i32(rows * columns) }
    return _table(_window_sums(full([1, shape(x, 1), shape(x, 2), 1], i32(1)), sizes, stride, widths))
}
