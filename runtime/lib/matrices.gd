# Linear algebra.

# The inner product of two vectors. With matrices it is `a @ b`, and with a scalar `a * b`.
fn dot(a, b) {
    if rank(a) == 0 or rank(b) == 0 { return a * b }
    assert rank(a) == 1 or rank(b) <= 2, _text("dot does not take the batch ", _type(b), ": use `@` or einsum")
    return a @ b
}

# The matrix of each element of `a` times each element of `b`.
fn outer(a, b) = flatten(a)[:, None] * flatten(b)

# The cross product along the last axis, which has length 3.
fn cross(a, b) {
    assert shape(a)[-1:] == [3] and shape(b)[-1:] == [3],
        _text("cross needs vectors of length 3, not ", _type(a), " and ", _type(b))
    ax, ay, az = a[..., 0], a[..., 1], a[..., 2]
    bx, by, bz = b[..., 0], b[..., 1], b[..., 2]
    return stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], -1)
}

# `a @ b`, after swapping the last two axes of either.
fn batch_matmul(a, b, transpose_a = false, transpose_b = false) {
    if transpose_a { a = a.T }
    if transpose_b { b = b.T }
    return a @ b
}

# The diagonal of a matrix, or the matrix that has a vector as its diagonal; `k` moves that to the right.
fn diag(x, k = 0) {
    assert rank(x) == 1 or rank(x) == 2, _text("diag needs a vector or a matrix, not ", _type(x))
    assert _is_constant(k) and rank(k) == 0 and not _is_float(k), _text("`k` must be an integer that is known at compile time, not ", k)
    right, down = maximum(k, 0), maximum(-k, 0)
    if rank(x) == 1 {
        square = where(_diagonal_mask(size(x)), x, zeros_like(x))
        if k == 0 { return square }
        return pad(square, [[down, right], [right, down]])
    }
    x = x[down:, right:]
    n = minimum(shape(x, 0), shape(x, 1))
    return einsum("ii->i", x[:n, :n])
}

# The sum of a matrix's diagonal.
fn trace(x) {
    assert rank(x) == 2, _text("trace needs a matrix, not ", _type(x))
    return sum(diag(x))
}

# Each matrix of `x` with zeros above its diagonal, or above the one `k` places to the right of that.
fn tril(x, k = 0) = where(_diagonal_numbers(x) <= k, x, zeros_like(x))

# Each matrix of `x` with zeros below its diagonal, or below the one `k` places to the right of that.
fn triu(x, k = 0) = where(_diagonal_numbers(x) >= k, x, zeros_like(x))

fn _diagonal_numbers(x) {
    assert rank(x) >= 2, _text("only a matrix has a triangle, not ", _type(x))
    return arange(shape(x, -1)) - arange(shape(x, -2))[:, None]
}

fn _square_size(a, name) {
    assert rank(a) >= 2 and shape(a)[-2:-1] == shape(a)[-1:], _text(name, " needs a square matrix, not ", _type(a))
    return shape(a, -1)
}

# The inverse of each matrix. `solve(a, b)` is faster and more accurate than `inv(a) @ b`.
fn inv(a) = solve(a, _like(_diagonal_mask(_square_size(a, "inv")), _real(a)))

# Each matrix multiplied by itself `n` times; a negative `n` takes the inverse first.
fn matrix_power(a, n) {
    rows = _square_size(a, "matrix_power")
    assert _is_constant(n) and rank(n) == 0 and not _is_float(n), _text("`n` must be an integer that is known at compile time, not ", n)
    if n < 0 { return matrix_power(inv(a), -n) }
    if n == 0 { return broadcast_to(_like(_diagonal_mask(rows), a), shape(a)) }
    if n == 1 { return a }
    if n % 2 == 1 { return a @ matrix_power(a @ a, n // 2) }
    return matrix_power(a @ a, n // 2)
}

# The Kronecker product: `b` times each element of `a`, in its place. If one is a matrix, the other may be a batch.
fn kron(a, b) {
    axes = maximum(rank(a), rank(b))
    ones = full(axes, 1)
    outer_sizes, inner_sizes = concat([ones[rank(a):], shape(a)]), concat([ones[rank(b):], shape(b)])
    blocks = reshape(a, flatten(stack([outer_sizes, ones], 1))) * reshape(b, flatten(stack([ones, inner_sizes], 1)))
    return reshape(blocks, outer_sizes * inner_sizes)
}

# The determinant of each matrix.
fn det(a) {
    _ = _square_size(a, "det")
    d, parts = _determinant(_real(a)), slogdet(a)
    d = _with_stable_form(d, log(abs(d)), parts[1])
    return _with_stable_form(d, log(d), log(parts[0]) + parts[1])
}

# The sign of each matrix's determinant, and the log of its magnitude, which stays in range.
fn slogdet(a) {
    n, a = _square_size(a, "slogdet"), _real(a)
    if n == 2 or n == 3 {
        scale = stop_gradient(max(abs(a), axis = -1))
        scale = where(scale > 0 and scale < inf, scale, 1)
        d = _determinant(a / scale[..., None])
        return sign(d), log(abs(d)) + sum(log(scale), -1)
    }
    if rank(a) == 2 or size(a) == 0 { return _sign_and_log(_det(a)) }
    both = [stack(_sign_and_log(_det(matrix))) for matrix in _matrices(a)]
    return reshape(both[:, 0], shape(a)[:-2]), reshape(both[:, 1], shape(a)[:-2])
}

# Of one matrix's determinant, the compiler takes these straight from the pivots.
fn _sign_and_log(d) = sign(d), log(abs(d))

fn _determinant(a) {
    if shape(a, -1) == 2 { return a[..., 0, 0] * a[..., 1, 1] - a[..., 0, 1] * a[..., 1, 0] }
    if shape(a, -1) == 3 { return sum(a[..., 0, :] * cross(a[..., 1, :], a[..., 2, :]), -1) }
    return _det(a)
}
