# Eigenvalues and singular values: reflections reduce the matrix to a band, and shifted QR sweeps make that diagonal.

const _MOST_SWEEPS = 100

# `w, v`: the rising eigenvalues of a symmetric matrix, and its eigenvectors as columns. It reads the lower triangle.
fn eigh(a) {
    n, a = _square_size(a, "eigh"), _real(a)
    return _for_each_matrix(_eigh, where(_diagonal_numbers(a) <= 0, a, a.T), ([n], [n, n]))
}

fn _eigh(a) {
    if len(a) == 1 { return a[0], ones_like(a) }
    scale = _unit_scale(a)
    d, e, basis = _tridiagonal(a * scale)
    last, sweeps = i32(len(a) - 1), i32(0)
    while last > 0 and sweeps < _MOST_SWEEPS {
        first = _block_start(d, e, last, sweeps)
        if first == last { last, sweeps = last - 1, 0 } else {
            d, e, basis = _tridiagonal_sweep(d, e, basis, first, last)
            sweeps += 1
        }
    }
    order = clip(argsort(d), 0, len(a) - 1)
    validity = _one_or_nan(last == 0 and all(isfinite(a)), a)
    return d[order] / scale * validity, (basis * (_orientation(basis) * validity)[:, None])[order].T
}

fn _eigh.jvp(a, da) {
    w, v = _eigh(a)
    moved = da @ v
    return sum(v * moved, 0), v @ (_inverse_gaps(w, _value_noise(a, v)) * (v.T @ moved))
}

fn _one_or_nan(is_valid, like) = where(is_valid, _like(1, like), nan)

fn _tridiagonal(a) {
    n = len(a)
    e, reflectors = _like(zeros(n + 1), a), zeros_like(a[2:])
    for k in range(n - 2) {
        v, image = _reflector(a[k], k + 1)
        p = v @ a
        p -= (p @ v) / 2 * v
        a -= outer(v, p) + outer(p, v)
        e[k + 1], reflectors[k] = image, v
    }
    e[n - 1] = a[n - 2, n - 1]
    return diag(a), e, _reflected_basis(reflectors, n)
}

# One implicit QR step on the rows from `first` to `last`.
fn _tridiagonal_sweep(d, e, basis, first, last) {
    top, bottom = clip(first, 0, size(d) - 2), clip(last, 1, size(d) - 1)
    p, b = d[top], e[top + 1]
    x, bulge = p - _nearer_eigenvalue(d[bottom - 1], e[bottom], d[bottom]), b
    for row in range(top, bottom) {
        k = clip(row, 0, size(d) - 2)
        q, below = d[k + 1], e[k + 2]
        c, s, r = _givens(x, bulge)
        w = s * (q - p) + 2 * c * b
        d[k], e[k] = p + s * w, r
        x, bulge, p, b = c * w - b, s * below, q - s * w, c * below
        basis = _rotate_rows(basis, k, c, s)
    }
    d[bottom] = p
    e[bottom] = x
    e[top] = 0
    return d, e, basis
}

# `u, s, vt`, for which `u * s @ vt` is `a`: the falling singular values, and as many vectors on each side.
fn svd(a) {
    m, n = _matrix_sizes(a, "svd")
    if m < n {
        v, s, ut = svd(a.T)
        return ut.T, s, v.T
    }
    return _for_each_matrix(_svd, _real(a), ([m, n], [n], [n, n]))
}

# Of a matrix that is not wide.
fn _svd(a) {
    scale = _unit_scale(a)
    d, e, left, right = _bidiagonal(a.T * scale)
    last, sweeps = i32(size(d) - 1), i32(0)
    if size(d) > 1 {
        while last > 0 and sweeps < _MOST_SWEEPS {
            first = _block_start(d, e, last, sweeps)
            if first == last { last, sweeps = last - 1, 0 } else {
                d, e, left, right = _bidiagonal_sweep(d, e, left, right, first, last)
                sweeps += 1
            }
        }
    }
    order = clip(argsort(-abs(d)), 0, size(d) - 1)
    validity = _one_or_nan(last == 0 and all(isfinite(a)), a)
    signs = _orientation(right) * validity
    left *= where(d < 0, -signs, signs)[:, None]
    return left[order].T, abs(d)[order] / scale * validity, (right * signs[:, None])[order]
}

# The part of the change that turns `u` against `v` has no gap to divide by, so `u @ vt` is smooth at equal values.
fn _svd.jvp(a, da) {
    u, s, vt = _svd(a)
    moved = da @ vt.T
    p, noise = u.T @ moved, _value_noise(a, vt.T)
    together = (p + p.T) * (_inverse_gaps(s, noise) / 2)
    against = (p - p.T) * (_inverse_above(s + s[:, None], noise + noise[:, None]) / 2)
    du = u @ (together + against)
    if len(a) > size(s) { du += (moved - u @ p) * _inverse_above(s, noise) }
    return du, sum(u * moved, 0), (together - against).T @ vt
}

# The upper bidiagonal form of the matrix whose columns are the rows of `columns`, and the bases on its two sides.
fn _bidiagonal(columns) {
    n = len(columns)
    d, e = _like(zeros(n), columns), _like(zeros(n + 1), columns)
    left, right = zeros_like(columns), _like(zeros([n - 1, n]), columns)
    for k in range(n - 1) {
        u, on_diagonal = _reflector(columns[k], k)
        along_u = columns @ u
        v, beside = _reflector(columns[:, k] - along_u * u[k], k + 1)
        columns -= outer(along_u, u) + outer(v, v @ columns - (v @ along_u) * u)
        d[k], e[k + 1], left[k], right[k] = on_diagonal, beside, u, v
    }
    u, on_diagonal = _reflector(columns[n - 1], n - 1)
    d[n - 1], left[n - 1] = on_diagonal, u
    return d, e, _reflected_basis(left, n), _reflected_basis(right[:-1], n)
}

# Golub and Kahan's step. A block that is singular to rounding gets Demmel and Kahan's, with no shift, which splits the zero off.
fn _bidiagonal_sweep(d, e, left, right, first, last) {
    top, bottom = clip(first, 0, size(d) - 2), clip(last, 1, size(d) - 1)
    smallest, largest = abs(d[top]), abs(d[top])
    for row in range(top, bottom) {
        k = clip(row + 1, 1, size(d) - 1)
        smallest, largest = minimum(smallest, abs(d[k])), maximum(largest, maximum(abs(d[k]), abs(e[k])))
    }
    is_singular = smallest <= _epsilon(d) * largest
    p, b = d[top], e[top + 1]
    shift = _lesser_singular_value(d[bottom - 1], e[bottom], d[bottom])
    x, bulge = where(is_singular, p, (abs(p) - shift) * (sign(p) + shift / p)), b
    common = ones_like(p)
    for row in range(top, bottom) {
        k = clip(row, 0, size(d) - 2)
        q, below = d[k + 1], e[k + 2]
        c, s, r = _givens(x, bulge)
        e[k] = common * r
        right = _rotate_rows(right, k, c, s)
        x, bulge, b, q = c * p + s * b, s * q, where(is_singular, 0, c * b - s * p), c * q
        c, s, r = _givens(x, bulge)
        d[k] = r
        left = _rotate_rows(left, k, c, s)
        # With no shift the next pair has the factor s, which may be 0 and so is kept apart.
        common, x, bulge = where(is_singular, s, 1), where(is_singular, q, c * b + s * q), where(is_singular, 1, s) * below
        p, b = c * q - s * b, c * below
    }
    d[bottom] = p
    e[bottom] = common * x
    e[top] = 0
    return d, e, left, right
}

# Of [[p, b], [0, q]].
fn _lesser_singular_value(p, b, q) = 2 * abs(p * q) / (sqrt((p + q)^2 + b^2) + sqrt((p - q)^2 + b^2))
