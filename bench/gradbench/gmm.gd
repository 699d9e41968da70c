# The log-posterior of a mixture of K Gaussians, for N points of D dimensions, under a Wishart prior.

const N
const K
const D
const L = D * (D - 1) // 2

# Each precision matrix is Q.T @ Q. Q has exp(q) on its diagonal, and l below it, column by column.
fn factors(q, l) {
    row, column = arange(D)[:, None], arange(D)
    place = where(row > column, column * (2 * D - column - 1) // 2 + row - column - 1, 0)
    return tril(l[:, place], -1) + exp(q)[:, None] * eye(D)
}

fn log_prior(Q, q, gamma, m) {
    freedom = D + m + 1
    log_gamma = L / 2 * log(pi) + sum(lgamma((freedom - arange(D)) / 2))
    normaliser = freedom * D * log(gamma / sqrt(2)) - log_gamma
    return K * normaliser - gamma^2 / 2 * sum(Q^2) + m * sum(q)
}

export fn objective(alpha: f64[K], mu: f64[K, D], q: f64[K, D], l: f64[K, L], x: f64[N, D], gamma: f64, m: i32) -> f64 {
    Q = factors(q, l)
    whitened = (x - mu[:, None]) @ Q.T
    log_density = sum(q, axis = 1) - sum(whitened^2, axis = 2).T / 2 - D / 2 * log(2 * pi)
    return sum(logsumexp(log_softmax(alpha) + log_density, axis = 1)) + log_prior(Q, q, gamma, m)
}

export fn gradient(alpha: f64[K], mu: f64[K, D], q: f64[K, D], l: f64[K, L], x: f64[N, D], gamma: f64, m: i32)
    -> (d_alpha: f64[K], d_mu: f64[K, D], d_q: f64[K, D], d_l: f64[K, L]) =
    grad(objective(alpha, mu, q, l, x, gamma, m), alpha, mu, q, l)
