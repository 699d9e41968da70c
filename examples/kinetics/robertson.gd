# Fits the three rates of Robertson's stiff reactions to measured concentrations, in one command:
#
#   gradc run robertson.gd fit --data samples.csv 'rates=[1, 1e3, 1e6]' damping=1 --steps 30
#
# samples.csv is simulated: rates of 0.04, 1e4 and 3e7, and noise of 1% in each sample.

# As many as the file has rows.
const N

# A -> B, B + C -> A + C, and 2 B -> B + C. At time 0 there is only A.
fn concentrations(rates, time) {
    fn change(y, t) {
        first, second, third = rates * [y[0], y[1] * y[2], y[1]^2]
        return [second - first, first - second - third, third]
    }
    return odeint(change, [1, 0, 0], concat([0, time]), atol = 1e-12, stiff = true)[1:]
}

# One Levenberg-Marquardt step. Rates and concentrations span many powers of ten, so it works on their logarithms.
export fn fit(inout rates: f64[3], inout damping: f64, time: f64[N], a: f64[N], b: f64[N], c: f64[N]) -> (rms: f64) {
    misfit = fn(rates) = flatten(log(concentrations(rates, time) / stack([a, b, c], 1)))
    residual = misfit(rates)
    J = jacobian(residual, rates) * rates
    trial = rates * exp(-solve(J.T @ J + damping * eye(3), J.T @ residual))

    error, trial_error = mean(residual^2), mean(misfit(trial)^2)
    if trial_error < error {
        rates, error, damping = trial, trial_error, damping / 3
    } else {
        damping = minimum(damping * 4, 1e12)
    }
    return sqrt(error)
}
