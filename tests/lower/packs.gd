# Small matrices whose rows should share vector lanes, and some whose rows have nothing in common.

fn turned(r, v) {
    angle = sqrt(r @ r)
    axis = r / angle
    return v * cos(angle) + cross(axis, v) * sin(angle) + axis * (axis @ v) * (1 - cos(angle))
}

fn seen(r, v) {
    p = turned(r, v)
    plane = p[:2] / (4 + p[2])
    return plane * (1 + plane @ plane)
}

export fn two_rows(r: f64[3], v: f64[3]) = jacobian(seen(r, v), r, v)

export fn single_precision(r: f32[3], v: f32[3]) = (seen(r, v), jacobian(seen(r, v), r, v))

export fn three_rows(r: f64[3], v: f64[3], m: f64[3]) = jacobian(turned(r, m * turned(m, v)), r, v, m)

export fn two_columns(a: f64[2], v: f64[3]) {
    r = [a[0] * a[1], a[0] / (2 + a[1]), 2 + a[0]^2 + a[1]^2]
    return jacobian(concat([turned(r, v), turned(v, r)]), a)
}

export fn in_a_loop(r: f64[3], v: f64[3], n: i32) {
    total = zeros([2, 3])
    for _ in range(n + 2) {
        total = sin(jacobian(seen, 0)(r, v) @ outer(v, v))
        r = 0.9 * r + total[0] * total[1]
    }
    return r, jacobian(seen, 0)(r, v)
}

# The second row does not depend on the square root, whose slope is infinite.
export fn exact_zeros(r: f64[3], v: f64[3], s: f64) {
    y = seen(r, v) + [sqrt(s - stop_gradient(s)), 0]
    by_r, by_v, by_s = jacobian(y, r, v, s)
    return by_r, by_v, by_s[1]
}

export fn scalar_for_unlike_rows(x: f64[3]) = [[x[0] * x[1], x[0] / x[2], x[1] - x[2]], [x[0] - x[1], -x[2], x[1] * x[1]]]
