# Transforms, convolutions and polynomials, against NumPy and PyTorch.

export fn prime_length(param re: f64[37], param im: f64[37]) = ravel(ifft(re, im))

export fn single(param x: f32[2, 60]) = ravel(rfft(x))

export fn other_lengths(param re: f64[4], param im: f64[4]) = concat([irfft(re, im, n) for n in (1, 2, 5, 6, 7, 10)])

export fn short_first(a: i32[2, 3], v: i32[6], p: f64[20]) =
    convolve(a, v), convolve(a[0, :2], v, "same"), convolve(a, v, "valid"), polyval(p, a / 4), polyval(v, a), polyval(v[:1], a)
