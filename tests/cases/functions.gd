# Closures, recursion that ends at compile time, derivative rules and C functions.

fn twice(f, x) = f(f(x))
fn slope(f) = fn(x) = grad(f(x), x)

export fn captures(param a: f64, param x: f64[2]) = twice(fn(v) = sin(a * v), x)

export fn captures_the_binding_of_its_time(param a: f64) {
    b = a^2
    fn scaled(x) = b * x
    b = 100
    return scaled(a) + b
}

export fn returns_a_function(param x: f64, param k: f64) = slope(slope(fn(t) = exp(k * t)))(x)

# The inner derivative must not see the outer one's variable: the slope is 1, not 2.
export fn nested_variables_stay_apart(param x: f64) = x * slope(fn(y) = x + y)(1.0)

export fn steps_with_parameters(param k: f64, param x: f64[2]) {
    rate = fn(s, u) {
        spring = -k * s[0]
        return [s[1], spring + u]
    }
    for t in range(20) { x = rk4(rate, x, 0.1 * t, 0.05) }
    return x
}

fn by_minors(a) {
    if len(a) == 1 { return a[0, 0] }
    return sum([(-1)^j * a[0, j] * by_minors(concat([a[1:, :j], a[1:, j + 1:]], 1)) for j in range(len(a))])
}

export fn recursion(param a: f64[4, 4]) = by_minors(a)

fn steep(x) = round(x)
fn steep.jvp(x, dx) = cos(x) * dx

export fn forward_rule(x: f64[3]) {
    y = sum(x * steep(x^2))
    return grad(y, x), jvp(y, x, [1, 2, 3]), hessian(y, x)
}

extern fn j0(x: f64) -> f64
extern fn j1(x: f64) -> f64
fn j0.jvp(x, dx) = -j1(x) * dx
fn j1.jvp(x, dx) = (j0(x) - j1(x) / x) * dx

# given: {"x": [0.5, 2, 7]}
export fn bessel(x: f64[3]) {
    y = sum(j0(x)^2)
    return y, grad(y, x), diag(hessian(y, x))
}

extern fn y0(x: f64) -> f64

# given: {"x": 2, "k": 3}
export fn no_rule_needed(x: f64, param k: f64) = k * y0(x)

struct Link { length: f64, axis: f64[3] }
fn energy(q, p) = p^2 / 2 - cos(q)

# Partial derivatives: `p` comes from `q` here, and that must not count.
# given: {"q": 1, "p": 0}
export fn leapfrog(param q: f64, param p: f64) {
    for _ in range(200) {
        p -= 0.05 * grad(energy)(q, p)
        q += 0.1 * grad(energy, 1)(q, p)
        p -= 0.05 * grad(energy)(q, p)
    }
    return q, p
}

export fn derivatives_of_functions(x: f64[2], k: f64) {
    f = fn(k, x) = sin(k * x) * sum(x)
    return jacobian(f, 1)(k, x), hessian(fn(x) = sum(f(k, x)))(x), grad(grad(sin))(k)
}

export fn newton_on_named_parameters(link: Link) -> (next: Link) {
    cost = fn(v) {
        l = unravel(v, link)
        return cosh(l.length - 1) + sum(cosh(l.axis - l.length))
    }
    v = ravel(link)
    return unravel(v - solve(hessian(cost)(v), grad(cost)(v)), link)
}
