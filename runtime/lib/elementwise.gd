# Elementwise functions and masks. All of them go field by field through structs and tuples.

# One over the square root.
fn rsqrt(x) = 1 / sqrt(x)

# `x` held between `lo` and `hi`, either of which may be None. At a bound, `x` keeps the gradient.
fn clip(x, lo, hi) = _map(_clip, x, lo, hi)

fn _clip(x, lo, hi) {
    if lo != None { x = _bounded(maximum(x, lo), x, x < lo, lo) }
    if hi != None { x = _bounded(minimum(x, hi), x, x > hi, hi) }
    return x
}

# `maximum` and `minimum` would share the gradient at a tie.
fn _bounded(value, x, is_beyond, bound) = _with_slope(value, where(is_beyond, bound, x))

# `with_gradient`, for a tensor that may hold integers.
fn _with_slope(value, like) {
    if _is_float(value) { return with_gradient(value, like) }
    return value
}

# How far `x` has moved from where it is: zero, with the derivative of `x`. A formula in this and
# in values under `stop_gradient` has exact derivatives of every order, and most of it folds away.
fn _change(x) = with_gradient(zeros_like(x), x)

# `d * slope` as the chain rule has it: a zero that masking or padding put in `d` stays 0 against NaN or infinity.
extern fn mul_masked(d, slope)

# `x`. Wherever the model computes `plain`, which is a log or the square of `x`, it gets `stable`.
extern fn _with_stable_form(x, plain, stable)

# Whether `x` is NaN.
fn isnan(x) = x != x

# Whether `x` is infinite, of either sign.
fn isinf(x) = not (isfinite(x) or isnan(x))

# Whether `x` is neither NaN nor infinite.
fn isfinite(x) = _map(_isfinite, x)

fn _isfinite(x) {
    if _is_float(x) { return abs(x) < inf }
    return x == x
}

# `value` where `mask` is true, and `x` elsewhere.
fn mask_fill(x, mask, value) = where(mask, value, x)

# `source` where `mask` is true, and `x` elsewhere.
fn mask_where(x, mask, source) = where(mask, source, x)
