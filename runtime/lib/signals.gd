# Fourier transforms, convolution and polynomials. A complex value is two tensors.

# The discrete Fourier transform along the last axis, as `re, im`. Without `im`, the signal is real.
fn fft(re, im = 0) {
    re, im = _complex_signal(re, im, "fft")
    return _fourier(re, im)
}

# The inverse of `fft`, as `re, im`.
fn ifft(re, im = 0) {
    re, im = _complex_signal(re, im, "ifft")
    # Exchanging the parts, before and after, turns the transform the other way.
    im, re = _fourier(im, re)
    return (re, im) * (1 / shape(re, -1))
}

# The first `n // 2 + 1` terms of the `fft` of `n` real samples, as `re, im`. The others mirror them.
fn rfft(x) {
    x, zero = _complex_signal(x, 0, "rfft")
    n = shape(x, -1)
    if n % 2 == 1 {
        re, im = _fourier(x, zero)
        return re[..., :n // 2 + 1], concat([zero[..., :1], im[..., 1:n // 2 + 1]], -1)
    }
    # The even and the odd samples are the two parts of one signal of half the length.
    re, im = _fourier(x[..., ::2], x[..., 1::2])
    inner_re, inner_im = _untangle(re[..., 1:], im[..., 1:], n)
    even, odd = re[..., :1], im[..., :1]
    return concat([even + odd, inner_re, even - odd], -1), concat([zero[..., :1], inner_im, zero[..., :1]], -1)
}

# The `n` real samples whose `rfft` this is. `n` is even unless given; terms are cut off or padded with 0 to suit it.
fn irfft(re, im, n = None) {
    re, im = _complex_signal(re, im, "irfft")
    if n == None { n = 2 * (shape(re, -1) - 1) }
    assert _natural(n, "n") > 0, "irfft needs `n`, the number of samples, to be at least 1"
    re, im = _with_length(re, n // 2 + 1), _with_length(im, n // 2 + 1)
    if n % 2 == 1 {
        im = im[..., 1:]
        return ifft(concat([re, flip(re[..., 1:], -1)], -1), concat([zeros_like(re[..., :1]), im, -flip(im, -1)], -1))[0]
    }
    inner_re, inner_im = _untangle(re[..., 1:-1], -im[..., 1:-1], n)
    first, last = re[..., :1], re[..., -1:]
    halves = ifft(concat([(first + last) / 2, inner_re], -1), concat([(first - last) / 2, -inner_im], -1))
    return reshape(stack(halves, -1), concat([shape(re)[:-1], n]))
}

fn _complex_signal(re, im, name) {
    assert rank(re) > 0 and shape(re)[-1:] != [0], _text(name, " needs a last axis with at least one element, not ", _type(re))
    assert rank(im) == 0 or shape(im) == shape(re),
        _text(name, " needs real and imaginary parts of one shape, not ", _type(re), " and ", _type(im))
    both = _real(re + im)
    return _like(re, both), broadcast_to(_like(im, both), shape(re))
}

# `x` cut, or padded with zeros, to `n` along its last axis.
fn _with_length(x, n) {
    if n <= shape(x, -1) { return x[..., :n] }
    return concat([x, _like(zeros(concat([shape(x)[:-1], n - shape(x, -1)])), x)], -1)
}

# From terms 1 to n/2 - 1 of the half-length transform, those of the `n` real samples; on conjugates, its own inverse.
fn _untangle(re, im, n) {
    c, s = _unit_roots(arange(1, n // 2), n, re)
    mirror_re, mirror_im = flip(re, -1), flip(im, -1)
    odd_re, odd_im = _complex_product(im + mirror_im, mirror_re - re, c, s)
    return 0.5 * (re + mirror_re + odd_re), 0.5 * (im - mirror_im + odd_im)
}

fn _complex_product(a_re, a_im, b_re, b_im) = a_re * b_re - a_im * b_im, a_re * b_im + a_im * b_re

# `x`, worked out by the compiler if it can be, as a `const` is. Otherwise only small constants are.
extern fn _table(x)

# The most elements in a table of constants.
const _TABLE_LIMIT = 4096

# exp(-2 pi i k / n), exact at quarter turns. Too many for a table are products from two, in the type of `like`.
fn _unit_roots(k, n, like) {
    if size(k) <= _TABLE_LIMIT { return _tabled_roots(k, n) }
    step = 2^(_halvings(n) // 2)
    coarse, fine = _like((_tabled_roots(step * arange(n // step + 1), n), _tabled_roots(arange(step), n)), like)
    k = i32(k % n)
    return _complex_product(coarse[0][k // step], coarse[1][k // step], fine[0][k % step], fine[1][k % step])
}

fn _tabled_roots(k, n) {
    angle = -2 * pi / n * ((k + n // 2) % n - n // 2)
    roots = cos(angle), sin(angle)
    return _table(where(4 * k % n == 0, round(roots), roots))
}

# The greatest prime factor that is transformed by its matrix.
const _GREATEST_RADIX = 31

# Stockham's algorithm. Each pass splits every transform into `radix` shorter ones, which lie interleaved
# in the order of the result.
fn _fourier(re, im) {
    n = shape(re, -1)
    count, radices = size(re) // n, _radices(n)
    if sum(radices > _GREATEST_RADIX) > 0 { return _chirp_fourier(re, im) }
    z, length = stack([re, im], -2), n
    for radix in _sizes(radices) {
        rest, k = length // radix, arange(radix)
        c, s = _unit_roots(k[:, None] * k, radix, re)
        z = _table(concat([concat([c, -s], 1), concat([s, c], 1)])) @ reshape(z, [count, 2 * radix, n // radix])
        z = reshape(z, [count, 2, radix, rest, n // length])
        if rest > 1 {
            c, s = _unit_roots((k[:, None] * arange(rest))[..., None], length, re)
            z = z * c + z[:, ::-1] * reshape([-1, 1], [2, 1, 1, 1]) * s
        }
        z, length = transpose(z, [0, 1, 3, 2, 4]), rest
    }
    z = reshape(z, [count, 2, n])
    return reshape(z[:, 0], shape(re)), reshape(z[:, 1], shape(re))
}

# The factors of `n`, with twos joined into eights and fours. Those beyond the greatest radix stay together.
fn _radices(n) {
    if n == 1 { return arange(0) }
    if n % 8 == 0 and n % 32 != 16 { return concat([8, _radices(n // 8)]) }
    if n % 4 == 0 { return concat([4, _radices(n // 4)]) }
    tried = arange(2, _GREATEST_RADIX + 1)
    least = min(where(n % tried == 0, tried, n))
    return concat([least, _radices(n // least)])
}

# Bluestein's algorithm: as jk = (j^2 + k^2 - (k - j)^2) / 2, a transform of any length is a convolution with a
# chirp, and that can be padded to a length with small factors.
fn _chirp_fourier(re, im) {
    n = shape(re, -1)
    lengths = flatten(2^arange(31)[:, None] * [1, 3, 5])
    m = min(where(lengths >= 2 * n - 1, lengths, 4 * n))
    c, s = _unit_roots(arange(n)^2, 2 * n, re)
    lag = minimum(arange(m), m - arange(m))
    chirp_re, chirp_im = _unit_roots(-lag^2, 2 * n, re)
    filter = _fourier(chirp_re / m, chirp_im / m)
    if m <= _TABLE_LIMIT { filter = _table(filter) }

    re, im = _complex_product(re, im, c, s)
    re, im = _fourier(_with_length(re, m), _with_length(im, m))
    re, im = _complex_product(re, im, filter[0], filter[1])
    im, re = _fourier(im, re)
    return _complex_product(re[..., :n], im[..., :n], c, s)
}

# The convolution along the last axis: "full", its middle as long as the longer input ("same"), or only "valid" overlaps.
fn convolve(a, v, mode = "full") {
    assert rank(a) > 0 and rank(v) > 0 and shape(a)[-1:] != [0] and shape(v)[-1:] != [0],
        _text("convolve needs last axes with at least one element, not ", _type(a), " and ", _type(v))
    assert mode == "full" or mode == "same" or mode == "valid", _text("`mode` must be 'full', 'same' or 'valid', not ", mode)
    if shape(v, -1) > shape(a, -1) { a, v = v, a }
    taps = shape(v, -1)
    if mode != "valid" {
        widths = full([rank(a), 2], 0)
        if mode == "full" { widths[-1] = taps - 1 } else { widths[-1] = [taps // 2, (taps - 1) // 2] }
        a = pad(a, widths)
    }
    return einsum("...ij,...j->...i", _window(a, rank(a) - 1, taps), flip(v, -1))
}

# The polynomial with the coefficients `p`, highest power first, at each element of `x`.
fn polyval(p, x) {
    assert rank(p) > 0, _text("polyval needs a list of coefficients, not ", _type(p))
    p = reshape(p, shape(p))
    if len(p) == 0 { return zeros_like(x) }
    if len(p) <= 16 { return _polynomial(x, _map(fn(i) = p[i], _sizes(arange(len(p))))) + zeros_like(x) }
    total = p[0] + zeros_like(x)
    for coefficient in p[1:] { total = total * x + coefficient }
    return total
}
