# Special functions. All of them go field by field through structs and tuples.

# The cube root, negative for a negative `x`.
extern fn cbrt(x)

# 2 to the power `x`.
extern fn exp2(x)

# The logarithm to base 2.
extern fn log2(x)

# The logarithm to base 10.
extern fn log10(x)

# The inverse hyperbolic sine.
extern fn asinh(x)

# The inverse hyperbolic cosine.
extern fn acosh(x)

# The inverse hyperbolic tangent.
extern fn atanh(x)

# `1 - erf(x)`, accurate for large `x`.
extern fn erfc(x)

# The derivative of `lgamma`.
fn digamma(x) = polygamma(0, x)

# `log(exp(a) + exp(b))`, without overflow. Where both are `-inf`, its gradient is 0.
fn logaddexp(a, b) = _map(_logaddexp, a, b)

# Either order gives the same function, so a tie is no kink.
fn _logaddexp(a, b) {
    high, low = _real(where(a > b, a, b)), _real(where(a > b, b, a))
    is_beyond = high == low and not isfinite(high)
    return where(is_beyond, stop_gradient(high), high + softplus(where(is_beyond, 0, low - high)))
}

# `sin(pi * x) / (pi * x)`, which is 1 at 0 and has its derivatives there.
fn sinc(x) = _map(_sinc, _real(x))

fn _sinc(x) {
    is_near = abs(x) < 0.5
    near, far = where(is_near, x, 0), where(is_near, 1, x)
    # Taking off whole half turns is exact, so the zeros are too.
    whole = round(far)
    is_odd = whole != 2 * floor(whole / 2)
    sine = sin(pi * (far - whole))
    return where(is_near, _stumpff_series(1, (pi * near)^2), where(is_odd, -sine, sine) * (1 / pi) / far)
}

# Stumpff's function of order `k`, the sum of (-z)^j / (k + 2j)!, for `z` up to 4. With z = t^2, orders
# 0 to 3 are cos(t), sin(t) / t, (1 - cos(t)) / t^2 and (t - sin(t)) / t^3.
fn _stumpff_series(k, z) {
    coefficient, coefficients = 1 / (1, 1, 2, 6)[k], _sizes(arange(13))
    for j in _sizes(arange(13)) {
        coefficients[12 - j] = coefficient
        coefficient /= -(k + 2 * j + 1) * (k + 2 * j + 2)
    }
    return _polynomial(z, coefficients)
}
