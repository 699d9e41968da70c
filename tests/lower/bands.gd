# Products that should leave out a triangle of their terms, and some that must stay dense.

fn after(n, m) = arange(m) > arange(n)[:, None]

export fn small_lower(param l: f64[7, 7], param x: f64[37, 7]) = x @ tril(l).T

export fn small_upper(param u: f32[3, 9, 6], param x: f32[3, 6, 50]) = triu(u, 1) @ x

export fn scaled_diagonal(param q: f64[3, 6], param l: f64[3, 6, 6], x: f64[45, 6]) =
    sum((x @ (exp(q)[:, :, None] * eye(6) + tril(l, -1)).T)^2)

export fn large_lower(param l: f64[75, 75], param x: f64[75, 21]) = tril(l) @ x

export fn large_upper(param u: f32[83, 70], param x: f32[19, 83]) = x @ triu(u, -3)

export fn triangle_times_vector(param l: f64[90, 90], param x: f64[90]) = (tril(l) @ x, x @ tril(l, -2))

export fn five_diagonals(param a: f64[60, 60], param x: f64[60, 12]) = triu(tril(a, 1), -3) @ x

export fn slice_of_a_triangle(param l: f64[50, 50], param x: f64[30, 9]) = tril(l)[3:40, 11:41] @ x

export fn triangle_of_a_product(param a: f64[70, 13], param b: f64[13, 66]) = (tril(a @ b, 2), triu(b.T @ a.T))

export fn causal(param q: f32[2, 75, 8], param k: f32[2, 75, 8], param v: f32[2, 75, 20]) =
    softmax(mask_fill(q @ k.T, after(75, 75), -inf)) @ v

export fn sliding_window(param q: f64[100, 5], param k: f64[100, 5]) {
    hidden = after(100, 100) or arange(100) + 9 < arange(100)[:, None]
    return softmax(where(hidden, -inf, q @ k.T)) @ k
}

export fn weights_alone(param s: f32[3, 45, 45]) = softmax(mask_fill(s, after(45, 45), -inf))

export fn down_the_columns(param s: f64[50, 37]) = softmax(mask_fill(s, after(50, 37), -inf), axis = 0)

export fn with_empty_columns(param s: f64[30, 70]) = sum(exp(where(after(30, 70), -inf, s)), axis = 0)

export fn log_partition(param s: f32[83, 100]) = logsumexp(where(after(83, 100), s, -inf), axis = -1)

export fn row_sums(param a: f32[3, 50, 70], param b: f32[3, 50, 70]) = sum(tril(a, 4) * sin(b), axis = 2)

export fn column_sums(param a: f64[61, 45]) = (sum(triu(a)^2 * triu(a), axis = 0), sum(tril(a, -2)))

export fn sum_of_triangles(param a: f64[30, 21, 19]) = sum(triu(a), axis = 0)

export fn over_both_axes(param s: f64[40, 41]) = logsumexp(where(after(40, 41), -inf, s))

export fn in_strips(param s: f32[2, 300, 300]) = sum(softmax(mask_fill(s, after(300, 300), -inf)) * s)

# These are cut into blocks and strips.
export fn blocked(l: f32[530, 530], x: f32[530, 300]) = (tril(l) @ x / 50, x.T @ tril(l) / 50)

export fn remade(param l: f64[9, 6, 6], param mu: f64[9, 6], x: f64[2500, 6]) =
    mean(logsumexp(-sum(((x - mu[:, None]) @ tril(l).T)^2, axis = 2), axis = 0))

export fn in_a_loop(param l: f64[4, 12, 12], param x: f64[12, 30]) {
    for layer in l { x = tanh(tril(layer) @ x) }
    return x
}

export fn dense_for_another_reader(a: f64[40, 9]) {
    p = a @ a.T
    return tril(p), sum(p^2)
}

# Part of a sum would have no logarithm, and 0 times that is NaN.
export fn dense_under_a_logarithm(a: f64[20, 9]) = log(a^2 @ (a^2).T) * f64(after(20, 20))

export fn dense_with_a_finite_fill(a: f64[40, 40], x: f64[40, 9]) = softmax(mask_fill(a, after(40, 40), -1)) @ x

export fn dense_when_filled_in(a: f64[40, 40], x: f64[40, 9]) = (tril(a) + triu(a, 1) / 2) @ x

export fn dense_when_flipped(a: f64[40, 40], x: f64[40, 9]) = tril(a)[::-1] @ x

export fn dense_off_the_diagonal(a: f64[70, 70], x: f64[70, 9]) = where(arange(70) == arange(70)[:, None], 0, a) @ x

# Only the rows before this trip's count, or only those from it on.
export fn rows_so_far(a: f64[45, 45], x: f64[45, 19]) {
    y = x
    for k in range(45) {
        before = where(arange(45) < k, a[k], 0) @ y
        after = where(k <= arange(45) - 2, a[k], 0) @ x[:, 0]
        y[k] = tanh(before + after)
    }
    return y
}

export fn cholesky_factor(param a: f64[70, 70], param x: f64[70, 75]) = cholesky(a @ a.T / 70 + eye(70)) @ x

export fn lengths_summed_on_the_tile(l: f64[9, 6, 6], mu: f64[9, 6], x: f64[2501, 6]) {
    whitened = (x - mu[:, None]) @ tril(l).T
    return sum(whitened^2, axis = 2), sum(-abs(x @ triu(l)), axis = [0, 2]), whitened[3, 7]
}
