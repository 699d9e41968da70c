# Making and rearranging tensors.

# One axis of `x`, counted from 0.
fn _axis(x, axis) {
    axes = _axes(x, axis)
    assert axis != None and size(axes) == 1, _text("`axis` must be one number, not ", axis)
    return axes[0]
}

# `x` with the axis `from`, which counts from 0, in the place `to`.
fn _move_axis(x, from, to) {
    to = _axis(x, to)
    others = concat([arange(from), arange(from + 1, rank(x))])
    return transpose(x, concat([others[:to], from, others[to:]]))
}

# A compile-time count.
fn _natural(n, name) {
    assert _is_constant(n) and rank(n) == 0 and not _is_float(n),
        _text("`", name, "` must be an integer that is known at compile time, not ", n)
    assert n >= 0, _text("`", name, "` must not be negative, and is ", n)
    return n
}

# The identity matrix of `n` rows, or one of `m` columns; `k` moves its ones to the right.
fn eye(n, m = None, k = 0) {
    if m == None { m = n }
    return _real(arange(_natural(n, "n"))[:, None] + k == arange(_natural(m, "m")))
}

fn _diagonal_mask(n) = arange(n)[:, None] == arange(n)

# `num` evenly spaced numbers, of which the first is `start` and the last `stop`.
fn linspace(start, stop, num = 50) {
    last = maximum(_natural(num, "num") - 1, 1)
    step = (stop - start) / last
    i = reshape(arange(num), concat([num, full(rank(step), 1)]))
    return where(i == last, stop, start + i * step)
}

# All the elements, as a vector.
fn flatten(x) = reshape(x, size(x))

# All the fields of a struct or a tuple, in order, as one vector.
fn ravel(s) {
    fields = _leaves(s)
    if len(fields) == 0 { return zeros(0) }
    return concat([flatten(field) for field in fields])
}

# The inverse of `ravel`: the vector `v` cut into the fields, shapes and types of `like`.
fn unravel(v, like) {
    fields = _leaves(like)
    count = 0
    for field in fields { count += size(field) }
    assert rank(v) == 1 and size(v) == count,
        _text("'unravel' needs a vector of ", count, " elements to fill ", _type(like), ", but this is ", _type(v))
    start, position = 0, 0
    for field in _leaves(like) {
        fields[position] = _like(reshape(v[start:start + size(field)], shape(field)), field)
        start, position = start + size(field), position + 1
    }
    return _with_leaves(like, fields)
}

# `x` with a border of `value`. `widths` is a number, `[before, after]`, or such a pair for each axis.
fn pad(x, widths, value = 0) = _pad(x, widths, value)

# `x` in reverse order along `axis`, which may be a list.
fn flip(x, axis) {
    for a in _axes(x, axis) { x = _move_axis(_move_axis(x, a, 0)[::-1], 0, a) }
    return x
}

# The elements of `x` at `indices` along `axis`. The two have one rank, and their other axes broadcast.
fn take_along_axis(x, indices, axis) {
    assert rank(x) == rank(indices),
        _text("take_along_axis needs indices with as many axes as ", _type(x), ", not ", _type(indices))
    axis = _axis(x, axis)
    source, picks = _move_axis(x, axis, -1), _move_axis(indices, axis, -1)
    a, b = flatten(shape(source)[:-1]), flatten(shape(picks)[:-1])
    assert all(a == b or a == 1 or b == 1),
        _text("the other axes of ", _type(x), " and of the indices ", _type(indices), " do not broadcast")

    others = where(a == 1, b, a)
    source, picks = _as_rows(source, others), _as_rows(picks, others)
    taken = source[arange(shape(source, 0))[:, None], picks]
    return _move_axis(reshape(taken, concat([others, shape(picks, 1)])), rank(x) - 1, axis)
}

# A matrix of the last axis of `x`, after broadcasting its other axes to `others`.
fn _as_rows(x, others) = reshape(broadcast_to(x, concat([others, shape(x, -1)])), [prod(others), shape(x, -1)])

# `reshape` with sizes matched from the right: 0 keeps a size, and -1 is inferred.
fn reverse_reshape(x, shape) = reshape(x, _sizes_from_right(x, flatten(_sizes(shape))))

fn _sizes_from_right(x, sizes) {
    for back in range(1, size(sizes) + 1) {
        if sizes[-back] == 0 {
            assert back <= rank(x), _text(_type(x), " has no axis ", -back, " for a 0 in the shape to keep")
            sizes[-back] = shape(x, -back)
        }
    }
    return sizes
}

# A new axis of length `depth`, with `on` at each index and `off` elsewhere; all `off` if it is outside.
fn one_hot(indices, depth, on = 1.0, off = 0.0, axis = -1) {
    assert not _is_float(indices), _text("one_hot needs integer indices, not ", _type(indices))
    is_hot = indices[..., None] == arange(_natural(depth, "depth"))
    return _move_axis(where(is_hot, on, off), rank(indices), axis)
}
