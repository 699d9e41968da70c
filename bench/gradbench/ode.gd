# A chain of N integrators, taken from 0 to time 2 in S Runge-Kutta steps.

const N
const S

fn rates(y, x) = x * concat([1, y[:-1]])

export fn primal(x: f64[N]) -> f64[N] {
    y = zeros(N)
    for _ in range(S) { y = rk4(rates, y, x, 2 / S) }
    return y
}

export fn gradient(x: f64[N]) -> f64[N] = grad(primal(x)[-1], x)
