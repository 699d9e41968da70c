# A chain of sums over many points.
export fn plain(x: f64[20000, 8], mu: f64[50, 8]) =
    grad(sum(logsumexp(-sum((x[:, None] - mu)^2, -1), -1)), mu)
