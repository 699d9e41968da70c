# Sorting and searching. NaN comes after every number.

const _LONGEST_ROW_TO_COUNT = 16

# `x` in rising order along `axis`, or flattened if that is None. NaN comes last.
fn sort(x, axis = -1) {
    if axis == None { x, axis = flatten(x), 0 }
    return take_along_axis(x, argsort(x, axis), axis)
}

# The `i32` positions that sort `x` along `axis`. Equal elements keep their order.
fn argsort(x, axis = -1) {
    if axis == None { x, axis = flatten(x), 0 }
    axis = _axis(x, axis)
    keys = _move_axis(stop_gradient(_numbers(x)), axis, -1)
    if size(x) == 0 { return i32(x) }
    rows = _as_rows(keys, shape(keys)[:-1])
    if shape(rows, 1) <= _LONGEST_ROW_TO_COUNT { order = _order_by_counting(rows) } else { order = [_order_by_merging(row) for row in rows] }
    return _move_axis(reshape(order, shape(keys)), rank(x) - 1, axis)
}

fn _precedes(a, b) = a < b or isnan(b) and not isnan(a)

# An element's place is the number that go before it. For short rows, that is faster than merging.
fn _order_by_counting(rows) {
    i = i32(arange(shape(rows, 1)))
    own, other = rows[:, :, None], rows[:, None, :]
    place = sum(where(i < i[:, None], not _precedes(own, other), _precedes(other, own)), -1)
    return sum(where(place[:, None, :] == i[:, None], i, 0), -1)
}

# Each pass merges pairs of sorted runs of `width` into runs that are twice as long.
fn _order_by_merging(keys) {
    n = size(keys)
    order, width = i32(arange(n)), i32(1)
    for _ in range(_halvings(n)) {
        merged = zeros_like(order)
        left, middle, right, end = i32(0), i32(0), i32(0), i32(0)
        for k in range(n) {
            if k == end {
                left, middle = end, minimum(end + width, n)
                right, end = middle, minimum(middle + width, n)
            }
            a, b = order[clip(left, 0, n - 1)], order[clip(right, 0, n - 1)]
            takes_right = left == middle or right < end and _precedes(keys[clip(b, 0, n - 1)], keys[clip(a, 0, n - 1)])
            merged[k] = where(takes_right, b, a)
            left, right = left + 1 - takes_right, right + takes_right
        }
        order, width = merged, 2 * width
    }
    return clip(order, 0, n - 1)
}

# `values, indices` of the `k` greatest elements along `axis`, or the least, in order. Of equal ones the first comes first.
fn top_k(x, k, axis = -1, largest = true) {
    assert k <= shape(x, axis), _text("axis ", axis, " of ", _type(x), " has fewer than ", k, " elements")
    rows, n = _move_axis(stop_gradient(_numbers(x)), _axis(x, axis), -1), shape(x, axis)
    # A pass of selection costs far less than one of merging. Short rows are counted.
    if size(x) > 0 and n > _LONGEST_ROW_TO_COUNT and k > 0 and k <= minimum(2 * _halvings(n), n // 4) {
        order = [_first_by_selecting(_top_first(row, largest), k) for row in _as_rows(rows, shape(rows)[:-1])]
        order = reshape(order, shape(rows[..., :k]))
    } else {
        order = argsort(_top_first(rows, largest))[..., :k]
    }
    indices = _move_axis(order, rank(x) - 1, _axis(x, axis))
    return take_along_axis(x, indices, axis), indices
}

fn _top_first(x, largest) {
    if not largest { return x }
    # The least integer has no negative.
    if _is_float(x) { return -x } else { return -1 - x }
}

# Each pass takes the first least number that is left, or else the first NaN.
fn _first_by_selecting(keys, k) {
    n = size(keys)
    i, is_left, order = i32(arange(n)), full(n, true), i32(zeros(k))
    if _is_float(keys) { greatest = inf } else { greatest = max(keys) }
    for j in range(k) {
        least = min(where(is_left and not isnan(keys), keys, greatest))
        first = min(where(is_left, where(keys == least, i, i + n), 2 * n))
        order[j] = where(first < n, first, first - n)
        is_left = is_left and i != order[j]
    }
    return clip(order, 0, n - 1)
}

# How often `n` must be halved to leave 1.
fn _halvings(n) = sum(2^arange(31) < n)

# The middle value, or the mean of the middle two. It is NaN if any element is.
fn median(x, axis = None, keepdims = false) {
    rows = _sorted_rows(x, axis, "median")
    n = shape(rows, -1)
    middle = rows[..., n // 2]
    if n % 2 == 0 { middle = (rows[..., n // 2 - 1] + middle) / 2 }
    return reshape(_unless_nan(middle, rows), shape(sum(x, axis, keepdims)))
}

# The value that a share `q` of `x` lies below, on the line between two neighbours. The axes of `q` come first.
fn quantile(x, q, axis = None, keepdims = false) {
    assert all(q >= 0 and q <= 1), "quantile needs `q` from 0 to 1"
    rows = _sorted_rows(x, axis, "quantile")
    last = shape(rows, -1) - 1
    place = flatten(q) * last
    below = clip(i32(place), 0, last)
    low, high, share = rows[..., below], rows[..., minimum(below + 1, last)], _like(place - below, rows)
    between = low + (high - low) * share
    between = with_gradient(where(share == 0 or low == high, low, between), between)
    values = _unless_nan(_move_axis(between, rank(between) - 1, 0), rows)
    return reshape(values, concat([shape(q), shape(sum(x, axis, keepdims))]))
}

# `x` as floats, with the axes of a reduction joined into a last one, and sorted along that.
fn _sorted_rows(x, axis, name) {
    axes, count = flatten(_axes(x, axis)), _count(x, axis)
    assert count > 0, _text("there is no ", name, " of no elements, and this is ", _type(x))
    x = moveaxis(_real(x), axes, arange(-size(axes), 0))
    return sort(reshape(x, concat([shape(x)[:rank(x) - size(axes)], count])))
}

fn _unless_nan(value, sorted) = where(isnan(sorted[..., -1]), sorted[..., -1], value)

# The `i32` place in the sorted vector `a` at which each of `v` belongs: before its equals, or with "right" after.
fn searchsorted(a, v, side = "left") {
    assert rank(a) == 1, _text("searchsorted looks in a vector, not in ", _type(a))
    assert side == "left" or side == "right", _text("`side` must be 'left' or 'right', not ", side)
    first, candidates = i32(full(shape(v), 0)), size(a) + 1
    for _ in _sizes(arange(_halvings(candidates))) {
        middle = first + candidates // 2
        if side == "left" { is_beyond = _precedes(a[middle - 1], v) } else { is_beyond = not _precedes(v, a[middle - 1]) }
        first = where(is_beyond, middle, first)
        candidates -= candidates // 2
    }
    return first
}

# Each element less the one before it along `axis`, `n` times over. Of `bool`, whether the two differ.
fn diff(x, n = 1, axis = -1) {
    assert _kind(x) == "tensor" and rank(x) > 0,
        _text("diff takes the differences along an axis, and ", _type(x), " has none; a derivative is grad(y, x)")
    axis = _axis(x, axis)
    rows = _move_axis(x, axis, 0)
    for _ in _sizes(arange(_natural(n, "n"))) {
        if _dtype(x) == "bool" { rows = rows[1:] != rows[:-1] } else { rows = rows[1:] - rows[:-1] }
    }
    return _move_axis(rows, 0, axis)
}
