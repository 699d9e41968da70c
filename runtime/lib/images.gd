# Layers that resample or normalise images [batch, channels, ...].

# `x` at the shape `sizes`, by "nearest", "linear" or "cubic" interpolation. The options are those of ONNX's Resize.
fn resize(
    x, sizes, mode = "nearest", coordinates = "half_pixel", scales = None, rounding = "round_prefer_floor",
    antialias = false, cubic = -0.75, exclude_outside = false, region = None, outside = 0,
) {
    sizes = flatten(_sizes(sizes))
    assert size(sizes) == rank(x), _text("resize needs a size for each axis of ", _type(x), ", not ", sizes)
    assert mode == "nearest" or mode == "linear" or mode == "cubic", _text("`mode` must be nearest, linear or cubic, not ", mode)
    if region == None { region = [[0, 1] for _ in range(rank(x))] }
    for axis in range(rank(x)) {
        length, count, span = shape(x, axis), sizes[axis], f64(region[axis])
        scale = f64(count) / length
        if scales != None { scale = f64(scales[axis]) }
        if count != length or scale != 1 or any(span != [0, 1]) {
            at = _source_positions(coordinates, length, count, scale, span)
            rows = _move_axis(x, axis, 0)
            if mode == "nearest" {
                rows = _nearest_rows(rows, _table(i32(clip(_nearest_place(rounding, at), 0, length - 1))))
            } else {
                if not antialias { scale = f64(1) }
                rows = _blended_rows(rows, at, mode, minimum(scale, 1), cubic, exclude_outside)
            }
            if coordinates == "tf_crop_and_resize" {
                rows = where(_beside_rows(_table(at < 0 or at > length - 1), rows), outside, rows)
            }
            x = _move_axis(rows, 0, axis)
        }
    }
    return x
}

# Where each of `count` new elements lies among the `length` old ones.
fn _source_positions(coordinates, length, count, scale, span) {
    i, stretched = f64(arange(count)), scale * length
    centred = (i + 0.5) / scale - 0.5
    if coordinates == "half_pixel" { return centred }
    if coordinates == "half_pixel_symmetric" { return centred + (length - count / scale) / 2 }
    if coordinates == "pytorch_half_pixel" { return where(count > 1, centred, 0) }
    if coordinates == "asymmetric" { return i / scale }
    if coordinates == "tf_half_pixel_for_nn" { return (i + 0.5) / scale }
    if coordinates == "align_corners" { return where(count > 1, i * (length - 1) / (stretched - 1), 0) }
    assert coordinates == "tf_crop_and_resize", _text("resize knows no `coordinates` called ", coordinates)
    reach = (span[1] - span[0]) * (length - 1)
    return span[0] * (length - 1) + where(count > 1, i * reach / (stretched - 1), reach / 2)
}

# A position that is whole or half way, but for the rounding of a scale, counts as exactly so.
fn _nearest_place(rounding, at) {
    at = where(abs(2 * at - round(2 * at)) < 1e-9, round(2 * at) / 2, at)
    if rounding == "floor" { return floor(at) }
    if rounding == "ceil" { return ceil(at) }
    if rounding == "round_prefer_ceil" { return floor(at + 0.5) }
    assert rounding == "round_prefer_floor", _text("resize knows no `rounding` called ", rounding)
    return ceil(at - 0.5)
}

fn _nearest_rows(rows, picks) {
    copies = maximum(len(picks) // len(rows), 1)
    if copies * len(rows) == len(picks) and all(picks == arange(len(picks)) // copies) { return repeat(rows, copies, 0) }
    return rows[picks]
}

# The kernel is widened by `1 / narrowing`, which filters out what a smaller image cannot hold.
fn _blended_rows(rows, at, mode, narrowing, a, exclude_outside) {
    radius = i32(ceil(where(mode == "cubic", 2, 1) / narrowing))
    taps = i32(floor(at)) + arange(1 - radius, radius + 1)[:, None]
    d = abs(taps - at) * narrowing
    weights = maximum(1 - d, 0)
    if mode == "cubic" {
        weights = where(d <= 1, ((a + 2) * d - a - 3) * d^2 + 1, where(d < 2, a * (d - 1) * (d - 2)^2, 0))
    }
    if exclude_outside { weights = where(taps >= 0 and taps < len(rows), weights, 0) }
    rows = _real(rows)
    weights, taps = _table(_like(weights / sum(weights, 0), rows)), _table(clip(taps, 0, len(rows) - 1))
    blend = 0
    for tap in range(2 * radius) { blend += _beside_rows(weights[tap], rows) * rows[taps[tap]] }
    return blend
}

fn _beside_rows(values, rows) = reshape(values, concat([len(values), full(rank(rows) - 1, 1)]))

# Channels of `x` [batch, channels, height, width] spread over squares of `block` pixels a side. "CRD" is PyTorch's pixel shuffle.
fn depth_to_space(x, block, mode = "DCR") {
    assert mode == "DCR" or mode == "CRD", _text("`mode` must be DCR or CRD, not ", mode)
    batch, channels, height, width = shape(x)
    channels = channels // block^2
    if mode == "DCR" {
        x = transpose(reshape(x, [batch, block, block, channels, height, width]), [0, 3, 4, 1, 5, 2])
    } else {
        x = transpose(reshape(x, [batch, channels, block, block, height, width]), [0, 1, 4, 2, 5, 3])
    }
    return reshape(x, [batch, channels, height * block, width * block])
}

# The inverse of `depth_to_space` in its mode "DCR".
fn space_to_depth(x, block) {
    batch, channels, height, width = shape(x)
    x = reshape(x, [batch, channels, height // block, block, width // block, block])
    return reshape(transpose(x, [0, 3, 5, 1, 2, 4]), [batch, channels * block^2, height // block, width // block])
}

# `x` [batch, channels, ...] normalised within each of `groups` runs of channels, times each channel's `gain`, plus its `bias`.
fn group_norm(x, groups, gain = 1, bias = 0, eps = 1e-5) {
    assert rank(x) >= 2 and shape(x, 1) % groups == 0, _text("the channels of ", _type(x), " do not divide into ", groups, " groups")
    normal = reshape(layer_norm(reshape(x, [len(x), groups, -1]), eps = eps), shape(x))
    return normal * _per_channel(gain, x) + _per_channel(bias, x)
}

# `group_norm` with a group for each channel.
fn instance_norm(x, gain = 1, bias = 0, eps = 1e-5) = group_norm(x, shape(x, 1), gain, bias, eps)

# `x / (bias + alpha * m)^beta`, where `m` is the mean square over `count` neighbouring channels, the odd one out coming after.
fn local_response_norm(x, count, alpha = 1e-4, beta = 0.75, bias = 1) {
    squares = pad(reshape(x^2, [len(x), shape(x, 1), -1]).T, [[0, 0], [0, 0], [(count - 1) // 2, count // 2]])
    return x / (bias + alpha * reshape(avg_pool1d(squares, count, 1).T, shape(x)))^beta
}
