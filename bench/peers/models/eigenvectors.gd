# This needs the vectors' derivatives, and does not depend on their signs.
const N = 3

export fn eigenvectors(param p: f64[N, N]) -> f64 {
    w, v = eigh(p + p.T)
    return sum(w^2) + sum(v^4)
}
