# Reductions and scans.

# How many elements go into each result of a reduction.
fn _count(x, axis) {
    count = 0
    for leaf in _leaves(x) {
        part = 1
        for a in _axes(leaf, axis) { part *= shape(leaf, a) }
        count += part
    }
    return count
}

# `kept`, a reduction of `x` with all its axes, in the shape that the caller asked for.
fn _reduced(kept, x, axis, keepdims) {
    if keepdims or rank(kept) == 0 { return kept }
    return reshape(kept, shape(sum(x, axis)))
}

# `x` as a tensor in the type that it computes in. It may be a tuple, such as a shape.
fn _numbers(x) = reshape(x, shape(x)) * 1

# The average.
fn mean(x, axis = None, keepdims = false) = sum(_real(x), axis, keepdims) / _count(x, axis)

# The sum of the squared departures from the mean, divided by their number less `ddof`.
fn var(x, axis = None, keepdims = false, ddof = 0) = sum(_departures(x, axis)^2, axis, keepdims) / _freedom(x, axis, ddof)

# The standard deviation, `sqrt(var(x))`. Its gradient is 0 where it is 0.
fn std(x, axis = None, keepdims = false, ddof = 0) = norm(_departures(x, axis), axis, keepdims) / sqrt(_freedom(x, axis, ddof))

fn _departures(x, axis) = x - mean(x, axis, axis != None)

fn _freedom(x, axis, ddof) = maximum(_count(x, axis) - ddof, 0)

# The product. Its derivatives are exact with zeros.
fn prod(x, axis = None, keepdims = false) {
    x = _numbers(x)
    kept = x
    for a in _axes(x, axis) {
        rows = _move_axis(kept, a, 0)
        product = _like(full(shape(rows)[1:], 1), kept)
        for row in rows { product *= row }
        kept = _move_axis(product[None], 0, a)
    }
    return _reduced(kept, x, axis, keepdims)
}

# Whether some element is true, or not zero.
fn any(x, axis = None, keepdims = false) = sum(bool(x), axis, keepdims) > 0

# Whether every element is true, or not zero.
fn all(x, axis = None, keepdims = false) = not any(not bool(x), axis, keepdims)

# The Euclidean length. Its squares never overflow or underflow, and its gradient at 0 is 0.
fn norm(x, axis = None, keepdims = false) {
    x = _real(x)
    keep = keepdims or axis != None
    length = stop_gradient(_length(x, axis, keep))
    divisor = where(length == 0, inf, length)
    inverse = 1 / divisor

    # `growth` is (|x + d|^2 - |x|^2) / 2|x|, and the last line |x + d| - |x| without cancellation.
    d = _change(x)
    growth = sum(mul_or_zero(d, stop_gradient(x) / divisor + d * inverse / 2), axis, keep)
    length = with_gradient(length, growth / (0.5 + sqrt(0.25 + growth * inverse / 2)))
    return _reduced(_with_stable_form(length, length^2, sum(x^2, axis, keep)), x, axis, keepdims)
}

# Scaling by a power of two is exact, so this is the plain formula wherever that is right.
fn _length(x, axis, keepdims) {
    rough = sum(x * x, axis, keepdims)
    if _dtype(rough) == "f32" { large, factor = 2.0^100, 2.0^90 } else { large, factor = 2.0^800, 2.0^600 }
    is_large, is_small, one = rough > large, rough < 1 / large, ones_like(rough)
    scaled = x * where(is_large, 1 / factor, where(is_small, factor, one))
    return sqrt(sum(scaled * scaled, axis, keepdims)) * where(is_large, factor, where(is_small, 1 / factor, one))
}

# The position of the first greatest element, or of the first NaN, as an `i32`.
fn argmax(x, axis = -1) = _first_extreme(max, x, axis)

# The position of the first least element, or of the first NaN, as an `i32`.
fn argmin(x, axis = -1) = _first_extreme(min, x, axis)

fn _first_extreme(extreme, x, axis) {
    if axis == None { x, axis = flatten(x), 0 }
    x = _move_axis(x, _axis(x, axis), -1)
    n = shape(x, -1)
    assert n > 0, "an axis of length 0 has no greatest or least element"
    is_extreme = x == extreme(x, axis = -1, keepdims = true) or isnan(x)
    return min(where(is_extreme, i32(arange(n)), n - 1), axis = -1)
}

# Running sums.
fn cumsum(x, axis = -1) = _scan(_add, 0, x, axis)

# Running products. Their derivatives are exact with zeros.
fn cumprod(x, axis = -1) = _scan(_multiply, 1, x, axis)

fn _add(a, b) = a + b

fn _multiply(a, b) = a * b

fn _scan(combine, identity, x, axis) {
    if axis == None { x, axis = flatten(x), 0 }
    axis = _axis(x, axis)
    rows = _move_axis(_numbers(x), axis, 0)
    total = _like(full(shape(rows)[1:], identity), rows)
    totals = zeros_like(rows)
    for i in range(shape(rows, 0)) {
        total = combine(total, rows[i])
        totals[i] = total
    }
    return _move_axis(totals, 0, axis)
}
