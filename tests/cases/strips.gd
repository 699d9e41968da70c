# tolerance: 1e-9
# Tensors too large for the cache, so that chains of kernels run in strips, with remainders.
fn wave(dims, k) = reshape(sin(k * arange(size(zeros(dims)))), dims)
fn digest(x) = sum(x * cos(wave(shape(x), 0.7)))

# given: {"s": 1.1}
export fn pairs(param s: f64) {
    x, mass = s * wave([331, 3], 1.3), 2 + s * wave([331], 0.3)
    energy = sum(mass[:, None] * mass * rsqrt(sum((x[:, None] - x)^2, 2) + 0.1))
    return energy + digest(grad(energy, x))
}

# given: {"s": 0.9}
export fn attended(param s: f64) {
    q, k, v = s * wave([3, 301, 9], 0.9), s * wave([3, 277, 9], 1.7), s + wave([3, 277, 5], 2.1)
    return digest(softmax(batch_matmul(q, k, transpose_b = true)) @ v)
}

# given: {"s": 0.8}
export fn mixture(param s: f64) {
    centred = s * wave([1501, 7], 1.1) - s^2 * wave([23, 1, 7], 0.4)
    return digest(logsumexp(-sum((centred @ (s * wave([23, 7, 7], 1.9)))^2, 2), 0))
}

# given: {"p": [1.5, 0.3, 2.0, 0.1]}
export fn many_sums(param p: f64[4]) {
    t = 2 + p[3] * wave([100003], 0.01)
    return mse(p[0] * exp(-p[1] * t) * sin(p[2] * t + p[3]), cos(t))
}

# given: {"s": 0.7}
export fn normalised_both_ways(param s: f64) {
    x = s * wave([613, 409], 0.37)
    for _ in range(9) {
        x = x - logsumexp(x, 1, true)
        x = x - s * logsumexp(x, 0, true)
    }
    return digest(x)
}

# given: {"s": 1.2}
export fn tall_network(param s: f64) {
    x, w = s * wave([20011, 6], 0.3), s * wave([6, 17], 1.3)
    return mean(layer_norm(tanh(x @ w + s))[:, :6] * x)
}

# given: {"s": 1.2}
export fn pooled(param s: f64) {
    x, w = s * wave([5, 2, 71, 67], 0.3), s * wave([11, 2, 3, 3], 1.3)
    return digest(avg_pool2d(tanh(conv2d(x, w)), 3))
}

# given: {"s": 0.5}
export fn branching(param s: f64) {
    x = s * wave([503, 401], 0.11)
    y = softmax(x)
    if s > 0 { y = log_softmax(x * y) } else { y = softmax(x + y, 0) }
    return digest(y)
}
