# Fits Newton's law of cooling to a logged temperature, in one command:
#
#   gradc run cooling.gd fit --data mug.csv 'p=[0, 50, 100]' damping=1 --steps 30
#
# mug.csv is simulated: a room at 21.5, an excess of 63, a time constant of 840 s, and noise of 0.15.

# As many as the file has rows.
const N

# p holds the room's temperature, the excess over it at time 0, and the time constant.
fn cooling(p, time) = p[0] + p[1] * exp(-time / p[2])

# One Levenberg-Marquardt step. To fit another curve, change `cooling` and the size of p.
export fn fit(inout p: f64[3], inout damping: f64, time: f64[N], temperature: f64[N]) -> (rms: f64) {
    residual = cooling(p, time) - temperature
    J = jacobian(residual, p)
    normal = J.T @ J
    trial = p - solve(normal + damping * diag(diag(normal)), J.T @ residual)

    error = mean(residual^2)
    trial_error = mse(cooling(trial, time), temperature)
    if trial_error < error {
        p = trial
        error = trial_error
        damping = damping / 3
    } else {
        damping = minimum(damping * 4, 1e12)
    }
    return sqrt(error)
}
