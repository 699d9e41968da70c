# Each export gives a gradient twice: as gradc takes it, and with a `hidden` product, which the
# regrouping does not see. Those named "direct" must not be regrouped.

fn hidden(y) = stop_gradient(y) + (y - stop_gradient(y))

fn same(y) = y

fn both(loss, w) = (grad(loss(same, w), w), grad(loss(hidden, w), w))

export fn weighted(w: f64[5, 7], x: f64[90, 5], s: f64[90]) =
    both(fn(view, w) = sum(s * sum(view(x @ w)^2, 1)), w)

export fn times_itself(w: f64[6, 6], x: f64[70, 6]) =
    both(fn(view, w) = sum(exp(-sum(view(x @ w) * view(x @ w), 1))), w)

export fn points_in_columns(w: f64[9, 4], x: f64[4, 81]) =
    both(fn(view, w) = sum(log1p(norm(view(w @ x), axis = 0)^2)), w)

export fn shared_points(w: f64[3, 4, 5], x: f64[67, 4]) =
    both(fn(view, w) = sum(logsumexp(-sum(view(x @ w)^2, 2), 0)), w)

export fn shared_matrix(w: f64[4, 4], x: f64[5, 3, 11, 4]) =
    both(fn(view, w) = sum(sin(sum(view(x @ w)^2, [1, 3]))), w)

export fn columns_on_two_axes(w: f64[2, 6, 3], x: f64[100, 6]) =
    both(fn(view, w) = sum(tanh(sum(view(einsum("nd,adb->anb", x, w))^2, [0, 2]))), w)

fn mixture(view, p, x) {
    whitened = view((x - p[:, 0, None]) @ tril(p[:, 1:]).T)
    return sum(logsumexp(-sum(whitened^2, 2), 0))
}

export fn with_centres(p: f64[7, 11, 10], x: f64[203, 10]) = both(fn(view, p) = mixture(view, p, x), p)

export fn too_wide_to_unroll(p: f64[3, 34, 33], x: f64[301, 33]) =
    both(fn(view, p) = mixture(view, p / 8, x), p)

export fn centre_of_columns(p: f64[6, 5], x: f64[80, 5]) =
    both(fn(view, p) = sum(cos(sum(view(p[1:] @ (x - p[0]).T)^2, 0))), p)

export fn direct_in_f32(w: f32[5, 7], x: f32[90, 5]) =
    both(fn(view, w) = sum(sin(sum(view(x @ w)^2, 1))), w)

export fn direct_for_few_points(w: f64[9, 9], x: f64[30, 9]) =
    both(fn(view, w) = sum(sin(sum(view(x @ w)^2, 1))), w)

export fn direct_for_few_columns(w: f64[9, 2], x: f64[200, 9]) =
    both(fn(view, w) = sum(sin(sum(view(x @ w)^2, 1))), w)

export fn direct_for_weighted_columns(w: f64[5, 7], x: f64[90, 5], s: f64[90, 7]) =
    both(fn(view, w) = sum(s * view(x @ w)^2), w)

export fn direct_for_moving_points(p: f64[95, 5]) =
    both(fn(view, p) = sum(sin(sum(view(p[5:] @ p[:5])^2, 1))), p)

# The second matrix is NaN, and is not selected.
export fn direct_under_a_mask(w: f64[2, 4, 4], x: f64[70, 4]) {
    is_real = w[:, 0, 0] < [inf, -inf]
    return both(fn(view, w) = sum(where(is_real, sum(view(x @ (w + [0, nan][:, None, None]))^2, [1, 2]), 0)), w)
}
