# This needs the vectors' derivatives, and does not depend on their signs.
const N = 3

export fn singular_vectors(param p: f64[N, N]) -> f64 {
    u, s, vt = svd(p)
    return sum(s) + sum(u^4) + sum(vt^4)
}
