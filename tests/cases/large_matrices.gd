# Matrices that are factorised by halves. Each is made here, and its results are weighed into one.

fn scrambled(rows, columns, x) = sin(x * f64(arange(rows) + 2)[:, None] * f64(arange(columns) + 1)^1.5)
fn weighed(y) = sum(y * scrambled(shape(y, 0), shape(y, 1), 0.7))
fn moved(rows, x) = scrambled(rows, rows, 1.1) + x[0] * scrambled(rows, rows, 1.3) + x[1] * eye(rows)

# given: {"x": [0.3, 0.2, -0.4]}
export fn solved(param x: f64[3]) = weighed(solve(moved(77, x), x[2] + scrambled(77, 5, 1.7)))
# given: {"x": [0.3, 0.2]}
export fn determinant(param x: f64[2]) = det(moved(67, x) / 3)
# given: {"x": [0.3, 0.2]}
export fn triangles(param x: f64[2]) {
    a = moved(70, x) + 9 * eye(70)
    return weighed(solve_triangular(a, cholesky(a + a.T + 30 * eye(70)), lower = false))
}
