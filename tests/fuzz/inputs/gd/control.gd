export fn f(param u: f64[5], k: i32) -> (y: f64, xs: f64[5]) {
    assert k < 4, "small"
    x, xs = 1.0, zeros(5)
    for t in range(5) {
        if u[t] > 0 { x = x * u[k] } else if t == 2 { x -= sum(u[k:k + 2]) }
        xs[t] = x
    }
    return x, xs[::-1]
}
