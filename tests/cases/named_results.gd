struct Pose { at: f64, heading: f64 }

fn powers(x) -> (square: f64, cube: f64) = x^2, x^3
fn reversed_powers(x) -> (cube: f64, square: f64) = x^3, x^2
fn scaled(x) -> (square: f64, cube: f64) = 2 * x^2, 2 * x^3
fn inertia(x) -> (M: f64[2]) = [x, x^2]
fn pose(x) -> (at: Pose) = Pose(x, 2 * x)
fn passes_on(x) = powers(x)

# given: {"x": 2}
# expect: {"out0": 8, "out1": [2, 4], "out2": 2, "out3": 4, "out4": 12, "out5": 16}
export fn by_name(x: f64) =
    powers(x).cube, inertia(x).M, pose(x).at, passes_on(x).square, jacobian(powers(x), x).cube, (2 * powers(x)).cube

# given: {"x": 2}
# expect: {"out0": 8, "out1": 4, "out2": 9}
export fn in_a_variable(x: f64) {
    r = powers(x)
    y = r.square * r.cube
    slope = grad(y, r.square)
    r.cube += 1
    square, cube = r
    return slope, square, cube
}

# given: {"x": 2}
# expect: {"out": 16, "d_x": 24}
export fn after_a_branch(param x: f64) {
    r = powers(x)
    if x > 1 { r = scaled(x) }
    return r.cube
}

# given: {"x": 1}
# expect: {"out": 1, "d_x": 1536}
export fn after_a_loop(param x: f64) {
    r = powers(x)
    for i in range(9) { r = powers(r.square) }
    return r.cube
}

# given: {"x": 2}
# expect: {"out0": 8, "out1": 8}
export fn other_names_still_merge(x: f64) {
    r = powers(x)
    s = r
    if x > 1 { r = reversed_powers(x) }
    for i in range(100000) { s = reversed_powers(x) }
    return r[0], s[0]
}
