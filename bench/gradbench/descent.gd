# The gradient descent that `particle` and `saddle` nest, in either mode of differentiation.

fn forward(f, x) {
    y = f(x)
    return [jvp(y, x, unit) for unit in eye(len(x))]
}

fn reverse(f, x) = grad(f)(x)

# The rate doubles after ten good steps in a row, and halves after a bad one.
fn descend(mode, f, x) {
    value, slope, rate, streak = f(x), mode(f, x), 1e-5, 0
    while norm(slope) > 1e-5 {
        if streak == 10 { rate, streak = 2 * rate, 0 }
        if norm(rate * slope) <= 1e-5 { break }
        trial = x - rate * slope
        trial_value = f(trial)
        if trial_value < value {
            x, value, slope, streak = trial, trial_value, mode(f, trial), streak + 1
        } else {
            rate, streak = rate / 2, 0
        }
    }
    return x
}
