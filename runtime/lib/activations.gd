# Activations, and the family of softmax.

# `x` where it is positive, and 0 elsewhere. Its slope at 0 is 0, and NaN stays NaN.
fn relu(x) = _map(_relu, x)

# The slope is read from the result, which the next layer keeps anyway.
fn _relu(x) {
    y = where(x <= 0, 0, x)
    return _with_slope(y, where(y <= 0, 0, x))
}

# `x` where it is positive, and `slope * x` elsewhere.
fn leaky_relu(x, slope = 0.01) = where(x > 0, x, slope * x)

# `x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere.
fn elu(x, alpha = 1) = where(x > 0, x, alpha * expm1(x))

# `x` times the normal distribution function of `x`: the exact form, with `erf`.
fn gelu(x) = x * (0.5 + 0.5 * erf(x * sqrt(0.5)))

# `x * sigmoid(x)`, also called swish.
fn silu(x) = x * sigmoid(x)

# `log(sigmoid(x))`, accurate for large `x` of either sign.
fn log_sigmoid(x) = -softplus(-_real(x))

# `exp(x) / sum(exp(x))` along `axis`, and with `flatten` over all later axes too.
fn softmax(x, axis = -1, flatten = false) {
    x, axes = _real(x), _normalised_axes(x, axis, flatten)
    e = exp(x - _shift(_top(x, axes)))
    y = _with_softmax_slope(e * (1 / _total(e, axes)), x, axes)
    return _with_stable_form(y, log(y), _log_probability(x, x, axes))
}

# `exp(x) / (1 + sum(exp(x)))` along `axis`: a softmax that can give little to every entry.
fn quiet_softmax(x, axis = -1) {
    x = _real(x)
    shift = maximum(_top(x, axis), 0)
    e = exp(x - shift)
    return _with_softmax_slope(e * (1 / (exp(-shift) + sum(e, axis, true))), x, axis)
}

# `log(softmax(x))`, accurate where the softmax is tiny.
fn log_softmax(x, axis = -1, flatten = false) {
    x, axes = _real(x), _normalised_axes(x, axis, flatten)
    return _log_probability(x, x, axes)
}

# `log(sum(exp(x)))` without overflow.
fn logsumexp(x, axis = None, keepdims = false) {
    x = _real(x)
    top = _top(x, axis)
    return _reduced(log(_total(exp(x - _shift(top)), axis)) + top, x, axis, keepdims)
}

fn _normalised_axes(x, axis, flatten) {
    if flatten { return arange(_axis(x, axis), rank(x)) }
    return axis
}

# The greatest score of each row. Results do not depend on it, so derivatives need not follow it.
fn _top(x, axes) {
    if size(x) == 0 { return sum(x, axes, true) - inf }
    return stop_gradient(max(x, axis = axes, keepdims = true))
}

fn _shift(top) = where(isfinite(top), top, 0)

# A row's greatest term is 1, so the floor changes only a row that is all masked, and keeps it from NaN.
fn _total(e, axes) {
    total = sum(e, axes, true)
    return with_gradient(maximum(total, 1), total)
}

# Moving the scores by d takes y to y exp(d) / (1 + the change in their sum). So the backward pass
# needs only y and one sum for each row.
fn _with_softmax_slope(y, x, axes) {
    moved = stop_gradient(y) * exp(_change(x))
    return moved / (1 + _change(sum(moved, axes, true)))
}

# The log-softmax of `chosen`, which are some of the scores `x`. A masked row has no gradient.
fn _log_probability(chosen, x, axes) {
    top = _top(x, axes)
    shift = _shift(top)
    log_total = log(_total(exp(x - shift), axes))
    return with_gradient(chosen - shift - log_total, chosen * (top != -inf) - log_total)
}
