# The matrix exponential, by scaling and squaring.

# The matrix exponential.
fn expm(a) {
    n = _square_size(a, "expm")
    return _for_each_matrix(fn(a) = (_expm(a),), _real(a), ([n, n],))[0]
}

fn _expm(a) = _scale_and_square(a)
fn _expm.jvp(a, da) = jvp(_scale_and_square(a), a, da)

# The transpose of the derivative at `a` is the derivative at `a.T`, so no squaring is taped.
fn _expm.vjp(a, dy) {
    turned = a.T
    return jvp(_scale_and_square(turned), turned, dy)
}

# Padé's approximant of degree 9 and its derivative are exact to rounding up to a size of 1.78 (Al-Mohy and Higham).
fn _scale_and_square(a) {
    reach, scale, squarings = _size_of_powers(stop_gradient(a)), _like(1, a), i32(0)
    while reach * scale > 1.78 and reach < inf { scale, squarings = scale / 2, squarings + 1 }
    a *= scale
    one, a2 = _like(eye(len(a)), a), a @ a
    a4 = a2 @ a2
    a6, a8 = a4 @ a2, a4 @ a4
    even = one + a2 * (2 / 17) + a4 * (7 / 4080) + a6 * (1 / 159120) + a8 * (1 / 196035840)
    odd = a @ (one / 2 + a2 * (7 / 408) + a4 * (1 / 8160) + a6 * (1 / 4455360) + a8 * (1 / 17643225600))

    # The power is `rest + diag(ones)`. Until a diagonal entry has decayed its 1 is kept apart, which would round a slow mode away.
    rest, ones = 2 * solve(even - odd, odd), ones_like(a[0])
    for _ in range(clip(squarings, 0, 1100)) {
        decayed = where(diag(rest) < -0.5, ones, 0)
        rest, ones = rest + diag(decayed), ones - decayed
        rest = rest @ rest + rest * (ones + ones[:, None])
    }
    return rest + diag(ones)
}

# A bound on the k-th root of the norm of a^k, for large k. For a badly scaled matrix it is far below the norm.
fn _size_of_powers(a) {
    sums, growth = ones_like(a[0]), _like(zeros(5), a)
    for k in range(5) {
        sums = sums @ abs(a)
        growth[k] = maximum(max(sums), _underflow_limit(a))
        sums /= growth[k]
    }
    fourth = prod(sqrt(sqrt(growth[:4])))
    return maximum(fourth, fourth * (sqrt(sqrt(growth[4])) / sqrt(sqrt(fourth))))
}
