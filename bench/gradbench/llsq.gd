# How far a polynomial with M coefficients is from sign(t), at N points from -1 to 1.

const M
const N

export fn primal(x: f64[M]) -> f64 {
    t = arange(N) * 2 / (N - 1) - 1
    return sum((sign(t) - polyval(x[::-1], t))^2) / 2
}

export fn gradient(x: f64[M]) -> f64[M] = grad(primal(x), x)
