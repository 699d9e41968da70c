# Closures, functions as values, and recursion that ends at compile time.

fn slope(f) = fn(x) = grad(f(x), x)
fn compose(f, g) = fn(x) = f(g(x))

# given: {"a": 3, "x": 2}
# expect: {"out0": 24, "out1": 12}
export fn derivative_by_an_outer_variable(a: f64, x: f64) {
    b = a^2
    direct = fn(v) = grad(a^2 * v^2, a)
    through_a_capture = fn(v) = (fn() = grad(b * v, a))()
    return direct(x), through_a_capture(x)
}

# given: {"a": 3}
# expect: {"out": 21, "d_a": 7}
export fn assignments_are_its_own(param a: f64) {
    doubled = fn(k = a) {
        a *= 2
        return a + k
    }
    b = doubled()
    a *= 4
    return a + b
}

# given: {"x": [1, 2, 3], "a": 2}
# expect: {"out": 16, "d_x": [0, 2, 4], "d_a": 8}
export fn made_on_each_trip(param x: f64[3], param a: f64) {
    total = 0
    for i in range(3) {
        weigh = fn(v) = i * a * v
        total += weigh(x[i])
    }
    return total
}

fn times(k) = fn(x) = k * x

# given: {"a": 1.5}
# expect: {"out": 194.6195068359375, "d_a": 1686.702392578125}
export fn carried_by_a_loop(param a: f64) {
    f = times(a)
    for _ in range(12) { f = times(f(a)) }
    return f(1)
}

# given: {"a": 2}
# expect: {"out": 16, "d_a": 32}
export fn composed_in_a_loop(param a: f64) {
    f = fn(x) = x
    for _ in range(4) { f = compose(f, times(a)) }
    return f(1)
}

# given: {"a": 2}
# expect: {"out": 20, "d_a": 28}
export fn leaves_a_branch_and_a_checkpoint(param a: f64) {
    if a > 0 { f = times(a^2) } else { return 0 }
    g = checkpoint(times(a^3))
    return f(1) + g(2)
}

# given: {"a": 2}
# expect: {"out": 32, "d_a": 80}
export fn nested_and_recursive(param a: f64) {
    fn power(n) {
        if n == 0 { return 1 }
        return a * power(n - 1)
    }
    return power(5)
}

fn factorial(n) {
    if n <= 1 { return 1 }
    return n * factorial(n - 1)
}

# given: {"x": 2}
# expect: {"out": 68}
export fn recursion_on_a_counter(x: f64) {
    total = 0
    for i in range(5) { total += factorial(i) * x }
    return total
}

fn change_by_captures(f, x) = jvp(f(x), f, 1)

# given: {"a": 2, "b": 5}
# expect: {"out0": 27, "out1": 0}
export fn by_what_is_captured(a: f64, b: f64) =
    change_by_captures(fn(x) = x * a^2 + x * b^2 / 2, 3), change_by_captures(sin, a)

struct Filter { taps: f64[2, 2], count: i32, gain: f64 }

# given: {"f": {"taps": [[1, 2], [3, 4]], "count": 5, "gain": 6}}
# expect: {"out0": [1, 2, 3, 4, 5, 6], "out1": {"taps": [[2, 4], [6, 8]], "count": 10, "gain": 12}, "out2": [2, 3, 4, 0]}
export fn ravels(f: Filter) =
    ravel(f), unravel(2 * ravel(f), f), [len(f.taps), len((1, f, "a")), len(range(1, 8, 2)), len(ravel(()))]
