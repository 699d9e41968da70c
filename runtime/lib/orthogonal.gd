# What the decompositions are made of: exact scaling, reflections and rotations. Bases are kept as rows, which lie together in memory.

fn _epsilon(x) {
    if _dtype(x) == "f32" { return 2.0^-23 }
    return 2.0^-52
}

# A sum of squares below this may have lost digits to underflow.
fn _underflow_limit(x) {
    if _dtype(x) == "f32" { return 2.0^-103 }
    return 2.0^-970
}

# The power of 2 that brings the largest element of `a` near 1, so that no square that matters leaves the range of floats.
fn _unit_scale(a) {
    largest = stop_gradient(max(abs(a)))
    scale = _like(1, a)
    while largest * scale > 16 and largest < inf { scale /= 16 }
    while largest * scale < 1 and largest > 0 and scale * _underflow_limit(a) < 1024 { scale *= 16 }
    return scale
}

# Householder's `v`, for which `x - v * (v @ x)` is `x` with zeros after entry `k`; and what that entry becomes.
fn _reflector(x, k) {
    i = i32(arange(size(x)))
    head, tail = x[k], where(i > k, x, 0)
    squares = tail @ tail
    is_needed = not (squares < _underflow_limit(x))
    length = sqrt(head * head + squares)
    image = where(head < 0, length, -length)
    weight = where(is_needed, 1 / sqrt(image * (image - head)), 0)
    return where(i == k, head - image, tail) * weight, where(is_needed, image, head)
}

# The first `count` columns, as rows, of the product of the reflections in the rows of `reflectors`.
fn _reflected_basis(reflectors, count) {
    basis = _like(eye(count, shape(reflectors, 1)), reflectors)
    for k in range(len(reflectors) - 1, -1, -1) { basis -= outer(basis @ reflectors[k], reflectors[k]) }
    return basis
}

# Givens's cosine and sine, which turn (x, y) to (r, 0); and r.
fn _givens(x, y) {
    squares = x * x + y * y
    is_tiny = squares < _underflow_limit(x)
    r = sqrt(where(is_tiny, 1, squares))
    return where(is_tiny, 1, x / r), where(is_tiny, 0, y / r), where(is_tiny, x, r)
}

fn _rotate_rows(basis, k, c, s) {
    first, second = basis[k], basis[k + 1]
    basis[k:k + 2] = [c * first + s * second, c * second - s * first]
    return basis
}

# A band has the diagonal `d`, and `e[k]` joins rows k - 1 and k. This is the first row of the unbroken block that ends with row `last`.
# Entries are negligible beside their neighbours, which keeps small values accurate, or after many `sweeps`, more and more, beside 1.
fn _block_start(d, e, last, sweeps) {
    floor = _epsilon(d) * maximum(_like(sweeps - 9, d), _epsilon(d))
    first = last
    while first > 0 {
        k = clip(first, 1, size(d) - 1)
        if not (abs(e[k]) > _epsilon(d) * (abs(d[k - 1]) + abs(d[k])) + floor) { break }
        first -= 1
    }
    return first
}

# Wilkinson's shift: the eigenvalue of [[p, b], [b, q]] that is nearer to q.
fn _nearer_eigenvalue(p, b, q) {
    half = (p - q) / 2
    _, _, radius = _givens(abs(half), b)
    return q - where(radius > 0, b * (b / (half + where(half < 0, -radius, radius))), 0)
}

# 1 or -1 for each row. Rounding decides which way a computed vector points; times this, it follows the matrix smoothly.
fn _orientation(basis) = _like(where(basis @ _like(_table(1 / (pi + arange(shape(basis, 1)))), basis) < 0, -1, 1), basis)

# 1 / x, or 0 where x is no more than `noise`.
fn _inverse_above(x, noise) = where(abs(x) <= noise, 0, 1 / x)

# How far rounding may have moved the value that belongs to each column of `v`: little, if that meets only small columns of `a`.
fn _value_noise(a, v) = stop_gradient(sum(abs(a) * (4 * _epsilon(a)), 0) @ v^2)

# 1 / (w[j] - w[i]) in row i and column j, or 0 between equal values.
fn _inverse_gaps(w, noise) = _inverse_above(w - w[:, None], noise + noise[:, None])
