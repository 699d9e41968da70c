# Linear algebra, with batches, and the modelling functions.
fn definite(a) = a @ a.T + eye(shape(a, -1))
fn third(f) = jacobian(hessian(f))
fn spring(x, u) = [x[1], u - x[0]^3]

# seeded
export fn batched_solve(param a: f64[2, 1, 3, 3], param b: f64[3, 3, 2]) = solve(a, b) + solve(a[0, 0], b) + solve(a, b[0, :, 0])[..., None]
# seeded
export fn batched_inverse(param a: f64[3, 4, 4]) = inv(a) * det(a)[:, None, None] + cholesky(definite(a))
# seeded
export fn batched_triangles(param a: f64[2, 3, 3], param b: f64[2, 3, 2]) =
    solve_triangular(definite(a), b) + solve_triangular(definite(a), b, lower = false)
# seeded
export fn determinants(param a: f64[2, 5, 5]) = [det(a[:, :1, :1]), det(a[:, :2, :2]), det(a[:, :3, :3]), det(a[:, :4, :4]), det(a)]
# given: {"a": [[1, 2, 3], [2, 4, 6], [1, 0, 1]]}
# expect: {"out": 0, "d_a": [[4, 4, -4], [-2, -2, 2], [0, 0, 0]]}
export fn singular_determinant(param a: f64[3, 3]) = det(a)
# given: {"a": [[2, 1], [1, 3]]}
export fn whole_matrices(a: i32[2, 2]) = inv(a), det(a), cholesky(a), solve(a, a[0]), trace(a), tril(a), diag(a[0])
# expect: {"out0": 1, "out1": [], "out2": 0}
export fn empty_matrix(a: f64[0, 0]) = det(a), solve(a, diag(a)), trace(a)
# seeded
export fn oblong(param a: f32[3, 5]) = triu(a, 2) + tril(a, 1) * diag(a)[:, None] + trace(a) + outer(a[:, 0], a[1])
# seeded
export fn batched_cross(param a: f32[4, 1, 3], param b: f32[2, 3]) = cross(a, b)

# given: {"x": [[-5, 0, 1], [2.5, 7, 8]], "xs": [0, 1, 1.5, 2, 4, 7]}
# seeded
export fn at_knots(param x: f64[2, 3], param xs: f64[6], param ys: f64[6]) = interp(x, xs, ys)
# given: {"x": [0, 1, 1.5, 2, 3, "nan", "inf", "-inf"]}
# expect: {"out0": [5, 7, 7.5, 9, 9, "nan", 9, 5], "out1": 4}
export fn steps_in_table(x: f32[8]) = interp(x, [0, 1, 1, 2, 2], [5, 6, 7, 8, 9]), interp(x[0], [1], [4])
export fn long_table(param x: f64[9]) = interp(x, linspace(-2, 2, 130), sin(linspace(-2, 2, 130)))
# seeded
export fn integrated(param x: f64[2], param u: f64, param dt: f64) = rk4(spring, x, u, dt)

# On both sides of each change of formula.
# given: {"ws": [[0, 0, 0], [1e-9, 0, -2e-9], [1e-3, 2e-3, 0], [0.57, 0.57, 0.57], [0.58, 0.58, 0.58], [2, -5, 3]]}
fn turned(w, m) = sum(m * so3_exp(w))
export fn rotation_orders(ws: f64[6, 3], m: f64[3, 3]) = [third(turned)(w, m) for w in ws]
# given: {"ws": [[0, 0, 0], [1e-4, 0, -2e-4], [0.01, 0.02, 0], [0.58, 0.58, 0.58]]}
export fn rotation_curvature_f32(ws: f32[4, 3], m: f32[3, 3]) = [hessian(sum(m * so3_exp(w)), w) for w in ws]
# given: {"w": [[0, 0, 0], [1e-9, 0, 0], [0.05, 0.05, 0.05], [0.06, 0.06, 0.06], [0, 2.9, 0.1], [0.1, -3.1, 0.2], [0, 0, -3.14159265], [1.8137, -1.8137, 1.8137]]}
# expect: {"out0": true, "out1": true, "out2": true}
export fn round_trips(w: f64[8, 3]) {
    back = so3_log(so3_exp(w))
    slope = grad(sum(back * [1, 2, 3]), w)
    return all(abs(back - w) < 1e-13), all(abs(slope - [1, 2, 3]) < 1e-12), all(abs(grad(sum(slope), w)) < 1e-10)
}
# given: {"w": [[0, 0, 0], [1e-5, 0, 0], [0.06, 0.06, 0.06], [0, 2.99, 0.1], [0.1, -3.13, 0.2]]}
# expect: {"out0": true, "out1": true}
export fn round_trips_f32(w: f32[5, 3]) {
    back = so3_log(so3_exp(w))
    return all(abs(back - w) < 1e-5), all(abs(grad(sum(back), w) - 1) < 1e-4)
}
# given: {"r": [[0, 1, 0], [1, 0, 0], [0, 0, -1]]}
# expect: {"out": [2.221441469079183, 2.221441469079183, 0]}
export fn half_turn(r: f64[3, 3]) = abs(so3_log(r))
# given: {"r": [[0.8, -0.6, 0.01], [0.6, 0.8, 0], [0, 0.02, 1]]}
# seeded
export fn logarithm_by_entry(param r: f64[3, 3]) = so3_log(r)
# given: {"x": [-1, 4, 1]}
# expect: {"out": [-1, 4, 1], "d_x": [1, 1, 1]}
export fn unselected_rotation(param x: f64[3]) = where(x[0] > 0, so3_log(so3_exp(sqrt(x))), x)
