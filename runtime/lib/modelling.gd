# Tables, integration and rotations.

# The line through the points (`xs`, `ys`) at `x`, level beyond their ends. `xs` must not decrease.
fn interp(x, xs, ys) {
    assert rank(xs) == 1 and size(xs) > 0 and shape(xs) == shape(ys),
        _text("interp needs two vectors of one length as its table, not ", _type(xs), " and ", _type(ys))
    if _is_constant(xs) { assert all(xs[:-1] <= xs[1:]), "interp needs `xs` in increasing order" }
    i = _segment(x, xs)
    next = minimum(i + 1, size(xs) - 1)
    x0, x1, y0, y1 = xs[i], xs[next], ys[i], ys[next]
    between = y0 + (y1 - y0) * ((x - x0) / (x1 - x0))
    # An infinite neighbour spoils neither a knot nor, by cancelling, the line that leaves it.
    exact = where(x == x0, y0, where(x == x1, y1, where(isfinite(y0) or isnan(x), between, y0 + y1)))
    between = with_gradient(exact, between)
    return where(x < x0, y0, where(x > x1 or x == x1 and x0 == x1, y1, between))
}

# By bisection, the last of `xs` that is not beyond `x`, leaving out the very last.
fn _segment(x, xs) {
    first, candidates = i32(full(shape(x), 0)), size(xs) - 1
    for _ in _sizes(arange(sum(2^arange(31) < candidates))) {
        middle = first + candidates // 2
        first = where(xs[middle] <= x, middle, first)
        candidates -= candidates // 2
    }
    return first
}

# `x` after one classical Runge-Kutta step of length `dt`, where `f(x, u)` is its rate of change.
fn rk4(f, x, u, dt) {
    assert _kind(f) == "function", "the first argument of rk4 is the name of a function f(x, u)"
    k1 = f(x, u)
    _ = _map(_check_rate, k1, x)
    k2 = f(x + dt / 2 * k1, u)
    k3 = f(x + dt / 2 * k2, u)
    k4 = f(x + dt * k3, u)
    return x + dt / 6 * (k1 + 2 * (k2 + k3) + k4)
}

fn _check_rate(rate, x) {
    assert rank(rate) == 0 or shape(rate) == shape(x),
        _text("rk4 needs a rate of the state's shape, ", _type(x), ", but the function gives ", _type(rate))
    return rate
}

# The rotation matrix that turns by `norm(w)` radians about `w`. Leading axes are a batch.
fn so3_exp(w) {
    assert shape(w)[-1:] == [3], _text("so3_exp needs a vector of length 3, not ", _type(w))
    if rank(w) == 1 { return _rotation_matrix(_real(w)) }
    return _batched(_rotation_matrix, _real(w), [3], [3, 3])
}

# The rotation vector, at most pi long, of the rotation matrix `R`. Leading axes are a batch.
fn so3_log(R) {
    assert shape(R)[-2:] == [3, 3], _text("so3_log needs a 3 x 3 matrix, not ", _type(R))
    if rank(R) == 2 { return _rotation_vector(_real(R)) }
    return _batched(_rotation_vector, _real(R), [3, 3], [3])
}

# `f`, which takes the shape `from` to the shape `to`, for each item of a batch.
fn _batched(f, x, from, to) {
    result_shape = concat([shape(x)[:-size(from)], to])
    if size(x) == 0 { return reshape(x, result_shape) }
    return reshape([f(item) for item in reshape(x, concat([-1, from]))], result_shape)
}

# By Horner's rule. The coefficients are a tuple, highest power first.
fn _polynomial(x, coefficients) {
    total = coefficients[0]
    for coefficient in coefficients[1:] { total = total * x + coefficient }
    return total
}

# Taylor series in h^2 of cos(h), of sin(h) / h and of atan(h) / h.
const _COSINE = (1 / 20922789888000, -1 / 87178291200, 1 / 479001600, -1 / 3628800, 1 / 40320, -1 / 720, 1 / 24, -1 / 2, 1.0)
const _SINC = (-1 / 1307674368000, 1 / 6227020800, -1 / 39916800, 1 / 362880, -1 / 5040, 1 / 120, -1 / 6, 1.0)
const _ATANC = (1 / 17, -1 / 15, 1 / 13, -1 / 11, 1 / 9, -1 / 7, 1 / 5, -1 / 3, 1.0)

# Rodrigues' formula, from half the angle. The series reach far from zero, because the higher
# derivatives of the closed form cancel badly there.
fn _rotation_matrix(w) {
    x, y, z = w[0], w[1], w[2]
    half_squared = (x * x + y * y + z * z) / 4
    if half_squared < 0.25 {
        cosine, sinc = _polynomial(half_squared, _COSINE), _polynomial(half_squared, _SINC)
    } else {
        half = sqrt(half_squared)
        cosine, sinc = cos(half), sin(half) / half
    }
    a, b = sinc * cosine, sinc * sinc / 2
    bx, by, bz = b * x, b * y, b * z
    return [[1 - (by * y + bz * z), bx * y - a * z, bx * z + a * y],
            [bx * y + a * z, 1 - (bx * x + bz * z), by * z - a * x],
            [bx * z - a * y, by * z + a * x, 1 - (bx * x + by * y)]]
}

fn _rotation_vector(R) {
    # The axis, times the sine of the angle. `dot` would spread a NaN that the caller has masked.
    v = [R[2, 1] - R[1, 2], R[0, 2] - R[2, 0], R[1, 0] - R[0, 1]] / 2
    cosine, sine_squared = (trace(R) - 1) / 2, sum(v * v)
    if cosine < -0.99 {
        # Near a half turn `v` vanishes, but each row of this matrix still lies along the axis.
        along = (R + R.T) / 2 - cosine * _diagonal_mask(3)
        row = along[argmax(diag(along))]
        axis = row / sqrt(sum(row * row))
        return axis * atan2(sum(axis * v), cosine)
    }
    if cosine > 0 and sine_squared < 0.01 * cosine^2 {
        return v * (_polynomial(sine_squared / cosine^2, _ATANC) / cosine)
    }
    sine = sqrt(sine_squared)
    return v * (atan2(sine, cosine) / sine)
}
