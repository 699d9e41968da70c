# Which uses a derivative counts, which zeros stay zero, and the rules of the awkward ops.
struct Line { slope: f64, offset: f64 }

fn misfit(line, x) = (line.slope * x + line.offset - sin(x))^2

# A value from before the loop is a use of x's first binding.
export fn anchored(param x: f64[3]) {
    anchor = x^2
    for _ in range(12) { x -= 0.1 * grad(sum(sin(x) * anchor), x) }
    return x
}
# y is a use of x's last binding.
export fn last_link(param x: f64) {
    y = 0.0
    for _ in range(12) {
        x = sin(x) + 0.3
        y += x^2
    }
    return grad(y * x, x)
}
# h uses earlier bindings of w, which do not count.
export fn online(param w: f64, param h: f64) {
    for t in range(12) {
        h = tanh(w * h + t / 10)
        w -= 0.1 * grad((h * w - 1)^2, w)
    }
    return w, h
}
export fn skipped_updates(param line: Line, xs: f64[12]) {
    for x in xs {
        if x > 0 { line -= 0.1 * grad(misfit(line, x), line) }
    }
    return line, grad(misfit(line, 0.5), line)
}
# given: {"limit": 0.5}
export fn stale_use(param x: f64, limit: f64) {
    y = 0.0
    for t in range(6) {
        y += x^2
        if t / 4 < limit { x = sin(x) + 1 }
    }
    return grad(y * x, x)
}
export fn linked_variables(param a: f64, param b: f64) {
    for _ in range(5) {
        by_a, by_b = grad(sin(a * b), a, b)
        a -= 0.1 * by_a
        b = a^2 - 0.1 * by_b
    }
    return a, b
}
# Assigning to a field binds the whole struct anew, so here there is no link.
export fn linked_fields(param line: Line) {
    for _ in range(5) {
        g = grad(misfit(line, 0.7), line)
        line.slope -= 0.1 * g.slope
        line.offset = line.slope^2 - 0.1 * g.offset
    }
    return line
}

fn after_branches(x, c) {
    y = x^3
    if c > 0 {
        x = sin(x)
        y += x^2
        if c > 1 {
            x = x * y
            y *= x
        }
    }
    return [grad(y * x, x), jvp(y * x, x, 2.0), jacobian([y, x], x)[0]]
}
# given: {"cs": [-1, 0.5, 2]}
export fn merged(param x: f64, cs: f64[3]) = [after_branches(x, c) for c in cs]

# given: {"x": [-1, 0, 4]}
# expect: {"out0": [0, 0, 0.25], "out1": [0, 0, -0.03125], "out2": [0, 0, -0.03125], "out3": [0, 0, 0.01171875]}
export fn unselected_at_every_order(x: f64[3]) {
    y = where(x > 0, sqrt(x), 0)
    slope = jvp(y, x, ones(3))
    bend = grad(sum(grad(sum(y), x)), x)
    return slope, bend, grad(sum(slope), x), jvp(bend, x, ones(3))
}
# given: {"x": [-1, 4]}
# expect: {"out0": [0, 0.25], "out1": [0, 0.25]}
export fn masked_before_a_steep_op(x: f64[2]) {
    y = sqrt(where(x > 0, x, 0))
    return jvp(y, x, ones(2)), grad(sum(y), x)
}
# given: {"x": -4}
# expect: {"out": -12, "d_x": 3}
export fn used_only_in_the_other_arm(param x: f64) {
    root = sqrt(x)
    if x > 0 { y = root } else { y = 3 * x }
    return y
}
# given: {"x": [-1, 16]}
# expect: {"out": 2, "d_x": [0, 0.03125]}
export fn masked_through_a_loop(param x: f64[2]) {
    y = x
    for _ in range(2) { y = sqrt(y) }
    return sum(where(x > 0, y, 0))
}
# given: {"inflow": 4}
# expect: {"out": 1.75}
export fn tank_starting_empty(inflow: f64) {
    level = 0.0
    for _ in range(2) { level += inflow - sqrt(level) }
    return jvp(level, inflow, 1.0)
}
# given: {"a": [[1, 2], [2, 4]], "b": [1, 1]}
# expect: {"out": 2, "d_a": [[0, 0], [0, 0]], "d_b": [1, 1]}
export fn unselected_solve(param a: f64[2, 2], param b: f64[2]) = sum(where(det(a) != 0, solve(a, b), b))

# given: {"v": [5, 6, 7], "x": [1, 2, 3], "ids": [1, 0, 1], "d_out": [10, 20, 30]}
# expect: {"out": [6, 7, 3], "d_v": [0, 10, 20], "d_x": [0, 0, 30]}
export fn last_write_wins(param v: f64[3], param x: f64[3], ids: i32[3]) {
    x[ids] = v
    return x
}
# given: {"v": [5, 6], "x": [1, 2]}
# expect: {"out": [1, 6], "d_v": [0, 1], "d_x": [1, 0]}
export fn last_constant_write_wins(param v: f64[2], param x: f64[2]) {
    x[[1, 1]] = v
    return x
}

# given: {"a": [[1, 2], [2, 4]]}
# expect: {"out": 0, "d_a": [[4, -2], [-2, 1]]}
export fn singular_2(param a: f64[2, 2]) = det(a)

# given: {"a": [[1, 2, 3], [2, 4, 6], [1, 0, 1]]}
# expect: {"out": 0, "d_a": [[4, 4, -4], [-2, -2, 2], [0, 0, 0]]}
export fn singular_3(param a: f64[3, 3]) = det(a)

# given: {"d": [2, 0, 3, 5]}
# expect: {"out0": [0, 30, 0, 0], "out1": [[0, 15, 0, 0], [15, 0, 10, 6], [0, 10, 0, 0], [0, 6, 0, 0]], "out2": [15, 31, 10, 6]}
export fn singular_4(d: f64[4]) {
    y = det(diag(d))
    return grad(y, d), hessian(y, d), grad(sum(grad(y, d)), d)
}
# given: {"a": [[0, 0], [0, "nan"]], "b": [1, 1]}
# expect: {"out": [false, false]}
export fn unsolvable(a: f64[2, 2], b: f64[2]) = isfinite(solve(a, b))

# Only the lower triangle is read, so only it has a gradient.
# given: {"a": [[4, 99], [2, 5]]}
# expect: {"out": 5, "d_a": [[0.1875, 0], [0.25, 0.25]]}
export fn lower_triangle(param a: f64[2, 2]) = sum(cholesky(a))

export fn recurrent_weights(param w: f64[9, 9], param xs: f64[6, 9]) {
    h = zeros(9)
    for x in xs { h = tanh(h @ w + x) }
    return h
}
export fn nested_checkpoints(param x: f64[3], param u: f64[4, 3]) {
    for row in u { x = checkpoint(sin(checkpoint(x * row)) + [x[i] * row[2 - i] for i in range(3)]) }
    return x, hessian(sum(x^2), u)[1, 2]
}
# The loop starts from a binding that the tangent's arm computes again.
# given: {"c": 1}
export fn loop_in_an_arm(x: f64, c: f64) {
    y = x
    if c > 0 {
        z = 2 * x
        for _ in range(3) { z -= 0.1 * grad(sin(z), z) }
        y = z
    }
    return jvp(y, x, 1.0)
}
