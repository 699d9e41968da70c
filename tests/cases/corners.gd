# Forms that few models use, each of which takes a path of its own through the compiler.

export fn modulus_of_both(param x: f64[5], param y: f64[5]) = sum((3 * x % y)^2)
export fn modulus_curvature(x: f64[3], y: f64[3]) = hessian(sum((3 * x % y)^3), y)

export fn constant_items(param x: f64[2]) = [[1.5, 2.0] for _ in range(40)] @ x^2

# given: {"x": [[1, 2], [3, 4], [5, 6]], "v": [[[1, 2]]]}
# expect: {"out": [[1, 8], [1, 16], [5, 24]], "d_x": [[1, 4], [0, 0], [1, 4]], "d_v": [[[16, 64]]]}
export fn leading_ones(param x: f64[3, 2], param v: f64[1, 1, 2]) {
    x[1] = v^2
    return x * x[1]
}

# given: {"i": 2}
export fn sliding_slice(param x: f64[9], i: i32) = x[i:i + 3] * x[i + 4:i + 1:-1]

# given: {"i": -7, "j": 3}
export fn indices_from_signs(param x: f64[3], i: i32, j: i32) = x[i32(sign(i)) + 1] * x[i32(sign(j)) + 1]^2

# given: {"i": -2}
export fn divisor_of_either_sign(param x: f64[13], i: i32) {
    y = 0.0
    for t in range(40) { y += sin(t * x[6 + (t % 7) // i]) }
    return y
}

export fn branch_known_when_unrolled(param x: f64[3]) {
    y = x
    for t in range(3) {
        if t == 1 { y = sin(y) * x } else { y = y * y[t] }
    }
    return sum(y) + sum(grad(sum(y), x)^2)
}

# given: {"i": 1}
export fn one_row_from_every_trip(param w: f64[3, 20], param x: f64[40, 20], i: i32) {
    y = 0.0
    for t in range(40) { y = 0.9 * y + sum(tanh(w[i] * x[t])) }
    return y
}

export fn row_beside_the_counter(param x: f64[40, 2]) {
    rows, y = zeros([40, 3]), x[0]
    for t in range(40) {
        y = sin(y + x[t])
        rows[t, 1:] = y
    }
    return sum(rows^2)
}

# The two variables leave the loop together, but only one comes from the branch before it.
# given: {"on": true}
export fn variables_of_different_origins(param x: f64[2], on: bool) {
    a, b = x[0], x[1]
    if on { a = sin(a * b) }
    for _ in range(40) { a, b = a, b }
    return grad(a * b^2 + x[0], (a, b))
}

# given: {"on": true}
export fn variables_kept_by_a_branch(param x: f64[2], on: bool) {
    a, b = x[0], x[1]
    for _ in range(40) { a = sin(a + b) }
    before = a * b
    if not on { a, b = 2 * a, 3 * b }
    return grad(a * b^2 + before, (a, b))
}

# given: {"on": true}
export fn variables_carried_from_different_origins(param x: f64[2], on: bool) {
    a, b, total = x[0], x[1], 0.0
    if on { a = cos(a) }
    for _ in range(40) {
        da, db = grad(sin(a * b) + x[0] * a, (a, b))
        a, b = a - 0.01 * da, b - 0.01 * db
        total += a * b
    }
    return total
}

# Too wide for any target's cache, and too shallow to be cut in depth. The loop keeps b whole.
# given: {"s": 1}
export fn blocked_in_width_alone(param s: f64) {
    a = (arange(33)[:, None] + 3 * arange(45)) % 7 - 3 * s
    b = (2 * arange(45)[:, None] + arange(2503)) % 5 - s
    for _ in range(40) { b = 1 - b }
    return (a @ b - 2)^2 @ (arange(2503) % 11)
}
