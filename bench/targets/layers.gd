# Large products.
export fn plain(x: f32[256, 784], w1: f32[784, 512], w2: f32[512, 10]) =
    grad(sum(logsumexp(tanh(x @ w1 / 16) @ w2, -1)), w1, w2)
