# QR, least squares, and solving with a Cholesky factor.

fn _matrix_sizes(a, name) {
    assert rank(a) >= 2, _text(name, " needs a matrix, not ", _type(a))
    return shape(a, -2), shape(a, -1)
}

# `f` takes one matrix to a tuple of tensors with the given `shapes`. This gives each of those the leading axes of `a`.
fn _for_each_matrix(f, a, shapes) {
    if rank(a) == 2 and size(a) > 0 { return f(a) }
    results = shapes
    for i in _sizes(arange(len(shapes))) { results[i] = _like(zeros(concat([shape(a)[:-2], shapes[i]])), a) }
    if size(a) == 0 { return results }
    rows, start = [ravel(f(matrix)) for matrix in _matrices(a)], 0
    for i in _sizes(arange(len(shapes))) {
        end = start + prod(shapes[i])
        results[i], start = reshape(rows[:, start:end], shape(results[i])), end
    }
    return results
}

# `q, r`, for which `q @ r` is `a`: as many orthonormal columns as `a` has rows or columns, and an upper triangle.
fn qr(a) {
    m, n = _matrix_sizes(a, "qr")
    return _for_each_matrix(_qr, _real(a), ([m, minimum(m, n)], [minimum(m, n), n]))
}

fn _qr(a) {
    count = minimum(shape(a, 0), shape(a, 1))
    scales = [_unit_scale(column) for column in a.T][:, None]
    columns = a.T * scales
    reflectors = zeros_like(columns[:count])
    for k in range(count) {
        v, image = _reflector(columns[k], k)
        columns -= outer(columns @ v, v)
        columns[k, k], reflectors[k] = image, v
    }
    return _reflected_basis(reflectors, count).T, triu((columns[:, :count] / scales).T)
}

# A column of `a` that depends on those before it leaves its column of `q` free, and that one turns no more than it must.
fn _qr.jvp(a, da) {
    q, r = _qr(a)
    square = r[:, :len(r)]
    is_free = abs(diag(square)) <= len(a) * _epsilon(a) * max(abs(square), axis = 0)
    x = solve_triangular(where(is_free, _like(eye(len(r)), r), square).T, where(is_free, 0, da[:, :len(r)]).T).T
    within = q.T @ x
    turn = tril(within, -1) - tril(within, -1).T
    dr = triu(q.T @ da - turn @ r)
    if len(a) == len(r) { return q @ turn, dr }
    return x + q @ (turn - within), dr
}

# The pseudo-inverse. Singular values below the largest times the longer side times the type's precision count as 0.
fn pinv(a) {
    m, n = _matrix_sizes(a, "pinv")
    fn of_one(a) {
        scale = _unit_scale(a)
        return (_least_squares(a * scale, zeros_like(a[:, :1]))[1] * scale,)
    }
    return _for_each_matrix(of_one, _real(a), ([n, m],))[0]
}

# The shortest `x` that brings `a @ x` nearest to the vector or matrix `b`. The rank is that which `pinv` finds.
fn lstsq(a, b) {
    m, n = _matrix_sizes(a, "lstsq")
    assert rank(b) >= 1 and shape(b, -minimum(rank(b), 2)) == m,
        _text("cannot fit ", _type(a), " to ", _type(b), ": the numbers of rows differ")
    if rank(b) == 1 { return lstsq(a, b[:, None])[..., 0] }
    zero = zeros_like(_real(sum(a, [-2, -1], true) + sum(b, [-2, -1], true)))
    fn of_one(both) {
        scale = _unit_scale(both[:, :n])
        return (_least_squares(both[:, :n] * scale, both[:, n:])[0] * scale,)
    }
    if n == 0 { return zero + _like(zeros([0, shape(b, -1)]), zero) }
    return _for_each_matrix(of_one, concat([a + zero, b + zero], -1), ([n, shape(b, -1)],))[0]
}

# The solution, and the pseudo-inverse, which its derivative needs.
fn _least_squares(a, b) {
    u, s, vt = svd(a)
    v = vt.T * _inverse_above(s, maximum(shape(a, 0), shape(a, 1)) * _epsilon(a) * s[0])
    return v @ (u.T @ b), v @ u.T
}

# Golub and Pereyra's, which holds while the rank stays the same. No product is square in the longer side.
fn _least_squares.jvp(a, b, da, db) {
    x, p = _least_squares(a, b)
    across = da.T @ (p.T @ x)
    dx = p @ (db - da @ x + p.T @ (da.T @ (b - a @ x)) - a @ across) + across
    if shape(a, 0) < shape(a, 1) { return dx, _pseudo_inverse_change(a.T, p.T, da.T).T }
    return dx, _pseudo_inverse_change(a, p, da)
}

fn _pseudo_inverse_change(a, p, da) {
    gram, turned = p @ p.T, p @ da
    return gram @ da.T + (turned.T - p @ a @ turned.T - turned - gram @ (da.T @ a)) @ p
}

# `solve(l @ l.T, b)`, given the lower triangular `l`, as from `cholesky`.
fn cho_solve(l, b) {
    _ = _square_size(l, "cho_solve")
    if rank(b) == 1 { return cho_solve(l, b[:, None])[..., 0] }
    return solve_triangular(l.T, solve_triangular(l, b), lower = false)
}
