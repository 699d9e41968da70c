# More uses of run-time lengths. tests/lower/lengths.sh tries others at many lengths.

struct Sample { value: f64, weight: f32 }

# given: {"a": 2, "n": 3, "x": [1, 2, 3]}
# expect: {"out": [[2, 1], [4, 4], [6, 9]], "d_a": 6}
export fn wider_than_its_argument(param a: f64, n: i32, x: f64[n]) = [[a * v, v^2] for v in x]

# given: {"n": 4}
# expect: {"out": [0, 0.5, 1, 1.5]}
export fn from_a_range(n: i32) = [i / 2 for i in range(n)]

# given: {"n": 2, "x": [[1, 2], [3, 4]], "d_out0": [[1, 0], [0, 1]], "d_out1": [[5, 6], [7, 8]]}
# expect: {"out0": [[1, 2], [3, 4]], "out1": [[1, 2], [3, 4]], "d_x": [[6, 6], [7, 9]]}
export fn passed_on(n: i32, param x: f64[n, 2]) = x, x

# given: {"a": 3, "n": 2, "x": [1, 2]}
# expect: {"out": 9, "d_a": 6, "d_x": [0, 0]}
export fn never_read(param a: f64, n: i32, param x: f64[n]) = a^2

# given: {"n": 4, "x": [[1, 2], [3, 4], [5, 6], [7, 8]]}
# expect: {"out": 42, "d_x": [[1, 1], [1, 1], [0, 2], [1, 2]]}
export fn from_both_ends(n: i32, param x: f64[n, 2]) = sum(x[:2]) + x[-1, 0] + 2 * sum(x[-2:, 1]) - 3

# given: {"n": 3, "x": [[1, 2], [3, 4], [5, 9]]}
# expect: {"out0": [9, 15], "out1": [[3, 5]], "out2": 4, "out3": 2}
export fn along_axes(n: i32, x: f64[n, 2]) {
    rows = [row for row in x]
    return sum(rows, axis = 0), mean(rows, 0, keepdims = true), mean(rows), sum([row[0] > 2 for row in x])
}

# given: {"a": 2, "n": 0, "x": []}
# expect: {"out": 2, "d_a": 1, "d_x": []}
export fn first_row_only_if_there(param a: f64, n: i32, param x: f64[n]) {
    total = a
    for v in x { total += a * v * x[0] }
    if n > 0 { total *= x[0] }
    return total
}

# given: {"n": 3, "x": [1, 2, 3], "ids": [2, 0]}
# expect: {"out": 10, "d_x": [2, 0, 6]}
export fn gathered(n: i32, param x: f64[n], ids: i32[2]) = sum(x[ids]^2)

# given: {"n": 2, "x": [1, 2]}
# fails: range error: a window is outside the rows of 'x'
export fn window_too_long(n: i32, x: f64[n]) = sum(x[0:3])

# given: {"gain": 0.5, "n": 3, "y": [2, 4, 8]}
# expect: {"out": [1, 2.5, 5.25]}
export fn smoothed(gain: f64, n: i32, y: f64[n]) {
    level, levels = 0, new_rows(n, gain)
    for t in range(n) {
        level += gain * (y[t] - level)
        levels[t] = level
    }
    return levels
}

# given: {"a": 2, "n": 2, "samples": [{"value": 3, "weight": 0.5}, {"value": 5, "weight": 2}]}
# expect: {"out": 31, "d_a": 11.5}
export fn of_structs(param a: f64, n: i32, samples: Sample[n]) {
    return sum([s.weight * a * s.value for s in samples]) + sum([v for v in samples.value])
}

fn weighted(n: i32, x: f64[n], w: f64[n]) = sum([x[i] * w[i] for i in range(n)])

# given: {"n": 2, "x": [3, 4]}
# expect: {"out0": 25, "out1": 32}
export fn called(n: i32, x: f64[n]) = weighted(n, x, x), weighted([1, 2, 3], [4, 5, 6])

# given: {"n": 3, "x": [1, 2, 3], "p": [1, 1]}
# expect: {"out": [[28, 12], [12, 6]]}
export fn curvature(p: f64[2], n: i32, x: f64[n]) = hessian(sum([(p[0] * v + p[1])^2 for v in x]), p)

# given: {"a": 2, "n": 2, "x": [1, 3]}
# expect: {"scaled": [2, 6], "same": [2, 2], "d_a": 6, "d_x": [2, 2]}
export fn converted(param a: f32, n: i32, param x: f32[n]) -> (scaled: f64[n], same: f64[n]) =
    [a * v for v in x], [a for v in x]

# given: {"n": 2, "x": [1, 3]}
# expect: {"out0": [1, 9], "out1": 10, "out2": [1, 9], "d_x": [6, 18]}
export fn returned_and_summed(n: i32, param x: f64[n]) {
    squares = [v^2 for v in x]
    return squares, sum(squares), squares
}
