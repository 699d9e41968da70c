# Loops whose trips should share vector lanes, and some whose trips must not. tests/lower/lanes.c
# compares each with its unoptimised code. Floats lie between -1 and 1, and integers from 0 to 7.

fn long(a, b) {
    for _ in (0, 1, 2, 3, 4) { a, b = sin(a) * b + 0.3 * a, cos(a) - b / (2 + a * a) }
    return a, b
}

fn bent(x) {
    a, b = long(x[0] * x[2], x[1])
    return [a, b + x[2], a * b]
}

fn slopes(x) = jacobian(bent(x), x)

export fn stacked(param z: f64[95]) = [bent(z[5 * k:5 * k + 3]) for k in range(19)]

export fn stacked_jacobians(x: f64[21, 3]) = [slopes(x[k]) for k in range(21)]

fn mixed(x) {
    for _ in (0, 1, 2, 3) { x = x * sum(x[:5] * x[6:]) / 4 + x[::-1] }
    return x
}

# The square root's slope is infinite, and that must reach only its own entry.
export fn directions(x: f64[11]) {
    y = mixed([2 * x[i] for i in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)])
    y[0] = sqrt(x[0] - stop_gradient(x[0]))
    return jacobian(y, x)[1:]
}

export fn fewer_than_a_vector(param x: f32[5, 3]) = [bent(x[k]) for k in range(5)]

export fn mixed_widths(param x: f32[37], param y: f64[37]) -> f64 {
    total = 0.0
    for k in range(37) {
        a, _ = long(x[k], 0.5 * x[k])
        total += where(a > 0, f64(a) * y[k], y[k]^2) + k
    }
    return total
}

export fn gathered(param x: f64[8, 3], ids: i32[23]) = [bent(x[ids[k]]) for k in range(23)]

export fn scattered(x: f64[23, 3], ids: i32[23]) {
    last, sums, rows = zeros([8, 3]), zeros([8, 3]), zeros(100)
    for k in range(23) {
        y = bent(x[k])
        last[ids[k]] = y
        sums[ids[k]] += y
        rows[4 * k] = y[0]
        rows[4 * k + 2] = y[1]
    }
    return last, sums, rows
}

export fn extremes(x: f32[45, 3]) {
    least, most = 9.0, -9.0
    for k in range(45) {
        y = bent(x[k])
        if y[1] > 0 { least = minimum(least, y[0] + 3) }
        most = maximum(y[2] - 3, most)
    }
    return least, most
}

export fn nans_stay_masked(param p: f64[3], param x: f64[301]) -> f64 {
    total = 0.0
    for v in x {
        if v > 0.5 {
            total += p[0] * log(v - 0.5)
        } else if v < 0 {
            if v < -0.4 { total -= sqrt(-v - 0.4) * p[1] }
        } else {
            total += p[2] * v
        }
    }
    return total
}

export fn checks_stay_masked(param x: f64[41], param table: f64[4], ids: i32[41]) -> f64 {
    total = 0.0
    for k in range(41) {
        a, b = long(x[k], 0.1)
        if ids[k] < 4 { total += table[ids[k]] * a }
        if k > 0 { total += x[k - 1] * b }
        if x[k] > 2 { total += table[ids[0] + 100] }
        if x[k] > 0 { assert x[k] >= 0, "negative" }
    }
    return total
}

export fn inner_loop(param p: f32[3], param x: f32[523]) -> f32 {
    total = 0.0
    for v in x {
        r = v
        for _ in range(20) { r = p[0] * r / (1 + r^2) + p[1] * v }
        if abs(r) < 0.3 { total += r^2 / 2 } else { total += p[2] * (abs(r) - 0.15) }
    }
    return total
}

export fn inner_sums(param w: f64[12], param x: f64[70]) -> f64 {
    total = 0.0
    for i in range(59) {
        if x[i] > -0.5 {
            r = 0.0
            for j in range(12) {
                r = tanh(w[j] * x[i + j] + r)
                total += r
            }
        }
    }
    return total
}

fn newton(v) {
    r, steps = 1.0, 0
    while abs(r * r - v) > 1e-9 { r, steps = (r + v / r) / 2, steps + 1 }
    return r + steps
}

fn newton_if_real(v) {
    if v > 0 { return newton(v) }
    return v
}

export fn inner_while(x: f64[43]) = [newton_if_real(v) for v in x]

fn climb(v, n) {
    for j in range(minimum(n, 9)) { v = sin(v) + 0.1 * j }
    return v
}

export fn inner_counts(x: f64[43], ids: i32[43]) = [climb(x[k], ids[k]) for k in range(43)]

export fn run_time_count(x: f64[100, 3], n: i32) -> f64 {
    total = 0.0
    for k in range(13 * n + 5) {
        y = bent(x[k])
        if y[0] > 0 { total += y[1] } else { total -= y[2] }
    }
    return total
}

export fn run_time_gradient(param x: f64[100, 3], n: i32) -> f64 {
    total = 0.0
    for k in range(11 * n + 7) { total += sum(bent(x[k] * x[99 - k])^2) * sum(x[k:k + 2]^2) }
    return total
}

export fn unbatched_reads_its_total(x: f64[40]) -> f64 {
    total = 0.0
    for v in x {
        if total > 0 { total -= abs(v) } else { total += abs(v) }
    }
    return total
}

export fn unbatched_resets_its_total(x: f64[40]) -> f64 {
    total = 0.0
    for v in x {
        if v > 0.8 { total = v } else { total += v }
    }
    return total
}

export fn unbatched_writes_overlap(x: f64[40]) {
    out = zeros(41)
    for k in range(40) {
        out[k] = x[k]
        out[k + 1] = -x[k]
    }
    return out
}

export fn powers_from_a_table(param c: f64[20], param t: f64[37]) = t[:, None]^arange(20) @ c

export fn powers_of_either_sign(param t: f64[9]) {
    return (t[:, None] / 4 + 1)^[-3, 40, 0, 7], (t - 2)^(arange(9) - 4), (t[0] + 2)^(arange(12) - 5)
}

export fn powers_by_a_counter(param t: f64[33]) -> f64 {
    total = 0.0
    for j in range(33) { total += t[j]^j + t[0]^(j + 2) }
    return total
}

export fn unbatched_rows_have_lanes_of_their_own(x: f32[50, 100]) -> f32 {
    total = 0.0
    for i in range(50) {
        squares = x[i, 0]
        for j in range(100) { squares += x[i, j]^2 }
        total += sqrt(squares + 1)
    }
    return total
}
