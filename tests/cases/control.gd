# A loop means its unrolling, and a branch runs only the side that it takes.
struct State { at: f64[2], speed: f64[2] }

fn nested_returns(x, y) {
    z = x * y
    if x > 0 {
        if y > 0 { return z^2 }
        z = sin(z)
    }
    if z > 0.1 {
        z = z + x
        if y < -0.5 { return grad(z^3, z) }
    } else if y > 0.8 { return 7 }
    return z * y
}
fn total_of(values) {
    total = 0
    for v in values { total += v }
    return total
}
fn first_or(t, x, earlier) {
    if t == 0 { return x }
    return x * earlier[1]
}
fn sorted_pair(a, b) {
    if a > b { return b, a }
    return a, b
}

# given: {"x": [1, 1, -1, -1, 0.3, -2], "y": [2, -0.7, -0.9, 0.9, -0.2, -0.3]}
# seeded
export fn early_returns(param x: f64[6], param y: f64[6]) = [nested_returns(x[i], y[i]) for i in range(6)]
# seeded
export fn returned_tuples(param x: f64[5, 2]) = [sorted_pair(row[0], row[1]) for row in x]
# given: {"x": 2}
export fn leaves_early(inout x: f64, inout y: f64[2]) {
    y *= x
    if x > 1 { x = 0; return 1.5 }
    y[0] = 5
    return x
}
export fn wraps_around(param x: f64[9]) {
    total = 0
    for t in range(9) { total += x[t - 1] * x[-t] * x[-1 - t]^2 * x[(t + 4) % 9] }
    return total
}
export fn guarded(param x: f64[9]) {
    total = 0
    for t in range(9) {
        if t < 8 { total += x[t + 1] * x[t] }
        if t != 8 { total += sin(x[t + 1]) }
        if 2 * t + 1 < 9 and x[t] > -0.5 { total += x[2 * t + 1]^2 }
        if t % 3 == 0 { total += x[t + 2]^3 }
        if not (t < 2 or t > 6) { total += prod(x[t - 2:t + 3]) }
    }
    return total
}
export fn guarded_pairs(param x: f64[6], param w: f64[4]) {
    y = zeros(6)
    for i in range(6) {
        for j in range(4) {
            if i + j < 6 { y[i + j] += w[j] * x[i] }
            if j <= i { y[i] += x[i - j]^2 }
        }
    }
    return y
}
# seeded
export fn sliding(param x: f64[12]) = [x[2 * t:2 * t + 2] * x[t + 2:t:-1] + x[-3 - t:-1 - t] for t in range(6)]
export fn clamped_windows(param x: f64[7]) {
    total = 0
    for t in range(7) { total += sum(x[t:t + 3])^2 + sum(x[t - 1:t + 1]) }
    return total
}
export fn packed_triangle(param x: f64[15]) {
    total = 0
    for t in range(5) { total += x[t * (t + 1) // 2 + t] * x[t * t - t - 13] }
    return total
}
export fn stepping_index(param x: f64[200]) {
    k, back, total = 0, -1, 0
    for _ in range(100) {
        total += x[k] * x[back] + sum(x[k:k + 2])^2
        k += 2
        back -= 1
    }
    return total + sum(ones(k))
}
export fn doubling_index(param x: f64[40]) {
    k, total = 1, 0
    for _ in range(5) { k *= 2; total += x[-k] * 2^-k }
    return total
}
export fn counted_size(param x: f64[10]) {
    n = 0
    for i in range(4) { n += i }
    return x[:n] * x[[i * i % 7 for i in range(n)]]
}
export fn sizes_from_a_loop(param x: f64[24]) = reshape(x, [i + 2 for i in range(3)])
export fn accumulators(param x: f64[5, 3], counts: i32[5]) = total_of(x), total_of(x[0]), x[total_of(counts) % 5]
export fn late_accumulator(param x: f64[6, 2]) {
    total = 0
    for t in range(6) { if t > 0 { total += x[t] * x[t - 1] } }
    return total
}
export fn scalar_becomes_vector(param x: f64[5, 2]) {
    h = 1
    for row in x { h = sum(h) * row }
    return h
}
export fn first_trip_differs(param x: f64[6, 2]) {
    h = None
    for t in range(6) { h = first_or(t, x[t], h) }
    return h
}
export fn same_guard_twice(param x: f64[5]) {
    total = 0
    for t in range(5) {
        if t > 1 { d = x[t] - x[t - 2] }
        total *= 0.5
        if t > 1 { total += d^2 }
    }
    return total
}
export fn alternating_shapes(param a: f64[2], param b: f64[3]) {
    for _ in range(5) { a, b = sin(b), a * sum(b) }
    return a, b
}
export fn tuple_by_counter(param a: f64[2], param b: f64[3]) {
    pair, total = (a, b), 0
    for t in range(4) { total = total * 0.5 + sum(pair[t % 2]^2) }
    for item in pair { total += prod(item) }
    return total
}
export fn carried_struct(param s: State, param k: f64) {
    for _ in range(12) {
        s.speed -= 0.1 * k * grad(sum(s.at^4), s.at)
        s.at += 0.1 * s.speed
    }
    return s
}
export fn counter_outlives(param x: f64[4]) {
    i = 0
    for i in range(1, 3) { x = x * x[i] }
    return x[i] * [x[i] for i in range(2)] * i
}
export fn counter_arithmetic(param x: f64) {
    total = 0
    for t in range(1, 6) { total += x * (t * 1000000 * 1000000 % 7) + x^t / 2^t + 7 // t + 3^-t }
    return total
}
export fn literal_tables(param x: f64[3]) {
    weights, order, total = [0.1, 0.7, 0.2], [2, -3, 1], 0
    for t in range(3) { total += weights[t] * x[order[t]]^2 }
    for w in weights { total *= w + 1 }
    return total
}
# given: {"x": [0.5, -1, 2, 3, -4]}
export fn counting(param x: f64[5]) {
    count, best, kept = 0, 0, zeros(5)
    for t in range(5) {
        if x[t] > 0 { kept[count] = x[t]^2; count += 1 }
        if x[t] > x[best] { best = t }
    }
    return kept * count + x[best]
}
# given: {"ids": [1, -1, 0]}
# fails: range
export fn carried_index_is_run_time(x: f64[3], ids: i32[3]) {
    k, total = 0, 0
    for t in range(3) { total += x[k]; k = ids[t] }
    return total
}
export fn moving_range(param x: f64[8]) {
    total = 0
    for i in range(6) { for j in range(i, i + 3) { total += x[i] * x[j] } }
    return total
}
export fn branch_promotes(param x: f64, i: i32) {
    if x > 100 { y = i } else { y = x^2 }
    if x > 100 { z = 1 } else { z = 2 }
    return y * z
}
# given: {"x": -0.5}
export fn derivative_after_branch(x: f64) {
    y = x^3
    if x > 0 { x = 2 * x; y = x^2 }
    return grad(y, x)
}
export fn checkpointed_sizes(param x: f64[4]) {
    y, n = checkpoint((sin(x), size(x) // 2))
    return y[:n]
}
# The carried `j` meets `h` as an i32, as it would unrolled, so their sum wraps at 32 bits.
# given: {"h": 69273666}
# expect: {"out": 17179869176}
export fn carried_literal(h: i32) {
    j, total = 0, f64(0)
    for t in range(12) {
        total += h * 31 + max(j, 1)
        j = (j + t) % 5
    }
    return total
}
