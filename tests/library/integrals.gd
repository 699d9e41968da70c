# Differential equations and roots whose solutions are known, by each way that their derivatives are taken.

fn decay(k, x0, times, stiff) = odeint(fn(x, t) = -sum(k) * t * x, x0, times, rtol = 1e-10, atol = 1e-12, stiff = stiff)[-1]

# given: {"k": 0.7, "x": 2, "times": [0.5, 1, 1.5]}
# expect: {"out": 0.9931706075828191, "d_k": -0.9931706075828191, "d_x": 0.4965853037914095, "d_times": [0.3476097126539867, 0, -1.04282913796196]}
export fn few_captures(param k: f64, param x: f64, param times: f64[3]) = decay(k, x, times, false)

# given: {"k": 0.7, "x": 2, "times": [0, 1, 1]}
# expect: {"out": 1.4093761794374269, "d_k": -0.7046880897187134, "d_x": 0.7046880897187134, "d_times": [0, 0, -0.9865633256061988]}
export fn many_captures_stiff(param k: f64, param x: f64, param times: f64[3]) = decay(full(20, k / 20), x, times, true)

fn swing(x, gains, stiff) = odeint(fn(x, t) = [x[1], -mean(gains) * sin(x[0])], x, [0, 10 * pi + 1], rtol = 1e-9, stiff = stiff)[1, 0]

# The state alone would allow steps of any length.
# given: {"x": [0, 0], "g": 1}
# expect: {"out": 0, "d_x": [1.0806046117362795, 1.682941969615793]}
export fn at_rest(param x: f64[2], g: f64) = swing(x, g, true) + swing(x, full(20, g), false)

struct Body { place: f64[2], mass: f64 }

# given: {"b": {"place": [1, 2], "mass": 3}}
# expect: {"out": 10, "d_b": {"place": [1, 1], "mass": 2}}
export fn of_a_struct(param b: Body) {
    path = odeint(fn(b, t) = Body(full(2, b.mass), 1), b, [0, 0.5, 1])
    return sum(path[2].place)
}

# given: {"v": 2}
# expect: {"out0": [0, 1.5, 2], "out1": [2, 1, 0], "d_v": 6}
export fn of_a_tuple(param v: f64) = odeint(fn(s, t) = (s[1], -1), (0, v), [0, 1, 2])

# given: {"k": 2}
# expect: {"out": 0.1353352832, "d_k": -0.1353352832}
export fn in_single_precision(param k: f32) =
    odeint(fn(x, t) = -k * x, 1, [0, 1])[1] / 2 + odeint(fn(x, t) = -k * x, 1, [0, 1], stiff = true)[1] / 2

# The jump is crossed in a step far shorter than the spacing of floats at that time.
# given: {"push": 1000}
# expect: {"out": 1000, "d_push": 1}
export fn jump_in_single_precision(param push: f32) = odeint(fn(x, t) = where(t < 1, 0, push), 0, [0, 2])[1]

# The slope by `n` is infinite or NaN at the start, and is not asked for.
# given: {"k": 2, "n": 0}
# expect: {"out": 2, "d_k": 1}
export fn unused_infinite_slope(param k: f64, n: f64) = odeint(fn(x, t) = k + sqrt(n), 0, [0, 1])[1]

# given: {"k": 1e9}
# expect: {"out": 0.5403023067, "d_k": 0}
export fn very_stiff(param k: f64) = odeint(fn(x, t) = k * (cos(t) - x), 0, [0, 1], stiff = true, steps = 200)[1]

# given: {"k": 1e9}
# fails: needs more `steps`, or `stiff = true`
export fn too_stiff(k: f64) = odeint(fn(x, t) = k * (cos(t) - x), 0, [0, 1], steps = 1000)

# given: {"x": 0.5}
# fails: NaN or infinite \(time_reached = 1\.(5|49999)
export fn leaves_its_domain(x: f64) = odeint(fn(y, t) = sqrt(3 * x - t), 0, [0, 2])

# given: {"middle": 5}
# fails: only rise or only fall
export fn unordered(middle: f64) = odeint(fn(x, t) = x, 1, [-4, middle, 4])

# given: {"a": 2}
# expect: {"out0": 1.4142135623730951, "out1": 1.4142135623730951, "d_a": 0.7071067811865476}
export fn unlike_units(param a: f64) {
    x = root(fn(x) = [1e-30 * (x[0]^2 - a * 1e20), 1e30 * (x[1]^2 - a * 1e-20)], [1e10, 1e-7])
    return x[0] / 1e10, x[1] * 1e10
}

# given: {"a": 0}
# expect: {"out": 0, "d_a": -1}
export fn root_at_zero(param a: f64) = root(fn(x) = sin(x + pi) - a, 0.3)

# The first full step leaves the domain, and the second problem's overflows.
# given: {"a": 1}
# expect: {"out": 1, "d_a": 2}
export fn damped(param a: f64) = root(fn(x) = log(x / a), 10) + root(fn(x) = exp(x) - a, -30)

# given: {"m": 4}
# expect: {"out": 8, "d_m": 1.25}
export fn root_of_a_struct(param m: f64) = sum(root(fn(b) = Body(b.place^2 - m, b.mass - m), Body([1, 1], 0))) - m / 4 + 1

# given: {"a": 2}
# expect: {"out": 1.41421356, "d_a": 0.35355339}
export fn root_in_single_precision(param a: f32) = root(fn(x) = x^2 - a, 1)

# The launch speed that lands at 3 after 2 seconds against drag: a root of a solution.
# given: {"drag": 0.5}
# expect: {"out": 2.3729650603039896, "d_drag": 1.9839093379846018}
export fn shooting(param drag: f64) =
    root(fn(v) = odeint(fn(x, t) = [x[1], -drag * x[1]], [0, v], [0, 2], rtol = 1e-10)[1, 0] - 3, 1)

# given: {"start": 0}
# fails: singular Jacobian
export fn flat_start(start: f64) = root(fn(x) = x^2 - 2, start)
