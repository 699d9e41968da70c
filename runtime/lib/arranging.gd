# Moving, repeating and cutting along axes.

# `x` without the given axes of length 1, or else without all such.
fn squeeze(x, axis = None) {
    sizes = flatten(shape(x))
    is_dropped = sizes == 1
    if axis != None {
        is_dropped = _is_among(arange(rank(x)), _axes(x, axis))
        assert all(sizes == 1 or not is_dropped), _text("only an axis of length 1 can be squeezed, not axis ", axis, " of ", _type(x))
    }
    return reshape(x, sizes[_true_places(not is_dropped)])
}

# `x` with a new axis of length 1, which is `axis` of the result; or one for each of a list.
fn expand_dims(x, axis) {
    sizes = full(rank(x) + size(_sizes(axis)), 1)
    is_new = _is_among(arange(size(sizes)), _axes(zeros(sizes), axis))
    sizes[_true_places(not is_new)] = flatten(shape(x))
    return reshape(x, sizes)
}

# `x` with the axis `source` in the place `destination`, and the others in their order. Both may be lists.
fn moveaxis(x, source, destination) {
    from, to = _axes_in_order(x, source), _axes_in_order(x, destination)
    assert size(from) == size(to), _text("moveaxis needs a destination for each source, not ", destination, " for ", source)
    order = arange(rank(x))
    order[_true_places(not _is_among(order, to))] = _true_places(not _is_among(order, from))
    order[to] = from
    return transpose(x, order)
}

# `x` with two of its axes exchanged.
fn swapaxes(x, axis1, axis2) {
    order, a, b = arange(rank(x)), _axis(x, axis1), _axis(x, axis2)
    return transpose(x, where(order == a, b, where(order == b, a, order)))
}

fn _axes_in_order(x, axes) {
    _ = _axes(x, axes)
    return wrap_index(flatten(_sizes(axes)), rank(x))
}

fn _is_among(values, set) = any(values[:, None] == flatten(set), 1)

# Where a short compile-time mask is true.
fn _true_places(mask) {
    i = arange(size(mask))
    true_so_far = sum(mask and i <= i[:, None], 1)
    return sum(true_so_far <= arange(sum(mask))[:, None], 1)
}

# `x` moved `shift` places along `axis`, or as if flattened; what leaves one end enters the other. Both may be lists.
fn roll(x, shift, axis = None) {
    if axis == None { return reshape(roll(flatten(x), sum(flatten(shift)), 0), shape(x)) }
    assert not _is_float(flatten(shift)), _text("roll needs a whole number of places, not ", shift)
    shifts, axes = flatten(shift), flatten(_sizes(axis))
    assert size(shifts) == size(axes) or size(shifts) == 1 or size(axes) == 1,
        _text("roll needs one shift, or one for each of the axes ", axis, ", not ", shift)
    for i in _sizes(arange(maximum(size(shifts), size(axes)))) {
        along = _axis(x, axes[i % size(axes)])
        x = _move_axis(_rolled(_move_axis(x, along, 0), shifts[i % size(shifts)]), 0, along)
    }
    return x
}

fn _rolled(rows, shift) {
    n = len(rows)
    if n == 0 { return rows }
    cut = n - shift % n
    if _is_constant(shift) { return concat([rows[cut:], rows[:cut]]) }
    return concat([rows, rows])[cut:cut + n]
}

# Each element of `x` along `axis`, or of `x` flattened, `count` times in a row. A list gives each its own count.
fn repeat(x, count, axis = None) {
    if axis == None { x, axis = flatten(x), 0 }
    axis, counts = _axis(x, axis), flatten(_sizes(count))
    assert all(counts >= 0), _text("`count` must be at least 0, not ", count)
    rows = _move_axis(x, axis, 0)
    if size(counts) == 1 {
        copies = broadcast_to(rows[:, None], concat([len(rows), counts, shape(rows)[1:]]))
        return _move_axis(reshape(copies, concat([len(rows) * counts, shape(rows)[1:]])), 0, axis)
    }
    assert size(counts) == len(rows), _text("repeat needs one count, or one for each of ", len(rows), " elements, not ", size(counts))
    return _move_axis(rows[searchsorted(cumsum(counts), arange(sum(counts)), "right")], 0, axis)
}

# A tuple of the parts of `x` along `axis`: `sections` equal ones, or those between a list of positions.
fn split(x, sections, axis = 0) {
    axis, cuts = _axis(x, axis), flatten(_sizes(sections))
    rows = _move_axis(x, axis, 0)
    if rank(sections) == 0 {
        assert sections > 0 and len(rows) % maximum(sections, 1) == 0,
            _text("an axis of length ", len(rows), " does not split into ", sections, " equal parts; give a list of positions")
        cuts = arange(1, sections) * (len(rows) // sections)
    }
    starts, stops = _sizes(concat([0, cuts])), _sizes(concat([cuts, len(rows)]))
    return _map(fn(start, stop) = _move_axis(rows[start:stop], 0, axis), starts, stops)
}

# One matrix from a list of rows of blocks, `[[a, b], [c, d]]`. A vector is a block of one row; leading axes are a batch.
fn block(rows_of_parts) = concat([_block_row(row) for row in rows_of_parts], -2)

fn _block_row(row) {
    # A comprehension stacks blocks of one shape.
    if _kind(row) == "tensor" {
        assert rank(row) > 2, _text("block needs rows of blocks, [[a, b], [c, d]], but one row is ", _type(row), "; concat joins a flat list")
    }
    return concat([reshape(part, concat([full(maximum(2 - rank(part), 0), 1), shape(part)])) for part in row], -1)
}
