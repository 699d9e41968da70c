# The backward pass must find the same winners, arms and indices as the forward pass, though what it
# computes anew may be fused, and so rounded, otherwise.
const T = 16

export fn greatest_in_loop(param a: f64[T, 3], b: f64[T, 3], c: f64[T, 3]) {
    y = 0.1
    for t in range(T) { y = y * 0.9 + max(a[t] * b[t] + c[t] * tanh(y)) }
    return y
}
export fn shared_product(param a: f64[T, 3], param b: f64[T, 3], c: f64[T, 3]) {
    y = 0.1
    for t in range(T) {
        p = a[t] * b[t]
        y = y * 0.9 + min(p + c[t]) + sum(p / (2 + y^2))
    }
    return y
}
export fn own_mask(param a: f64[T, 3], b: f64[T, 3], c: f64[T, 3]) {
    y = 0.1
    for t in range(T) {
        s = a[t] * b[t] + c[t] * tanh(y)
        top = max(s)
        y = 0.9 * y + 0.3 * sin(top) * sum(where(s == top, a[t], 0))
    }
    return y
}
export fn second_order(param a: f64[T, 3], b: f64[T, 3], c: f64[T, 3]) {
    y = 0.1
    for t in range(T) { y = y * 0.9 + 0.1 * max(a[t] * b[t] + c[t] * tanh(y))^2 }
    return sum(grad(y, a)^2)
}
# The times land on the thresholds, so either side may be taken; but the same one both ways.
# given: {"start": 0.3, "step": 0.1}
export fn switch_times(x: f64[T], start: f64, step: f64) {
    y, z = 0.0, 0.0
    for t in range(T) {
        elapsed = t * step
        z = sin(z + 1 / (1 + abs(elapsed)))
        if start + elapsed > (t + 3) / 10 { y += exp(x[t]) * z } else { y += 2 * exp(x[t]) * z }
    }
    return sum(grad(y, x)) - y
}
# given: {"start": 0.3, "step": 0.1}
export fn knot_times(x: f64[2 * T], start: f64, step: f64) {
    y, z = 0.0, 0.0
    for t in range(T) {
        elapsed = t * step
        z = sin(z + 1 / (1 + abs(elapsed)))
        y += x[i32((start + elapsed) / step)] * z
    }
    return grad(y, x) @ x - y
}
