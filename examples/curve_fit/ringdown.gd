# A damped oscillation on a constant offset, to be fitted by least squares.
const SAMPLES = 200
const UNKNOWNS = 5

# p: amplitude, decay rate, frequency in hertz, phase, offset.
fn curve(p, t) = p[0] * exp(-p[1] * t) * cos(2 * pi * p[2] * t + p[3]) + p[4]

# The misfit of each sample.
export fn residuals(p: f64[UNKNOWNS], t: f64[SAMPLES], y: f64[SAMPLES]) -> f64[SAMPLES] = curve(p, t) - y

# The Jacobian of the residuals, transposed because MINPACK stores a matrix by columns.
export fn slopes(p: f64[UNKNOWNS], t: f64[SAMPLES], y: f64[SAMPLES]) -> f64[UNKNOWNS, SAMPLES] =
    jacobian(residuals(p, t, y), p).T

# The standard error of each unknown at the best fit.
export fn errors(p: f64[UNKNOWNS], t: f64[SAMPLES], y: f64[SAMPLES]) -> f64[UNKNOWNS] {
    r = residuals(p, t, y)
    j = jacobian(r, p)
    return sqrt(diag(inv(j.T @ j)) * dot(r, r) / (SAMPLES - UNKNOWNS))
}

# A made-up measurement: two seconds of the curve, with Gaussian noise.
export fn measure(p: f64[UNKNOWNS], noise: f64) -> (t: f64[SAMPLES], y: f64[SAMPLES]) {
    t = linspace(0, 2, SAMPLES)
    return t, curve(p, t) + noise * randn(SAMPLES, seed = 1)
}
