# Reverse loops that should be preaccumulated, and some that must stay serial.

fn rate(x, force, drag) = [x[1], (force - drag * x[1] - sin(x[0])) / (2 + cos(x[0]))]

fn step(x, force, drag) {
    k1 = rate(x, force, drag)
    k2 = rate(x + 0.05 * k1, force, drag)
    k3 = rate(x + 0.05 * k2, force, drag)
    return x + (k1 + 2 * (k2 + k3) + rate(x + 0.1 * k3, force, drag)) / 60
}

fn cost(x, forces, drag) {
    total = 0.0
    for force in forces {
        x = step(x, force, drag)
        total += x @ x
    }
    return total
}

export fn whole_strips(param x: f64[2], param u: f64[64], param drag: f64) = cost(x, u, drag)

export fn trips_left_over(param x: f64[2], param u: f64[45], param drag: f64) = cost(x, u, drag)

export fn single_precision(param x: f32[2], param u: f32[70]) = cost(x, u, 0.5)

export fn rows_of_inputs(param x: f64[2], param u: f64[43, 2]) {
    for row in u { x = step(x, row[0], row[1]) }
    return x
}

export fn trajectory(param x: f64[2], param u: f64[41]) {
    xs = zeros([41, 2])
    for t in range(41) {
        x = step(x, u[t], 0.3)
        xs[t] = x
    }
    return xs
}

export fn looked_up_inputs(param x: f64[2], param table: f64[8], choice: i32[50]) {
    for k in choice { x = step(x, table[k], 0.3) }
    return x @ x
}

export fn run_time_trips(param x: f64[2], param force: f64, n: i32) {
    for _ in range(30 + 3 * n) { x = step(x, force, 0.3) }
    return x @ x
}

export fn fewer_trips_than_a_strip(param x: f64[2], param force: f64, n: i32) {
    for _ in range(n) { x = step(x, force, 0.3) }
    return x @ x
}

export fn nested(param x: f64[2], param u: f64[9, 35]) {
    for row in u {
        for force in row { x = step(x, force, 0.3) }
        x = tanh(x)
    }
    return x @ x
}

export fn second_order(x: f64[2], u: f64[37], direction: f64[37]) = jvp(grad(cost(x, u, 0.3), u), u, direction)

# The second element is never read, so its infinite slope must not reach the first.
export fn unread_infinite_slope(param x: f64[2], param u: f64[40]) {
    spare = 0 * x[0]
    for force in u {
        x = step(x, force, 0.3)
        spare = sqrt(spare * x[0]^2)
    }
    return where(u[0] > 2, spare, x[0])
}

# The sums alone multiply the state by more than 2^31.
export fn many_sums(param x: f64[2], param u: f64[40]) {
    for force in u {
        x = step(x, force, 0.3)
        a, b = sin(x[0]) * 1e-10, x[1] * 1e-10
        for _ in (0, 1, 2, 3) {
            for _ in (0, 1, 2, 3, 4, 5) {
                a += b
                b += a
            }
        }
        x = [a, b]
    }
    return x @ x
}

export fn serial_with_a_choice(param x: f64[2], param u: f64[40]) {
    for force in u {
        x = step(x, force, 0.3)
        x[1] = where(x[1] > 0, sqrt(x[1]), x[1])
    }
    return x @ x
}

export fn serial_as_the_model_wrote_it(x: f64, a: f64[64]) {
    for t in range(63, -1, -1) {
        for _ in (0, 1, 2, 3, 4, 5) { x = (x * a[t] + x / 3) * a[t] / 2 + 1 }
    }
    return x
}
