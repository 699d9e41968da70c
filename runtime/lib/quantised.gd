# Layers on 8-bit integers. A quantised tensor is a tuple: its `i8` values, scale, zero point and rounding
# rule, and then None, or else the floats that it stands for, which carry its derivative.

# The quantised tensor that stands for `(values - zero_point) * scale`. Weights may have a scale for each filter.
fn quantised(values, scale, zero_point = 0, rounding = "tflite") {
    assert _dtype(values) == "i8" or _dtype(values) == "u8",
        _text("quantised needs `i8` or `u8` values, not ", _type(values), "; `quantise` takes floats")
    if _dtype(values) == "u8" { values, zero_point = i8(values - 128), zero_point - 128 }
    for part in (scale, zero_point) {
        assert size(part) == 1 or (rank(part) == 1 and shape(part) == shape(values)[:1]),
            _text("there must be one scale and zero point, or one for each row of ", _type(values), ", not ", _type(part))
    }
    return _new_quantised(values, scale, zero_point, rounding, None)
}

# The floats `x` as a quantised tensor. Derivatives pass straight through, except where it saturates.
fn quantise(x, scale, zero_point = 0, rounding = "tflite") {
    values = _rounded(f32(x) / f32(scale), rounding)
    return _saturated(values, rounding, scale, zero_point, None, f32(x))
}

# The `f32` that the quantised `x` stands for.
fn dequantise(x) {
    values, scale, zero_point, _, real = _unpacked(x)
    if real != None { return real }
    return f32(values - _per_row(zero_point, values)) * _per_row(scale, values)
}

# The integers of the quantised `x`, as `i8`; or, if `unsigned`, 128 more, as `u8`.
fn quantised_values(x, unsigned = false) {
    if unsigned { return u8(_unpacked(x)[0] + 128) }
    return _unpacked(x)[0]
}

# The quantised `x` with another scale and zero point, after `activation`.
fn requantise(x, scale, zero_point = 0, activation = None) {
    _, from, zero, rounding, real = _activations(x)
    if activation == None and from == f32(scale) and zero == zero_point { return x }
    codes = i32(arange(-128, 128)) - zero
    if rounding == "onnx" {
        codes = _rounded(f32(codes) * from / f32(scale), rounding)
    } else if activation == None {
        codes = _times_fixed_point(codes, _fixed_point(from, 1, scale))
    } else {
        codes = _times_fixed_point(codes, _fixed_point(from / f32(scale), 1, 1))
    }
    return _looked_up(x, codes, scale, zero_point, activation, real)
}

# `conv2d_nhwc` of the quantised `x` and `w`. `bias` is `i32`, in units of the product of their scales.
fn quantised_conv2d(x, w, bias, scale, zero_point = 0, stride = 1, padding = 0, dilation = 1, groups = 1, activation = None) {
    factor = _product_factor(_activations(x), _unpacked(w), scale, false)
    return _quantised_product(x, w, bias, factor, scale, zero_point, stride, padding, dilation, groups, activation)
}

# `x @ w.T + bias` of the quantised `x` [..., inputs] and `w` [outputs, inputs]. `bias` is as for `quantised_conv2d`.
fn quantised_dense(x, w, bias, scale, zero_point = 0, activation = None) {
    values, weights = _activations(x)[0], _unpacked(w)[0]
    assert rank(weights) == 2 and shape(values)[-1:] == shape(weights)[1:],
        _text("quantised_dense needs weights [outputs, inputs] that fit ", _type(values), ", not ", _type(weights))
    factor = _product_factor(x, w, scale, size(w[1]) == 1)
    x, w = rearrange(x, fn(v) = reshape(v, [1, 1, -1, shape(v, -1)])), rearrange(w, fn(v) = v[:, None, None])
    y = _quantised_product(x, w, bias, factor, scale, zero_point, 1, 0, 1, 1, activation)
    return quantised_reshape(y, concat([shape(values)[:-1], shape(weights, 0)]))
}

# `a + b` of quantised tensors, which broadcast.
fn quantised_add(a, b, scale, zero_point = 0, activation = None) = _quantised_sum(a, b, 1, scale, zero_point, activation)

# `a - b` of quantised tensors, which broadcast.
fn quantised_subtract(a, b, scale, zero_point = 0, activation = None) = _quantised_sum(a, b, -1, scale, zero_point, activation)

# `a * b` of quantised tensors, which broadcast.
fn quantised_multiply(a, b, scale, zero_point = 0, activation = None) {
    a, b, like = _activations(a), _activations(b), None
    if a[4] != None or b[4] != None { like = dequantise(a) * dequantise(b) }
    if a[3] == "onnx" {
        y = _rounded(dequantise(a) * dequantise(b) / f32(scale), "onnx")
    } else {
        y = _times_fixed_point((a[0] - a[2]) * (b[0] - b[2]), _fixed_point(a[1] * b[1] / f32(scale), 1, 1))
    }
    return _saturated(y, a[3], scale, zero_point, activation, like)
}

# `max_pool2d_nhwc` of the quantised `x`, with the same scale.
fn quantised_max_pool2d(x, size, stride = None, padding = 0, activation = None) {
    if stride == None { stride = size }
    values, _, _, _, like = _activations(x)
    widths = _pool_widths(values, size, stride, padding)
    if like != None { like = max_pool2d_nhwc(like, size, stride, widths) }
    greatest = max(_image_windows(i32(values), size, stride, widths, -128), axis = [-2, -1])
    return _pooled(x, greatest, "max", _window_numbers(size, stride, 1, widths), activation, like)
}

# `avg_pool2d_nhwc` of the quantised `x`, with the same scale.
fn quantised_avg_pool2d(x, size, stride = None, padding = 0, activation = None) {
    if stride == None { stride = size }
    values, _, zero, rounding, like = _activations(x)
    widths = _pool_widths(values, size, stride, padding)
    if like != None { like = avg_pool2d_nhwc(like, size, stride, widths) }
    sums, counts = _window_sums(i32(values), size, stride, widths), _window_counts(values, size, stride, widths)
    kind = "average"
    if shape(sums)[1:3] == (1, 1) and all(counts == shape(values, 1) * shape(values, 2)) { sums, kind = _summed(values, [1, 2], true), None }
    if rounding == "onnx" {
        means, kind = _rounded(f32(sums - zero * counts) / counts, rounding) + zero, None
    } else {
        means = sign(sums) * ((abs(sums) + counts // 2) // counts)
    }
    return _pooled(x, means, kind, _window_numbers(size, stride, 1, widths), activation, like)
}

# The mean of the quantised `x` along `axis`, which may be a list.
fn quantised_mean(x, axis, scale, zero_point = 0, keepdims = false) {
    values, from, zero, rounding, like = _activations(x)
    if like != None { like = mean(like, axis, keepdims) }
    sums = _summed(values, axis, keepdims)
    count = size(values) // size(sums)
    sums -= i32(count * zero)
    if rounding == "onnx" { return _saturated(_rounded(f32(sums) * from / count / f32(scale), rounding), rounding, scale, zero_point, None, like) }
    multiplier, shift = _fixed_point(from, 1, scale)
    bits = minimum(sum(i32(count >= 2^arange(1, 31))), 31 + shift)
    factor = (i32(i64(multiplier) * _power_of_two(bits) // count), shift - bits)
    return _saturated(_times_fixed_point(sums, factor), rounding, scale, zero_point, None, like)
}

# The softmax of `beta * x` along the last axis of the quantised `x`, with scale 1/256 and zero point -128.
fn quantised_softmax(x, beta = 1) {
    values, scale, _, rounding, like = _activations(x)
    if rounding == "onnx" { return quantise(softmax(beta * dequantise(x)), 1 / 256, -128, rounding) }
    if like != None { like = softmax(beta * like) }
    return _saturated(_fixed_softmax(values, scale, beta), rounding, 1 / 256, -128, None, like)
}

# The elementwise function `f` of the quantised `x`, through a table of 256 bytes.
fn quantised_map(f, x, scale, zero_point = 0) {
    _, from, zero, rounding, like = _activations(x)
    if like != None { like = f(like) }
    y = f(f32(arange(-128, 128) - zero) * from)
    y = where(rounding == "onnx", y / f32(scale), y * (1 / f32(scale)))
    return _looked_up(x, _rounded(y, rounding), scale, zero_point, None, like)
}

# `leaky_relu` of the quantised `x`.
fn quantised_leaky_relu(x, slope, scale, zero_point = 0) {
    _, from, zero, rounding, like = _activations(x)
    if rounding == "onnx" { return quantised_map(fn(v) = leaky_relu(v, slope), x, scale, zero_point) }
    if like != None { like = leaky_relu(like, slope) }
    codes = i32(arange(-128, 128)) - zero
    factor = _fixed_point(where(codes < 0, from * f32(slope), from) / f32(scale), 1, 1)
    return _looked_up(x, _times_fixed_point(codes, factor), scale, zero_point, None, like)
}

# `hard_swish` of the quantised `x`.
fn quantised_hard_swish(x, scale, zero_point = 0) {
    _, from, zero, rounding, like = _activations(x)
    if rounding == "onnx" { return quantised_map(hard_swish, x, scale, zero_point) }
    if like != None { like = hard_swish(like) }
    return _looked_up(x, _fixed_hard_swish(i32(arange(-128, 128)) - zero, from, f32(scale)), scale, zero_point, None, like)
}

# The quantised `x` with its elements moved or selected by the function `move`, such as `fn(v) = v[:, 1:]`.
fn rearrange(x, move) {
    values, scale, zero_point, rounding, real = _unpacked(x)
    if real != None { real = move(real) }
    return i8(move(values)), scale, zero_point, rounding, real
}

# `reshape` of the quantised `x`.
fn quantised_reshape(x, shape) = rearrange(x, fn(v) = reshape(v, shape))

# `transpose` of the quantised `x`.
fn quantised_transpose(x, axes) = rearrange(x, fn(v) = transpose(v, axes))

# `pad` of the quantised `x`, with what stands for 0.
fn quantised_pad(x, widths) {
    values, scale, zero_point, rounding, real = _activations(x)
    if real != None { real = pad(real, widths) }
    return pad(values, widths, i8(zero_point)), scale, zero_point, rounding, real
}

# `concat` of a tuple of quantised tensors.
fn quantised_concat(parts, axis, scale, zero_point = 0) {
    joined = requantise(parts[0], scale, zero_point)
    if len(parts) == 1 { return joined }
    rest, real = quantised_concat(parts[1:], axis, scale, zero_point), None
    if joined[4] != None or rest[4] != None { real = concat([dequantise(joined), dequantise(rest)], axis) }
    return concat([joined[0], rest[0]], axis), joined[1], joined[2], joined[3], real
}

# `definition`, but from a tuned kernel if all the rest is known at compile time: see src/graph/integer_layer.h. `window` is
# its sizes, strides, dilations and padding before; `values` the zero points of two inputs and the result, and its limits.
extern fn _integer_layer(kind, definition, inputs, window = [1, 1, 1, 1, 1, 1, 0, 0], values = [0, 0, 0, 0, 0],
    weights = None, bias = None, multipliers = None, shifts = None)

fn _window_numbers(sizes, stride, dilation, widths) =
    concat([_per_axis(2, sizes, "size", 1), _per_axis(2, stride, "stride", 1), _per_axis(2, dilation, "dilation", 1), widths[:, 0]])

# An image's sums come a row at a time, so that it need never be whole.
fn _summed(values, axis, keepdims) {
    if rank(values) != 4 or _axes(values, axis) != (1, 2) { return sum(i32(values), axis, keepdims) }
    sums = _integer_layer("total", sum(i32(values), axis, true), (values,))
    if keepdims { return sums }
    return sums[:, 0, 0]
}

fn _new_quantised(values, scale, zero_point, rounding, real) {
    assert rounding == "tflite" or rounding == "onnx", _text("`rounding` must be \"tflite\" or \"onnx\", not ", rounding)
    assert _is_constant(scale) and _is_constant(zero_point), "a scale and a zero point must be known at compile time"
    scale, zero_point = _table(f32(scale)), _table(zero_point)
    assert all(scale > 0 and scale < inf), _text("a scale must be positive, not ", scale)
    assert not _is_float(zero_point) and all(zero_point >= -128 and zero_point <= 127),
        _text("a zero point must be an integer that the values can hold, not ", zero_point)
    if size(scale) == 1 { scale = reshape(scale, []) }
    if size(zero_point) == 1 { zero_point = reshape(zero_point, []) }
    return values, scale, i32(zero_point), rounding, real
}

fn _unpacked(x) {
    is_quantised = _kind(x) == "tuple"
    if is_quantised { is_quantised = len(x) == 5 }
    assert is_quantised, _text("a quantised tensor is needed, not ", _type(x), "; make one with `quantise` or `quantised`")
    return x
}

fn _activations(x) {
    assert rank(_unpacked(x)[1]) == 0 and rank(x[2]) == 0, "only weights may have a scale or a zero point for each row"
    return x
}

fn _per_row(numbers, x) {
    if rank(numbers) == 0 { return numbers }
    return reshape(numbers, concat([-1, full(rank(x) - 1, 1)]))
}

# TFLite sends halves away from zero, and ONNX to even.
fn _rounded(x, rounding) {
    x = minimum(maximum(x, -1024), 1024)
    if rounding == "onnx" { return i32(round(x)) }
    return i32(x + where(x < 0, -1, 1) * f32(0.49999997))
}

# The least and the greatest value that an activation lets through.
fn _value_limits(activation, rounding, scale, zero_point) {
    if activation == None { activation = [-inf, inf] }
    if _kind(activation) == "string" {
        assert activation == "relu" or activation == "relu6",
            _text("`activation` must be None, \"relu\", \"relu6\" or [least, greatest], not \"", activation, "\"")
        activation = [0, where(activation == "relu", inf, 6)]
    }
    return clip(_rounded(f32(stack(activation)) / f32(scale), rounding) + i32(zero_point), -128, 127)
}

fn _with_derivative(y, like) {
    if like == None { return y }
    return y[0], y[1], y[2], y[3], with_gradient(dequantise(y), f32(like))
}

# A layer's result. `like` is None, or the layer in floats, which is there only for its derivative.
fn _layer_result(values, rounding, scale, zero_point, activation, like) {
    least, greatest = _value_limits(activation, rounding, scale, zero_point)
    if like != None { like = where(values > least and values < greatest, like, 0) }
    return _with_derivative(_new_quantised(values, scale, zero_point, rounding, None), like)
}

fn _clipped(steps, rounding, scale, zero_point, activation) {
    least, greatest = _value_limits(activation, rounding, scale, zero_point) - i32(zero_point)
    return i8(minimum(maximum(steps, least), greatest) + i32(zero_point))
}

fn _saturated(steps, rounding, scale, zero_point, activation, like) =
    _layer_result(_clipped(steps, rounding, scale, zero_point, activation), rounding, scale, zero_point, activation, like)

fn _looked_up(x, steps, scale, zero_point, activation, like) {
    table = _table(_clipped(steps, x[3], scale, zero_point, activation))
    return _layer_result(_integer_layer("table", table[x[0] + 128], (x[0],), weights = table), x[3], scale, zero_point, activation, like)
}

fn _pooled(x, values, kind, window, activation, like) {
    limits = _value_limits(activation, x[3], x[1], x[2])
    if activation != None { values = clip(values, limits[0], limits[1]) }
    values = i8(values)
    if kind != None { values = _integer_layer(kind, values, (x[0],), window, concat([0, 0, 0, limits])) }
    if activation != None { return _layer_result(values, x[3], x[1], x[2], activation, like) }
    return _with_derivative((values, x[1], x[2], x[3], None), like)
}

# From a sum of products to steps of the result. TFLite's dense layer with one scale multiplies in `f32`.
fn _product_factor(x, w, scale, is_single) {
    if x[3] == "onnx" { return _table(x[1] * w[1] / f32(scale)) }
    if is_single { return _fixed_point(x[1] * w[1], 1, scale) }
    return _fixed_point(x[1], w[1], scale)
}

fn _quantised_product(x, w, bias, factor, scale, zero_point, stride, padding, dilation, groups, activation) {
    values, _, zero, rounding, _ = x
    widths = _convolution_widths(values, w[0], stride, padding, dilation, groups)
    if bias == None { bias = full(shape(w[0], 0), i32(0)) }
    assert not _is_float(bias) and shape(bias) == shape(w[0])[:1],
        _text("the bias needs an integer for each of ", shape(w[0], 0), " filters, but is ", _type(bias))
    weights, like = w[0] - _per_row(w[2], w[0]), None
    if w[4] != None {
        like = conv2d_nhwc(dequantise(x), w[4], f32(bias) * x[1] * w[1], stride, widths, dilation, groups)
    } else if x[4] != None {
        like = conv2d_nhwc(x[4], f32(weights), f32(bias) * x[1], stride, widths, dilation, groups) * w[1]
    }
    sums = conv2d_nhwc(values - zero, weights, i32(bias), stride, widths, dilation, groups)
    if rounding == "onnx" { steps, factor = _rounded(f32(sums) * factor, rounding), (factor, None) } else { steps = _times_fixed_point(sums, factor) }
    y = _clipped(steps, rounding, scale, zero_point, activation)
    if all(w[2] == 0) {
        window = _window_numbers(shape(w[0])[1:3], stride, dilation, widths)
        numbers = concat([zero, 0, zero_point, _value_limits(activation, rounding, scale, zero_point)])
        y = _integer_layer("product", y, (values,), window, numbers, w[0], i32(bias), factor[0], factor[1])
    }
    return _layer_result(y, rounding, scale, zero_point, activation, like)
}

fn _quantised_sum(a, b, sign, scale, zero_point, activation) {
    a, b, like = _activations(a), _activations(b), None
    if a[4] != None or b[4] != None { like = dequantise(a) + sign * dequantise(b) }
    if a[3] == "onnx" {
        return _saturated(_rounded((dequantise(a) + sign * dequantise(b)) / f32(scale), "onnx"), "onnx", scale, zero_point, activation, like)
    }
    common = 2 * maximum(a[1], b[1])
    first, second, last = _fixed_point(a[1], 1, common), _fixed_point(b[1], 1, common), _fixed_point(common, 2.0^-20, scale)
    total = _times_fixed_point((a[0] - a[2]) * 2^20, first) + sign * _times_fixed_point((b[0] - b[2]) * 2^20, second)
    y = _clipped(_times_fixed_point(total, last), a[3], scale, zero_point, activation)
    if sign == 1 and shape(a[0]) == shape(b[0]) {
        numbers = concat([a[2], b[2], zero_point, _value_limits(activation, a[3], scale, zero_point)])
        y = _integer_layer("add", y, (a[0], b[0]), values = numbers, multipliers = [first[0], second[0], last[0]],
            shifts = [first[1], second[1], last[1]])
    }
    return _layer_result(y, a[3], scale, zero_point, activation, like)
}
