# Nonlinear equations.

# The `x`, like `x0`, at which `f(x)` is 0, by damped Newton steps. Its derivatives by what `f` captures are the exact root's.
fn root(f, x0, tolerance = None, steps = 50) {
    assert _kind(f) == "function", "the first argument of root is a function f(x)"
    x0 = _map(_real, x0)
    residual = f(x0)
    assert size(ravel(residual)) == size(ravel(x0)),
        _text("root needs as many equations as unknowns, but the function takes ", _type(x0), " to ", _type(residual))
    start = ravel(x0) + zeros_like(ravel(residual))
    like = _zeros_of_type(x0, start)
    if tolerance == None { relative, absolute = _epsilon(start)^0.75, 0.0 } else { relative, absolute = tolerance, tolerance }
    assert relative > 0, "root needs a `tolerance` above 0"
    equations = fn(x) = _like(ravel(f(unravel(x, like))), x)
    x, is_found, has_step = _newton(equations, start, _like(relative, start), _like(absolute, start), steps)
    assert is_found or has_step, "root met a singular Jacobian, or a value that is not finite: try another start"
    assert is_found, "root did not converge: there may be no root, or it needs a nearer start or more `steps`"
    return unravel(x, like)
}

# Constant zeros with the structure of `x` and the element type of `other`.
fn _zeros_of_type(x, other) = _map(fn(field) = _like(zeros(shape(field)), other), x)

# A step is halved until the next one, by the same Jacobian, is shorter. That test does not depend on how the equations are scaled.
fn _newton(f, x, relative, absolute, steps) {
    y = f(x)
    is_found, is_stuck, step, taken = all(y == 0), false, zeros_like(x), i32(0)
    while not is_found and not is_stuck and taken < steps {
        slopes = jacobian(f)(x)
        step = where(all(isfinite(slopes)), solve(slopes, y), nan)
        allowed = maximum(relative * maximum(abs(x), _epsilon(x) * max(abs(x))), absolute)
        excess, share = max(abs(step) - allowed), _like(1, x)
        while true {
            trial = x - share * step
            y = f(trial)
            if excess <= 0 and all(isfinite(y)) or max(abs(solve(slopes, y)) - allowed) < excess * (1 - share / 1024) {
                x, is_found = trial, excess <= 0 or all(y == 0)
                break
            }
            is_stuck = all(trial == x) or not (excess < inf) or share < _epsilon(x)^2
            if is_stuck { break }
            share /= 2
        }
        taken += 1
    }
    # Rounding in `f` may stop the steps short of the tolerance, and a root at 0 has no relative error.
    reachable = where(is_stuck, maximum(relative, sqrt(_epsilon(x))), relative)
    is_near = taken > 0 and all(abs(step) <= reachable * maximum(abs(x), 1))
    return x, is_found or is_near, all(isfinite(step))
}

fn _newton.jvp(f, x0, relative, absolute, steps, df, dx0, drelative, dabsolute) {
    x, _, _ = _newton(f, x0, relative, absolute, steps)
    y = f(x)
    return -solve(jacobian(y, x), jvp(y, f, df))
}
