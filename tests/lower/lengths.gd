# For lengths.c, which has each of these in plain C.

struct Sample { flag: bool, value: f64, pair: f32[2] }

export fn squares(param a: f64, n: i32, param x: f64[n, 2]) = sum([(a * row[0] - row[1])^2 for row in x])

export fn windows(n: i32, param x: f64[n]) {
    total = 0
    for t in range(n - 2) { total += prod(x[t:t + 3]) }
    for v in x { total += v * x[0] }
    if n > 0 { total += x[-1]^2 }
    return total
}

export fn recurrence(param a: f64, n: i32, param x: f64[n]) {
    state = 1
    for v in x { state = a * state + v }
    return state
}

export fn scaled(param a: f64, n: i32, param samples: Sample[n]) -> Sample[n] =
    [Sample(not s.flag, a * s.value, s.pair[::-1]) for s in samples]

export fn copied(n: i32, x: f64[n]) -> f32[n] = x

export fn picked(n: i32, param x: f64[n], i: i32) = x[i]^2

export fn average(n: i32, x: f32[n]) = mean([v for v in x])

struct Unit { gain: f64, weights: f64[48] }

# Each adds two products up in a field, where the first could be mistaken for a dense tensor.
export fn used_twice(param units: Unit[2], x: f64[9, 2], y: f64[9, 2]) =
    sum(sin(x @ units.weights)) + sum(sin(y @ units.weights))

export fn set_to_a_sum(inout units: Unit[2], x: f64[2, 9], w: f64[9, 48], v: f64[9, 48]) {
    units.weights = x @ w + x @ v
}
