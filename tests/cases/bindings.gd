# Which uses a derivative counts: partial derivatives of functions, and bindings that linger.

fn energy(q, p, mass = 1.0) = sum(p^2) / (2 * mass) + sum(q^2 * (1 + p^2))
fn twice(f, x) = f(f(x))
fn cube(x) = x^3
const force = grad(energy)

export fn partials(q: f64[2]) {
    p = 2 * q
    by_p = grad(energy, position = 1)
    return grad(energy)(q, p), by_p(q, p, mass = 2), force(p = p, q = q), grad(energy, 2)(q, p),
        hessian(energy, 1)(q, p), jacobian(grad(energy, 1), 0)(q, p), grad(energy)(q, q)
}

export fn partials_nest(param x: f64) =
    twice(grad(cube), x) + grad(grad(cube))(x) + grad(sin)(x) + grad(cube)(2.0)

export fn leapfrog(q: f64[2], p: f64[2]) {
    for _ in range(500) {
        p -= 0.001 * grad(energy, 0)(q, p)
        q += 0.002 * grad(energy, 1)(q, p)
        p -= 0.001 * grad(energy, 0)(q, p)
    }
    return q, p
}

# The first step taken counts the path through `scale`, and the others do not.
export fn lingers(param p: f64[2], x: f64[12]) {
    scale = norm(p)
    for t in range(12) {
        if x[t] > 0 { p -= 0.01 * grad(sin(p[0] * x[t] + p[1])^2 / scale, p) }
    }
    return p
}

export fn lingers_twice(param p: f64, x: f64[12]) {
    for _ in range(3) {
        anchor = p
        for t in range(12) {
            if x[t] < -1 { p += 0.1 * grad(p * anchor^2, p) }
            if x[t] > 0 {
                if x[t] > 1 { p -= 0.1 * grad(sin(p * x[t]) * anchor, p) }
            }
        }
    }
    return p
}

export fn lingers_for_epochs(param p: f64[2], x: f64[12]) {
    scale = norm(p)
    for epoch in range(3) {
        for t in range(4) {
            u = x[4 * epoch + t]
            if u > 0 { p -= 0.01 * grad(sin(p[0] * u + p[1])^2 / scale, p) }
        }
    }
    return p
}

struct Line { slope: f64[2], offset: f64 }

export fn blocks(s: Line) = hessian(sum(s.slope^2) * s.offset, s)

# Literals are exact, however far a loop takes them.
export fn carried_literals(i: i32) {
    power, a, b, total, nested, small = 1, 0, 1, 0, 0, 1
    for _ in range(35) { power *= 3 }
    for _ in range(60) { a, b = b, a + b }
    for t in range(100000) { total += t }
    for t in range(300) { for u in range(300) { nested += t * u * 2 } }
    for _ in range(20) { small *= 2 }
    inside, n = 0.0, 1
    for _ in range(40) { n *= 2; inside += f64(n + i) }
    return power % 1000003 + i, (power + i) // 1000000, a, total + i, nested, small * 4096, inside
}

export fn tiles(m: f64[2, 2]) = tile(m, 2), tile(m[0], [2, 1]), tile(m, [2, 1, 1]), tile(m[0, 0], 3)
