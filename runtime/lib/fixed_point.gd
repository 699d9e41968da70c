# The 32-bit fixed-point arithmetic that defines the results of TFLite's integer layers.

# `a * b / c`, of the `f32` nearest to each, as `multiplier * 2^(shift - 31)`. Gives those two.
extern fn _fixed_point(a, b, c)

# `(a * b + 2^30) >> 31`, with no 64-bit number.
fn _high_product(a, b) {
    high = mul_high(a, b) - where(a < 0, b, 0) - where(b < 0, a, 0)
    return 2 * high + shift_right(shift_right(a * b, 30) + 1, 1)
}

fn _power_of_two(bits) = shift_right(i32(2^30), 30 - bits)

# `a / 2^bits`, with halves away from zero.
fn _shift_rounded(a, bits) {
    magnitude = shift_right(abs(a) + shift_right(i32(2^30), 31 - bits), bits)
    return where(a < 0, -magnitude, magnitude)
}

# `a` times a result of `_fixed_point`, rounded twice.
fn _times_fixed_point(a, factor) {
    multiplier, shift = factor
    return _shift_rounded(_high_product(a * _power_of_two(maximum(shift, 0)), multiplier), maximum(-shift, 0))
}

# `exp(a)` for `a <= 0`, from 26 fractional bits to 31: a Taylor series about -1/8, then a factor for each higher bit.
fn _fixed_exp(a) {
    fraction = a % 2^24 - 2^24
    x = fraction * 32 + 2^28
    x2 = _high_product(x, x)
    higher = _high_product(_shift_rounded(_high_product(x2, x2), 2) + _high_product(x2, x), i32(715827883))
    y = 1895147668 + _high_product(i32(1895147668), x + _shift_rounded(higher + x2, 1))
    bit = 24
    for factor in (1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242) {
        y = where(shift_right(fraction - a, bit) % 2 == 1, _high_product(y, i32(factor)), y)
        bit += 1
    }
    return where(a == 0, 2^31 - 1, y)
}

# `1 / (2 * a)` for `a` from 1/2 to 1, with 31 fractional bits, by Newton's method from 48/17 - 32/17 * a.
fn _fixed_reciprocal(a) {
    x = 1515870810 + _high_product(a, i32(-1010580540))
    for _ in range(3) { x += 4 * _high_product(x, 2^29 - _high_product(a, x)) }
    return where(x >= 2^30, 2^31 - 1, 2 * x)
}

# The softmax of `beta * scale * values`, in 256ths.
fn _fixed_softmax(values, scale, beta) {
    multiplier, shift = _fixed_point(scale, beta, 2.0^-26)
    assert shift >= 0, _text("a scale of ", scale * beta, " is too small for a softmax")
    gaps = i32(arange(256))
    is_near = gaps <= shift_right(i32(31 * 2^26), shift)
    exps = _table(where(is_near, _fixed_exp(_times_fixed_point(where(is_near, -gaps, 0), (multiplier, shift))), 0))

    terms = exps[clip(max(i32(values), axis = -1, keepdims = true) - values, 0, 255)]
    total = sum(_shift_rounded(terms, 12), -1, true)
    bits = sum(i32(total[..., None] >= i32(2^arange(20, 31))), -1)
    reciprocal = _fixed_reciprocal(total * _power_of_two(11 - bits))
    return where(bits > 8, 0, _shift_rounded(_high_product(reciprocal, terms), minimum(bits + 23, 31)))
}

# `hard_swish(steps * from) / to`, in 16 bits: a ramp from 0 to 1, times the input.
fn _fixed_hard_swish(steps, from, to) {
    fn product(a, multiplier) = (a * minimum((multiplier // 2^15 + 1) // 2, 32767) + 2^14) // 2^15
    fn doubled(a, times) = clip(a * _power_of_two(clip(times, 0, 16)), -32768, 32767)
    multiplier, shift = _fixed_point(from / 128 / (3 / 32768), 1, 1)
    ramp = product(doubled(steps * 128, shift - 1), multiplier)
    ramp = (_shift_rounded(doubled(ramp, minimum(shift, 1)), maximum(-shift, 0)) + 2^15) // 2
    multiplier, shift = _fixed_point(from / 128 / to, 1, 1)
    assert shift <= 0, "the result's scale must be over 1/128 of the input's"
    y = ramp * product(steps * 128, multiplier)
    return _shift_rounded(sign(y) * (abs(y) // 2^15), -shift)
}
