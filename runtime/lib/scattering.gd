# Reading and writing at places that tensors of indices give. A negative index counts from the end.

# The items of `x` whose coordinates lie along the last axis of `indices`. The first `batch_axes` axes of the two go together.
fn gather_nd(x, indices, batch_axes = 0) {
    depth, lead = batch_axes + shape(indices, -1), shape(indices)[:-1]
    rows = _item_numbers(x, indices, batch_axes)
    if batch_axes > 0 {
        batch = reshape(arange(prod(flatten(lead[:batch_axes]))), concat([lead[:batch_axes], full(len(lead) - batch_axes, 1)]))
        rows = where(rows < 0, _item_count(x, 0, depth), rows + batch * _item_count(x, batch_axes, depth))
    }
    return _as_items(x, depth)[where(rows < 0, _item_count(x, 0, depth), rows)]
}

# `x` with `updates` at the items that `gather_nd` would read. `reduction` is "none" to replace them, or "add", "mul", "max" or "min".
fn scatter_nd(x, indices, updates, reduction = "none") {
    items, rows = _as_items(x, shape(indices, -1)), flatten(_item_numbers(x, indices, 0))
    updates = reshape(updates, concat([len(rows), shape(items)[1:]]))
    return reshape(_scatter_rows(items, where(rows < 0, len(items), rows), updates, reduction), shape(x))
}

# `x` with `updates` at `indices` along `axis`, and at their own places along the others. `reduction` is as for `scatter_nd`.
fn scatter_along_axis(x, indices, updates, axis, reduction = "none") {
    assert rank(indices) == rank(x) and shape(updates) == shape(indices),
        _text("the indices ", _type(indices), " must have the shape of ", _type(updates), " and the rank of ", _type(x))
    coordinates = [_coordinate(indices, along, _axis(x, axis)) for along in range(rank(x))]
    return scatter_nd(x, moveaxis(coordinates, 0, -1), updates, reduction)
}

fn _coordinate(indices, along, axis) {
    if along == axis { return indices }
    own = reshape(arange(shape(indices, along)), concat([shape(indices, along), full(rank(indices) - along - 1, 1)]))
    return zeros_like(indices) + own
}

fn _item_count(x, first, end) = prod(concat([1, shape(x)[first:end]]))

fn _as_items(x, depth) = reshape(x, concat([_item_count(x, 0, depth), shape(x)[depth:]]))

# In row-major order over the axes from `first` on, or -1 for coordinates that lie outside.
fn _item_numbers(x, indices, first) {
    depth = shape(indices, -1)
    assert depth >= 1 and first + depth <= rank(x), _text(_type(x), " has no items with ", depth, " coordinates")
    lengths = flatten(shape(x)[first:first + depth])
    strides = [_item_count(x, first + axis + 1, first + depth) for axis in range(depth)]
    indices = wrap_index(indices, lengths)
    return where(all(indices >= 0 and indices < lengths, -1), sum(indices * strides, -1), -1)
}

fn _scatter_rows(items, rows, updates, reduction) {
    if reduction == "none" {
        items[rows] = updates
    } else if reduction == "add" {
        items[rows] += updates
    } else {
        for i in range(len(rows)) { items[rows[i]] = _reduced_pair(reduction, items[rows[i]], updates[i]) }
    }
    return items
}

fn _reduced_pair(reduction, a, b) {
    if reduction == "mul" { return a * b }
    if reduction == "max" { return maximum(a, b) }
    assert reduction == "min", _text("`reduction` must be none, add, mul, max or min, not ", reduction)
    return minimum(a, b)
}

# The mean, or by `reduction` the "sum" or "none", of `-weight[label] * log_p[:, label]`, without the labels equal to `ignore`.
fn nll_loss(log_p, label, weight = None, ignore = None, reduction = "mean") {
    counts = full(shape(label), true)
    if ignore != None { counts = label != ignore }
    label = where(counts, label, 0)
    share = _like(counts, log_p)
    if weight != None { share = where(counts, weight[label], 0) }
    losses = where(counts, -share * take_along_axis(log_p, label[:, None], 1)[:, 0], 0)
    if reduction == "none" { return losses }
    if reduction == "sum" { return sum(losses) }
    assert reduction == "mean", _text("`reduction` must be mean, sum or none, not ", reduction)
    return sum(losses) / sum(share)
}
