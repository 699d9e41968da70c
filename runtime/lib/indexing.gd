# Index arithmetic, and tensors that repeat the elements of another.

# `index`, counted from the end of `length` if it is negative, which a run-time index is not by itself.
fn wrap_index(index, length) = where(index < 0, index + length, index)

# The quotient of two integers, rounded towards zero as in C.
fn trunc_div(a, b) {
    assert not _is_float(a) and not _is_float(b), _text("trunc_div needs integers, not ", _type(a), " and ", _type(b))
    quotient = a // b
    return where(quotient < 0 and quotient * b != a, quotient + 1, quotient)
}

# `x` repeated along its last axes, one for each count in `repeats`; further counts add leading axes.
fn tile(x, repeats) {
    repeats = flatten(_sizes(repeats))
    assert all(repeats >= 0), _text("`repeats` must be at least 0, not ", repeats)
    axes = maximum(rank(x), size(repeats))
    x = reshape(x, concat([full(axes - rank(x), 1), shape(x)]))
    repeats = concat([full(axes - size(repeats), 1), repeats])
    for axis in range(rank(x)) {
        along = _move_axis(x, axis, 0)
        copies = broadcast_to(along, concat([repeats[axis], shape(along)]))
        x = _move_axis(reshape(copies, concat([repeats[axis] * shape(x, axis), shape(along)[1:]])), 0, axis)
    }
    return x
}

# Like `pad`, but the border repeats the nearest element.
fn pad_edge(x, widths) = _pad_from(_nearest, x, widths)

# Like `pad`, but the border mirrors `x` about its first and last elements.
fn pad_reflect(x, widths) = _pad_from(_mirrored, x, widths)

# Like `pad`, but the border goes on from the other end of `x`.
fn pad_wrap(x, widths) = _pad_from(_wrapped, x, widths)

fn _nearest(i, length) = clip(i, 0, length - 1)

fn _mirrored(i, length) = length - 1 - abs(i % maximum(2 * length - 2, 1) - (length - 1))

fn _wrapped(i, length) = i % length

# `source(i, length)` gives the element of an axis that fills place `i`, which may lie outside it.
fn _pad_from(source, x, widths) {
    widths = broadcast_to(widths, [rank(x), 2])
    assert all(widths >= 0), _text("widths must not be negative, and are ", widths)
    for axis in range(rank(x)) {
        before, length, after = widths[axis, 0], shape(x, axis), widths[axis, 1]
        if before + after > 0 {
            assert length > 0, _text("axis ", axis, " of ", _type(x), " has no element to pad it with")
            x = _move_axis(_move_axis(x, axis, 0)[source(arange(-before, length + after), length)], 0, axis)
        }
    }
    return x
}
