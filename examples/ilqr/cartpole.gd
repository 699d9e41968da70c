# Swings a pole up on a cart, by the iterative linear-quadratic regulator.
# x: position, angle (zero hanging down), velocity, angular rate. u: the force on the cart.
const STEPS = 100
const DT = 0.025
const STATES = 4
const CONTROLS = 1

const GRAVITY = 9.81
const CART_MASS = 1.0
const POLE_MASS = 0.1
const POLE_LENGTH = 0.5
const GOAL = [0, pi, 0, 0]

struct Path { xs: f64[STEPS + 1, STATES], us: f64[STEPS, CONTROLS] }

# A change of the controls: `shift`, plus `gain` times the departure from the old path.
struct Policy { shift: f64[STEPS, CONTROLS], gain: f64[STEPS, CONTROLS, STATES] }

fn rate(x, u) {
    s, c = sin(x[1]), cos(x[1])
    push = u[0] + POLE_MASS * s * (POLE_LENGTH * x[3]^2 + GRAVITY * c)
    acceleration = push / (CART_MASS + POLE_MASS * s^2)
    return [x[2], x[3], acceleration, -(acceleration * c + GRAVITY * s) / POLE_LENGTH]
}

fn running_cost(x, u) = DT * (sum([1, 1, 0.1, 0.1] * (x - GOAL)^2) + 0.1 * dot(u, u))
fn final_cost(x) = 100 * sum((x - GOAL)^2)

# One step of the dynamics and its Jacobians: all that a model-predictive controller needs.
export fn linearise(x: f64[STATES], u: f64[CONTROLS])
        -> (next: f64[STATES], a: f64[STATES, STATES], b: f64[STATES, CONTROLS]) {
    next = rk4(rate, x, u, DT)
    a, b = jacobian(next, x, u)
    return next, a, b
}

# The policy that is best for a linear model and a quadratic cost around `path`, by Riccati's recursion.
export fn improve(path: Path) -> (policy: Policy) {
    policy = Policy(zeros([STEPS, CONTROLS]), zeros([STEPS, CONTROLS, STATES]))
    last = path.xs[-1]
    vx, vxx = grad(final_cost(last), last), hessian(final_cost(last), last)
    for t in range(STEPS - 1, -1, -1) {
        x, u = path.xs[t], path.us[t]
        _, a, b = linearise(x, u)
        lx, lu = grad(running_cost(x, u), x, u)
        qx, qu = lx + vx @ a, lu + vx @ b
        qxx = jacobian(lx, x) + a.T @ vxx @ a
        qux = jacobian(lu, x) + b.T @ vxx @ a
        quu = jacobian(lu, u) + b.T @ vxx @ b

        shift, gain = -solve(quu, qu), -solve(quu, qux)
        policy.shift[t], policy.gain[t] = shift, gain
        vx, vxx = qx + shift @ qux, qxx + qux.T @ gain
        vxx = (vxx + vxx.T) / 2
    }
    return policy
}

# The path from the same start under `policy`, with its shift scaled by `fraction`.
export fn follow(path: Path, policy: Policy, fraction: f64) -> (next: Path, cost: f64) {
    next, x, cost = path, path.xs[0], 0
    for t in range(STEPS) {
        u = path.us[t] + fraction * policy.shift[t] + policy.gain[t] @ (x - path.xs[t])
        cost += running_cost(x, u)
        x = rk4(rate, x, u, DT)
        next.us[t], next.xs[t + 1] = u, x
    }
    return next, cost + final_cost(x)
}
