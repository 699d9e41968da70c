# Random numbers as pure functions of a seed.
#
# The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Element i is word i % 4 of
# the block whose counter is (i // 4, stream, the second seed's two halves) under the key (the first
# seed's two halves). Models depend on these numbers: they must never change.

# Uniform random numbers from 0 up to but not including 1. `seed` is an integer or a pair of them.
fn rand(shape, seed) = reshape(_uniform(_element_count(shape), seed, 0), shape)

# Normal random numbers with mean 0 and variance 1. `seed` is an integer or a pair of them.
fn randn(shape, seed) {
    count = _element_count(shape)
    pairs = (count + 1) // 2
    radius = sqrt(-2 * log(1 - _uniform(pairs, seed, 2)))
    angle = 2 * pi * _uniform(pairs, seed, 4)
    return reshape(flatten(stack([radius * cos(angle), radius * sin(angle)], 1))[:count], shape)
}

fn _element_count(shape) {
    sizes = flatten(_sizes(shape))
    assert all(sizes >= 0), _text("a size must not be negative, and the shape is ", shape)
    return prod(sizes)
}

# An f64 takes its lower bits from the next stream, so that both types draw the same numbers.
fn _uniform(count, seed, stream) {
    u = _real(shift_right(_random_words(count, seed, stream), 8)) * 2.0^-24
    if _dtype(u) == "f64" { u += shift_right(_random_words(count, seed, stream + 1), 3) * 2.0^-53 }
    return u
}

fn _random_words(count, seed, stream) {
    seeds = flatten(seed)
    assert not _is_float(seeds) and (size(seeds) == 1 or size(seeds) == 2),
        _text("a seed is an integer or a pair of integers, not ", seed)
    seeds = concat([seeds, 0])
    low, high = i32(seeds), i32(seeds // 65536 // 65536)
    blocks = i32(arange((count + 3) // 4))
    return flatten(stack(_out_of_line(_philox, blocks, i32(stream), low[1], high[1], low[0], high[0]), 1))[:count]
}

# `f`, an elementwise function of `i32`s, which stays a function in the C where code must be small.
# The first of its arguments gives the shape.
extern fn _out_of_line(f, ...)

fn _philox(c0, c1, c2, c3, k0, k1) {
    m0, m1 = i32(3528531795), i32(3449720151)
    # A loop over a tuple unrolls, so the ten rounds are one pass over memory.
    for _ in _sizes(arange(10)) {
        c0, c1, c2, c3 = xor(xor(mul_high(m1, c2), c1), k0), m1 * c2, xor(xor(mul_high(m0, c0), c3), k1), m0 * c0
        k0, k1 = k0 + i32(2654435769), k1 + i32(3144134277)
    }
    return c0, c1, c2, c3
}
