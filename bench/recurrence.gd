# A loop that writes each state into a tensor and reads the one before it.
const T = 40

fn pendulum(x, u) = [x[1], u - sin(x[0]) - 0.1 * x[1]]

export fn recurrence(param x0: f64[2], param u: f64[T]) -> (cost: f64, xs: f64[T, 2]) {
    x, cost, xs = x0, 0, zeros([T, 2])
    for t in range(T) {
        x = rk4(pendulum, x, u[t], 0.1)
        xs[t] = x
        if t > 0 { cost += exp(-10 * t / T) * sum((xs[t] - xs[t - 1])^2) }
    }
    return cost, xs
}
