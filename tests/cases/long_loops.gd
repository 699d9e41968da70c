# Loops with run-time trips, on each side of the edges of their tapes, and nested in each way.

fn step(x, k) = x + 0.01 * sin(k * flip(x, 0) + x)

fn swing(x, k, n) {
    for _ in range(n) { x = step(x, k) }
    return x
}

# given: {"n": 0}
# given: {"n": 1}
# given: {"n": 2047}
# given: {"n": 2048}
# given: {"n": 2049}
# given: {"n": 6144}
# given: {"n": 6145}
export fn counted(param x: f64[2], param k: f64, n: i32) {
    for i in range(n) { x += 0.001 * sin(k * flip(x, 0) + 0.01 * i) }
    return x
}

# given: {"end": 0}
# given: {"end": 2.0475}
# given: {"end": 2.0485}
# given: {"end": 6.5}
export fn timed(param x: f64[2], param k: f64, end: f64) {
    t = 0
    while t < end {
        x += 0.001 * sin(k * flip(x, 0) + t)
        t += 0.001
    }
    return x
}

# given: {"n": 5, "m": 9}
# given: {"n": 2, "m": 2100}
# given: {"n": 3, "m": 0}
export fn dynamic_in_dynamic(param x: f64[2], param k: f64, n: i32, m: i32) {
    for i in range(n) { x = tanh(swing(x, k, m + i)) }
    return x
}

# given: {"n": 40}
export fn dynamic_in_constant(param x: f64[2], param k: f64, n: i32) {
    for i in range(12) { x = tanh(swing(x, k + i, n - 5 * i)) }
    return x
}

# given: {"n": 70}
export fn constant_in_dynamic(param x: f64[2], param k: f64, n: i32) {
    for _ in range(n) { x = tanh(swing(x, k, 40)) }
    return x
}

# given: {"n": 50}
export fn fills_a_table(param x: f64[2], param k: f64, n: i32) {
    table = zeros([64, 2])
    for i in range(n) {
        x = step(x, k)
        table[i] = x * table[maximum(i - 1, 0)] + x
    }
    return sum(table^2)
}

# given: {"n": 0}
# given: {"n": 30}
# given: {"n": 2100}
export fn reverse_over_reverse(param x: f64[2], param k: f64, n: i32) {
    y = sum(swing(x, k, n)^2)
    return grad(y, x)
}

# given: {"n": 30}
# given: {"n": 2100}
export fn forward_over_reverse(x: f64[2], k: f64, n: i32) {
    y = sum(swing(x, k, n)^2)
    return jvp(grad(y, x), k, 1.5)
}

# given: {"n": 6}
export fn derivative_of_an_inner_loop(param x: f64[2], param k: f64, n: i32) {
    for i in range(n) {
        y = sum(swing(x, k, i)^2)
        x -= 0.1 * grad(y, x)
    }
    return x
}
