# Models that are hard to print again as source.
struct Pair { a: f64[2], n: i32 }

const TABLE = [[sin(1.0 * i * j) for i in range(9)] for j in range(9)]

export fn hides_the_library(param cos: f64[3], sum: f64, inf: f64, zeros: f64, t1: f64) =
    mean(sin(cos))^2 * sum + inf * zeros + t1 + max(log_softmax(cos))
export fn cosh(param x: f64) = sinh(x)
export fn taken_names(param x: f64[2], y: f64) -> (d_y: f64[2]) = x * y
export fn brackets(a: f64, b: f64, c: f64) =
    a - (b - c), a / (b * c), (-a)^3, -(a^b), (a^b)^c, a^(b^c), a^-b, a * (b % c), a - -2.5 * b
export fn logic(a: f64, b: f64) = (a < b) == (b < 0.5), not (a < 0 or b < 0) and a < 0.5
export fn mixed_floats(param x: f32[3], param y: f64) = f64(x * 0.1) * y + where(y > 0, f32(0.1), f32(0.7))
export fn no_float(n: i32, big: i64, small: i8) = n * 2147483647 + 5, big * 4294967296, u8(small), n / 3
export fn divides(a: i32[2], b: i32[2]) = a // b, a % b
export fn noise(seed: i32, param x: f32[5]) = x * randn(5, seed) + rand(5, 7)
export fn with_table(param x: f64[9]) = TABLE @ sin(TABLE.T @ x) + flatten(TABLE)[:9]
export fn swaps(inout a: f64[2], inout b: f64[2], inout p: Pair) {
    old = a
    a, b, p.a = b, p.a * a, a
    p.n += 1
    return old, p
}
export fn rotates(param a: f64, param b: f64, param c: f64) {
    for _ in range(40) { a, b, c = b, c, sin(a) + 0.5 * b }
    return a, c
}
export fn scattered(param x: f64[3, 4, 5], i: i32[2], j: i32[2, 1], k: i32) =
    x[i, :, j], x[:, i, k], x[k, ::-1, i], x[:, k:k + 2, 1::2], x[i + j, k, 2], transpose(x, [1, 2, 0])[j]
export fn overwrites(param x: f64[4], param v: f64[3], i: i32[3], k: i32) {
    y = x
    y[i] = v
    z = x
    z[k + zeros_like(i)] = v
    z[k + zeros_like(i)] += v^2
    return y, z
}
export fn checks_in_vain(x: f64[3], i: i32, c: bool) {
    unused = x[i]
    item = x[i + 1]
    if c { return item }
    assert x[0] < 0.5, "a \"quoted\" word, # and a \\ too"
    return 0.0
}
export fn nested(param w: f64[3, 3], param xs: f64[30, 3]) {
    total, count = 0, 0
    for t in range(29, 1, -1) {
        h = xs[t]
        for _ in range(20) {
            if h[0] > 0 { h = tanh(w @ h) } else { h[1] += xs[t - 2, 0] * 0.1; count += 1 }
        }
        total += sum(h * xs[t - 2:t + 1, 1])
    }
    return total, count
}
export fn triangles(param a: f64[3, 3], param b: f64[3]) =
    solve_triangular(a + 3 * eye(3), b, lower = false) + diag(a)
