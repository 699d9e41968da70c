# A damped oscillation on a constant offset, to be fitted by least squares to any number of samples.
const UNKNOWNS = 5

struct Sample { t: f64, y: f64 }

# p: amplitude, decay rate, frequency in hertz, phase, offset.
fn curve(p, t) = p[0] * exp(-p[1] * t) * cos(2 * pi * p[2] * t + p[3]) + p[4]

# The misfit of each sample.
export fn residuals(p: f64[UNKNOWNS], n: i32, samples: Sample[n]) -> f64[n] =
    [curve(p, s.t) - s.y for s in samples]

# One row of the residuals' Jacobian, which is how MINPACK asks for it.
export fn slopes(p: f64[UNKNOWNS], sample: Sample) -> f64[UNKNOWNS] = grad(curve)(p, sample.t)

# The standard error of each unknown at the best fit.
export fn errors(p: f64[UNKNOWNS], n: i32, samples: Sample[n]) -> f64[UNKNOWNS] {
    curvature = sum([outer(slopes(p, s), slopes(p, s)) for s in samples], axis = 0)
    variance = sum([(curve(p, s.t) - s.y)^2 for s in samples]) / (n - UNKNOWNS)
    return sqrt(diag(inv(curvature)) * variance)
}

# A made-up measurement: two seconds of the curve, with Gaussian noise.
export fn measure(p: f64[UNKNOWNS], noise: f64, n: i32) -> Sample[n] =
    [Sample(2 * i / n, curve(p, 2 * i / n) + noise * randn([], seed = i)) for i in range(n)]
