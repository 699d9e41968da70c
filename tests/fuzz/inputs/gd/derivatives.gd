fn g(v, p = 2) = [sin(e)^p for e in v]
export fn f(x: f64[2], a: f64[2, 2]) -> (f64[2, 2], f64[2, 2], f64) {
    y = solve(a, g(x))
    z = norm(where(x > 0, sqrt(x), y)) + det(a.T)
    return jacobian(y, x), hessian(z, x), jvp(z, a, eye(2))
}
