# Derivative rules, and C functions from libm.

# The derivative is that of the exact root, by what `f` captures.
fn newton(f, x0, trips = 30) {
    x = x0
    for _ in range(trips) { x -= f(x) / grad(f)(x) }
    return x
}

fn newton.jvp(f, x0, trips, df, dx0) {
    x = newton(f, x0, trips)
    y = f(x)
    return -jvp(y, f, df) / grad(y, x)
}

fn cube_root(a) = newton(fn(x) = x^3 - a, 1.5)

# given: {"a": 8}
# expect: {"out0": 2, "out1": 0.08333333333333333, "out2": -0.006944444444444444, "out3": 0.0014467592592592592}
export fn root_in_reverse(a: f64) {
    x = cube_root(a)
    first = grad(x, a)
    second = grad(first, a)
    return x, first, second, grad(second, a)
}

# given: {"a": 8}
# expect: {"out0": 0.08333333333333333, "out1": -0.006944444444444444, "out2": 0.0014467592592592592, "out3": 0.0014467592592592592}
export fn root_in_forward(a: f64) {
    first = jvp(cube_root(a), a, 1)
    second = jvp(first, a, 1)
    return first, second, jvp(second, a, 1), jvp(grad(first, a), a, 1)
}

fn newton_system(f, x0) {
    x = x0
    for _ in range(20) { x -= solve(jacobian(f)(x), f(x)) }
    return x
}

fn newton_system.jvp(f, x0, df, dx0) {
    x = newton_system(f, x0)
    y = f(x)
    return -solve(jacobian(y, x), jvp(y, f, df))
}

fn newton_system.vjp(f, x0, dy) {
    x = newton_system(f, x0)
    y = f(x)
    return -vjp(y, f, solve(jacobian(y, x).T, dy)), None
}

struct Spring { soft: f64, hard: f64 }

# given: {"s": {"soft": 1, "hard": 2}, "load": [3, 18]}
# expect: {"out": 3, "d_s": {"soft": -0.22285714285714286, "hard": -0.46285714285714286}, "d_load": [0.14285714285714285, 0.04]}
export fn stretch(param s: Spring, param load: f64[2]) {
    force = fn(x) = abs(s.soft) * x + abs(s.hard) * x^3
    return sum(newton_system(fn(x) = force(x) - load, load / 4))
}

# Each order calls it with another integer.
fn power(x, n) = x^n
fn power.jvp(x, n, dx) = n * power(x, n - 1) * dx

# given: {"x": 2}
# expect: {"out": 10752}
export fn rule_with_an_integer(x: f64) = grad(grad(grad(fn(x) = power(x, 8))))(x)

fn polar(x, y) = hypot(x, y), atan2(y, x), x > 0
fn polar.jvp(x, y, dx, dy) {
    r, _, _ = polar(x, y)
    return (x * dx + y * dy) / r, (x * dy - y * dx) / r^2
}

# given: {"x": 3}
# expect: {"out": 5.927295218001612, "d_x": 0.44}
export fn several_results(param x: f64) {
    r, angle, _ = polar(x, 4)
    return r + angle
}

fn soft(x) = log(1 + exp(x))
fn soft.vjp(x, dy) = dy * sigmoid(x)

# given: {"x": [0, 0]}
# expect: {"out": [[0.25, 0], [0, 0.25]]}
export fn only_a_reverse_rule(x: f64[2]) = hessian(sum(soft(x)), x)

extern fn j0(x: f64) -> f64
extern fn j1(x: f64) -> f64
extern fn jn(n: i32, x: f64) -> f64
fn jn.jvp(n, x, dx) = (jn(n - 1, x) - jn(n + 1, x)) / 2 * dx
fn j0.jvp(x, dx) = -j1(x) * dx
fn j1.jvp(x, dx) {
    if x == 0 { return dx / 2 }
    return (j0(x) - j1(x) / x) * dx
}

# given: {"x": [[0, 1], [2, 3]]}
# expect: {"out0": [[0, -0.4400505857449335], [-0.5767248077568734, -0.3390589585259365]], "out1": -0.5, "out2": [0, 0]}
export fn bessel(x: f64[2, 2]) {
    slope = grad(sum(j0(x)), x)
    second = grad(sum(slope), x)
    return slope, second[0, 0], (grad(sum(grad(sum(jn(0, x)), x)), x) - second)[1]
}

extern fn y0(x: f64) -> f64

# given: {"x": 2, "k": 3}
# expect: {"out": 1.5311270179492353, "d_k": 0.5103756726497451}
export fn no_rule_needed(x: f64, param k: f64) = k * y0(abs(x))

fn head_sum(x, n) = sum(where(arange(len(x)) < n, x, 0))
fn head_sum.jvp(x, n, dx) = sum(dx[:n])

# Only the rule needs the counter at compile time.
# given: {"x": [1, 2, 3]}
# expect: {"out": 10, "d_x": [3, 2, 1]}
export fn rule_unrolls_its_loop(param x: f64[3]) {
    total = 0
    for n in range(4) { total += head_sum(x, n) }
    return total
}

# given: {"a": 2}
# expect: {"out": 8, "d_a": 12}
export fn root_within_a_root(param a: f64) {
    b = clip(a, 1.9, 2.1)
    return newton(fn(x) = newton(fn(y) = y^2 - x * b, 2.0) - b^2, 7.0)
}
