# `break`, `continue` and `return` in loops, and what loops with run-time trips carry.

# given: {"n": 0}
# given: {"n": -5}
# given: {"n": 3}
export fn index_needs_a_trip(param x: f64[4], n: i32) {
    total = x[0]
    if n <= 4 {
        for i in range(n) { total += x[n - 1] * x[i] }
    }
    return total
}

# given: {"n": 0, "k": 1000000}
export fn check_needs_a_trip(param x: f64[4], n: i32, k: i32) {
    total = x[0]^2
    for i in range(n) {
        assert k < 4
        total += x[k] * (7 // n)
    }
    return total
}

# given: {"x": [1, 2, 3]}
export fn condition_is_not_read_after_break(param x: f64[3]) {
    i, product = 0, 1
    while x[i] > 0 {
        product *= x[i]
        i += 1
        if i == 3 { break }
    }
    return product * i
}

export fn no_trip_after_a_known_break(param x: f64[4]) {
    product = 1
    for i in range(10) {
        product *= x[i]
        if i == 3 { break }
    }
    return product
}

# given: {"limit": 0.5, "x": [0.9, 0.8, 0.7]}
# given: {"limit": 9, "x": [0.9, 0.8, 0.7]}
export fn counter_picks_from_a_tuple(param x: f64[3], limit: f64) {
    parts = (x[:1], x[1:], x * x, x[2])
    total = 0
    for i in range(4) {
        total += sum(parts[i]) * sum(x[:i])
        if total > limit { break }
    }
    return total
}

# given: {"limit": 2.5, "x": [1, 1, 1, 1, 1, 1]}
export fn counts_until_the_break(param x: f64[6], limit: f64) {
    total, count, power = 0, 10, 1
    for v in x {
        count += 2
        power *= 3
        total += v
        if total > limit { break }
    }
    return total * count + power
}

export fn break_gives_a_size(param x: f64[8]) {
    n = 0
    for i in range(8) {
        if i * i > 20 { break }
        n += 1
    }
    return x[:n]^2
}

# given: {"rows": [[-1, 2], [3, 4], [-5, 6], [7, 8]], "n": 4}
# given: {"rows": [[-1, 2], [3, 4], [-5, 6], [7, 8]], "n": 1}
export fn scalar_start_in_a_branch(param rows: f64[4, 2], n: i32) -> f64[2] {
    total = 0
    for i in range(n) {
        if rows[i, 0] > 0 { total += rows[i]^2 }
    }
    return total + rows[0]
}

# given: {"rows": [[-1, 2], [3, 4], [-5, 6], [7, 8]]}
export fn scalar_start_after_continue(param rows: f64[4, 2]) {
    level = 0
    for row in rows {
        if row[0] < 0 { continue }
        level += 0.3 * (row - level)
    }
    return level
}

# given: {"x": [0.5, -0.2, 0.9, 2.5, 0.1]}
# given: {"x": [0.5, -0.2, 0.9, 0.3, 0.1]}
# given: {"x": [0.5, -3, 0.9, 0.3, 0.1]}
export fn all_three_jumps(param x: f64[5]) {
    h, i = 0.2, 0
    while i < 5 {
        v = x[i]
        i += 1
        if v < 0 {
            if v < -1 { break }
            h *= v
            continue
        } else {
            w = sin(v)
        }
        for j in range(i) {
            if j == 1 { continue }
            if v > 2 and j == 2 { return h * w, j }
            h += w * x[j]
        }
        h = tanh(h)
    }
    return h^2, -1
}

# given: {"x": [1, 5, 2]}
# given: {"x": [1, 0, 2]}
export fn returns_with_an_update(inout x: f64[3]) {
    for i in range(3) {
        if x[i] > 4 { return i }
        x[i] *= 2
    }
    return -1
}

struct Body { position: f64[2], speed: f64[2] }

# given: {"b": {"position": [0, 1], "speed": [1, 2]}}
export fn carries_a_struct(param b: Body) {
    while b.position[1] > 0 {
        b.speed[1] -= 0.5 * norm(b.speed) * 0.1 + 0.3
        b.position += 0.1 * b.speed
    }
    return b.position[0]
}

# given: {"a": 2, "b": 7}
export fn reduces_a_run_time_range(param x: f64[8, 2], a: i32, b: i32) {
    return sum([x[i]^2 for i in range(a, b)]) * mean([sin(x[i]) for i in range(b, a, -2)], 0)
}

# given: {"n": 3}
export fn counts_in_i64(param x: f64, n: i64) {
    total = 0
    for i in range(5000000000, 5000000000 + 2 * n, 2) { total += x * (i % 7) }
    return total
}

fn next_power_of_two(n) {
    p = 1
    while p < n { p *= 2 }
    return p
}

fn first_prime_from(n) {
    while true {
        is_prime = true
        for d in range(2, n) {
            if n % d == 0 {
                is_prime = false
                break
            }
        }
        if is_prime { return n }
        n += 1
    }
}

const PADDED = next_power_of_two(5)
const PRIME = first_prime_from(8)

export fn consts_give_sizes(param x: f64) = x * ones([PADDED, PRIME])
