# tolerance: 1e-9
# Sizes at which kernels are tiled, packed, transposed and blocked for the cache, with remainders on
# every axis. All elements are small whole numbers, so that f32 results are exact in any order.
fn pattern(rows, columns, p, q) = f32((arange(rows)[:, None] * p + arange(columns) * q) % 7 - 3)
fn digest(x) = sum(f64(x) * ((arange(shape(x, 0))[:, None] * 5 + arange(shape(x, 1)) * 3) % 11 - 4), 1)[:6] + sum(f64(x)^2)

# given: {"s": 1}
export fn deep_and_wide(s: f32) = digest((s * pattern(29, 777, 1, 2)) @ (s + pattern(777, 301, 3, 1)))

# given: {"s": 1}
export fn packed_for_many_rows(s: f32) = digest((s * pattern(71, 521, 1, 2)) @ (s + pattern(521, 301, 3, 1)))

# given: {"s": 1}
export fn slabs_with_remainders(s: f32) {
    b = cumsum(s + pattern(97, 3457, 1, 3), 0)
    return digest(relu((s * pattern(59, 97, 2, 1)) @ b - 1)[:, ::-1])
}

# given: {"s": 1}
export fn slabs_of_a_reversed_part(s: f64) {
    b = cumsum(s + pattern(140, 700, 3, 2), 0)
    return digest((s * pattern(13, 131, 1, 2)) @ flip(b, 0)[4:135, 3:690] % 64)
}

# given: {"s": 1}
export fn deep_then_finished(s: f32) {
    product = (s * pattern(37, 1030, 2, 3)) @ (s + pattern(77, 1030, 3, 1)).T
    return digest(relu(product + pattern(1, 77, 1, 1)))
}

# given: {"s": 1}
export fn shallow_and_wide(s: f32) = digest((s * pattern(33, 45, 1, 3)).T @ (s + pattern(33, 2503, 2, 1)) - 2)

# given: {"s": 1}
export fn batched(s: f64) {
    a = reshape(s * pattern(3 * 17, 530, 1, 2), [3, 17, 530])
    b = reshape(s + pattern(3 * 530, 41, 3, 2), [3, 530, 41])
    return digest(reshape(a @ b, [-1, 41]))
}

# given: {"s": 1}
export fn updated_in_place(s: f32) {
    w, x = s * pattern(50, 1111, 1, 2), s + pattern(40, 50, 2, 3)
    for _ in range(9) { w = w - sign(x.T @ sign(x @ w)) }
    return digest(w)
}

# given: {"s": 1}
export fn added_to_a_part(s: f32) {
    y = s * pattern(30, 400, 1, 1)
    y[3:23, 7:300] += (s * pattern(20, 600, 2, 1)) @ (s + pattern(600, 293, 1, 3))
    return digest(y)
}

# given: {"s": 1}
export fn rows_of_dots(s: f32) = digest(((s * pattern(45, 203, 2, 1)) @ (s + pattern(1, 203, 1, 3))[0])[:, None])

# given: {"s": 1}
export fn transposed(s: f32) {
    x = cumsum(s * pattern(27, 45, 1, 2), 0)
    return digest(x.T @ x) + digest(concat([x.T, 2 * x.T], 1))
}

# given: {"s": 1}
export fn convolved(s: f32) {
    x = reshape(s * pattern(3 * 5, 13 * 11, 1, 2), [3, 5, 13, 11])
    w = reshape(s + pattern(9 * 5, 6, 2, 3), [9, 5, 3, 2])
    y = conv2d(x, w, stride = [2, 1], padding = 1)
    dx, dw = vjp(y, x, sign(y)), vjp(y, w, sign(y))
    return digest(reshape(y, [27, -1])) + digest(reshape(dx, [15, -1])) + digest(reshape(dw, [45, -1]))
}

# given: {"s": 1}
export fn independent_trips(s: f32) {
    x, w, total = s * pattern(300, 9, 1, 2), s + pattern(9, 9, 2, 1), zeros([7, 9])
    for t in range(298) { total[t % 7] += x[t + 2] @ w * x[t, 0] }
    return digest(total) + digest([x[299 - t] @ w - t for t in range(300)])
}

# given: {"x": 0}
# expect: {"out": "inf"}
export fn sign_of_zero(x: f64) = 1 / (0 - x)
