# Robertson's stiff reactions, by the logarithm of each rate's factor.
const TOLERANCE = 1e-6

export fn robertson(param p: f64[3]) -> f64 {
    k = [0.04, 1e4, 3e7] * exp(p)
    fn rate(y, t) {
        a, b, c = k * [y[0], y[1] * y[2], y[1]^2]
        return [b - a, a - b - c, c]
    }
    return odeint(rate, [1, 0, 0], [0, 1e4], rtol = TOLERANCE, atol = 1e-4 * TOLERANCE, stiff = true)[1, 0]
}
