# Formulas of several shifts. Those named "whole" gain nothing from being cut in pieces.

export fn line(param u: f64[1003], param a: f64) = u + a * (roll(u, 1) - 2 * u + roll(u, -1))

export fn wide_line(param u: f32[1100]) = (roll(u, -1) - roll(u, 2)) * roll(u, 1) - u

export fn plane(param u: f64[37, 41]) = roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + sin(roll(u, -1, 1)) - 4 * u

export fn volume(param u: f32[9, 11, 13]) =
    roll(u, 1, 0) * roll(u, -1, 0) + roll(u, 1, 1) * roll(u, -1, 1) + roll(u, 1, 2) * roll(u, -1, 2)

export fn with_walls(param u: f64[1200], param left: f64[1]) =
    where(u > 0, u - concat([left, u[:-1]]), concat([u[1:], [0.0]]) - u)

export fn in_a_loop(param u0: f64[33, 35], param a: f64) {
    u = u0
    for _ in range(4) { u += a * (roll(u, 1, 1) * roll(u, -2, 0) - u) }
    return u
}

export fn overwritten(param u: f64[40, 30], param v: f64[28, 38]) {
    w = roll(u, 3, 0) * u
    w[1:-1, 1:-1] = v.T
    w[0] += u[5]
    return w + roll(u, 1, 1)
}

export fn whole_with_one_shift(param u: f64[2000]) = u * roll(u, 1)

export fn whole_and_small(param u: f64[20, 20]) = roll(u, 1, 0) * roll(u, 1, 1)
