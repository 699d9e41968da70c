# Lotka and Volterra's predators and prey, over three cycles.
const TOLERANCE = 1e-6

export fn predators(param p: f64[4]) -> f64 {
    rate = fn(s, t) = s * [p[0] - p[1] * s[1], p[3] * s[0] - p[2]]
    return sum(odeint(rate, [1, 1], linspace(0, 10, 11), rtol = TOLERANCE, atol = 1e-4 * TOLERANCE)[1:]^2)
}
