# The layers of transformers.

# `x` divided by its root mean square along the last axis, times `gain`.
fn rms_norm(x, gain = 1, eps = 1e-5) = x * rsqrt(mean(_real(x)^2, -1, true) + eps) * gain

# `softmax(scale * q @ k.T) @ v`, of [..., tokens, features]. A true `mask` lets through, and a float one is added.
fn attention(q, k, v, mask = None, causal = false, scale = None) {
    assert rank(q) >= 2 and rank(k) >= 2 and rank(v) >= 2,
        _text("attention needs [..., tokens, features], not ", _type(q), ", ", _type(k), " and ", _type(v))
    assert shape(q, -1) == shape(k, -1), _text("the queries ", _type(q), " and the keys ", _type(k), " differ in their features")
    assert shape(k, -2) == shape(v, -2), _text("the keys ", _type(k), " and the values ", _type(v), " differ in their tokens")
    if scale == None { scale = rsqrt(maximum(shape(q, -1), 1)) }
    scores = (q * scale) @ k.T
    if mask != None {
        if _is_float(mask) { scores += mask } else { scores = where(bool(mask), scores, -inf) }
    }
    if causal { scores = where(_diagonal_numbers(scores) <= 0, scores, -inf) }
    return softmax(scores) @ v
}

# `x` with each element set to 0 at the chance `rate`, and the rest scaled to keep the mean. `seed` is as for `rand`.
fn dropout(x, rate, seed) {
    if _is_constant(rate) {
        assert all(rate >= 0 and rate <= 1), _text("dropout needs a `rate` from 0 to 1, not ", rate)
        if all(rate == 0) { return _real(x) }
    }
    return where(rand(shape(x), seed) >= rate, x * (1 / (1 - rate)), 0)
}

# Pairs of the first `2 * shape(cosines, -1)` features of `x`, each turned by its angle. A pair lies half way apart, unless `interleaved`.
fn rotary_embedding(x, cosines, sines, interleaved = false) {
    half = shape(cosines, -1)
    a, b = x[..., :half], x[..., half:2 * half]
    if interleaved { a, b = x[..., :2 * half:2], x[..., 1:2 * half:2] }
    turned = stack([a * cosines - b * sines, a * sines + b * cosines], where(interleaved, -1, -2))
    return concat([reshape(turned, concat([shape(x)[:-1], 2 * half])), x[..., 2 * half:]], -1)
}
