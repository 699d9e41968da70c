# A car's way round a pillar, by multiple shooting, with the functions that IPOPT asks for.
# z holds each stage's state and controls in turn, then the last state.
const N = 100
const DT = 10 / N
const STATES = 4    # position, heading and speed
const CONTROLS = 2  # curvature and acceleration
const STAGE = STATES + CONTROLS
const NZ = STAGE * N + STATES
const NG = (STATES + 1) * N

fn state(z, k) = z[STAGE * k:STAGE * k + STATES]
fn controls(z, k) = z[STAGE * k + STATES:STAGE * (k + 1)]

fn rate(x, u) {
    heading, speed = x[2], x[3]
    return [speed * cos(heading), speed * sin(heading), speed * u[0], u[1]]
}

export fn effort(z: f64[NZ]) -> f64 = DT * sum([sum(controls(z, k)^2) for k in range(N)])

# Each stage must end where the next begins. Its last row is the squared distance from the pillar.
fn stage_constraints(z, pillar, k) {
    x = state(z, k)
    return concat([rk4(rate, x, controls(z, k), DT) - state(z, k + 1), [sum((x[:2] - pillar)^2)]])
}

export fn constraints(z: f64[NZ], pillar: f64[2]) -> f64[NG] {
    return flatten([stage_constraints(z, pillar, k) for k in range(N)])
}

export fn slope(z: f64[NZ]) -> f64[NZ] = grad(effort(z), z)

export fn linearise(z: f64[NZ], pillar: f64[2]) -> (jac: sparse f64[NG, NZ]) {
    return jacobian(constraints(z, pillar), z)
}

export fn curvature(z: f64[NZ], pillar: f64[2], sigma: f64, lam: f64[NG]) -> (hess: sparse f64[NZ, NZ]) {
    return tril(hessian(sigma * effort(z) + dot(lam, constraints(z, pillar)), z))
}
