# Where to put a charge so that a particle which it repels lands on the origin. An export's name
# gives the mode of the descent, and then that of the force.

import "descent.gd"

const DT = 0.1

fn squared_miss(mode, w) {
    fn potential(x) = 1 / norm(x - [10, 10 - w]) + 1 / norm(x - [10, 0])
    x, v = [0.0, 8.0], [0.75, 0.0]
    while x[1] + DT * v[1] > 0 { x, v = x + DT * v, v - DT * mode(potential, x) }
    return (x[0] - x[1] / v[1] * v[0])^2
}

fn aim(outer, inner, w) = descend(outer, fn(w) = squared_miss(inner, w[0]), [w])[0]

export fn ff(w: f64) -> f64 = aim(forward, forward, w)
export fn fr(w: f64) -> f64 = aim(forward, reverse, w)
export fn rf(w: f64) -> f64 = aim(reverse, forward, w)
export fn rr(w: f64) -> f64 = aim(reverse, reverse, w)
