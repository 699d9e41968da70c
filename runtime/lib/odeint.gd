# The control of a differential equation's steps, and the derivatives of its solution.

# The states at `times`, which rise or fall and begin with that of `x0`, where `f(x, t)` is the rate. Steps adapt; `stiff` makes them implicit.
fn odeint(f, x0, times, rtol = 1e-6, atol = 1e-9, stiff = false, steps = 1000000) {
    assert _kind(f) == "function", "the first argument of odeint is a function f(x, t)"
    assert rank(times) == 1 and size(times) > 0, _text("odeint needs a vector of `times` that begins with that of x0, not ", _type(times))
    assert _is_constant(stiff), "`stiff` must be known at compile time"
    x0, times = _map(_real, x0), _real(times)
    first_rate = f(x0, times[0])
    assert size(ravel(first_rate)) == size(ravel(x0)),
        _text("odeint needs a rate like the state, ", _type(x0), ", but the function gives ", _type(first_rate))
    x = ravel(x0) + zeros_like(ravel(first_rate))
    like, times = _zeros_of_type(x0, x), _like(times, x)
    assert all(isfinite(times)) and (all(diff(times) >= 0) or all(diff(times) <= 0)), "odeint needs finite `times` that only rise or only fall"
    assert all(rtol >= 0 and atol >= 0), "odeint needs an `rtol` and an `atol` of 0 or more"
    assert all(isfinite(x)), "odeint needs a finite `x0`"
    if size(x) == 0 { return _unravel_rows(_like(zeros([size(times), 0]), x), like) }

    rate = fn(x, t) = _like(ravel(f(unravel(x, like), t)), x)
    if stiff { method = _rodas } else { method = _dormand_prince }
    step = fn(x, t, h) = stack(method(rate, x, t, h))
    t0 = times[0]
    tolerances = [maximum(ravel(like + rtol), 4 * _epsilon(x)), ravel(like + atol) + _underflow_limit(x)]
    states, time_reached, outcome = _integrate(step, fn(x, t, h) = rate(x, t)[None], fn() = (x, t0), times, _like(tolerances, x), steps)
    assert outcome != _NOT_FINITE, "odeint met a rate that is NaN or infinite", time_reached
    assert outcome != _STALLED, "odeint's steps shrank to nothing, as where a solution blows up", time_reached
    assert outcome != _OUT_OF_STEPS or stiff, "odeint needs more `steps`, or `stiff = true`", time_reached
    assert outcome != _OUT_OF_STEPS or not stiff, "odeint needs more `steps`, or a smoother rate", time_reached
    return _unravel_rows(states, like)
}

# `like`, with a first axis on each field that runs over the rows.
fn _unravel_rows(rows, like) {
    if _kind(like) == "tensor" { return reshape(rows, concat([len(rows), shape(like)])) }
    if _kind(like) == "struct" { return [unravel(row, like) for row in rows] }
    return _map(fn(places) = rows[:, i32(places)], unravel(arange(shape(rows, 1)), like))
}

const _RUNNING = 0
const _NOT_FINITE = 1
const _STALLED = 2
const _OUT_OF_STEPS = 3
const _TANGENTS_FAILED = "odeint found the solution but not its derivatives, which may need more `steps`"

# Up to this many numbers, the sensitivity to each is solved for beside the state, which needs no tape.
const _MOST_SENSITIVITIES = 16

# `start()` gives the first state and time. It is a function so that, as in `step`, only what is not constant has a tangent.
# `rate` is called as `step` is, and captures the same values.
fn _integrate(step, rate, start, times, tolerances, steps) = _march(step, start()[0], times, tolerances, steps)

# Steps that suit the state need not suit its derivatives, as at an equilibrium. So the rule solves again, with tangents under the
# same control of error: either all of them, or one in an arbitrary direction, whose steps then serve for any.
fn _integrate.jvp(step, rate, start, times, tolerances, steps, dstep, drate, dstart, dtimes, dtolerances) {
    states, _, _ = _integrate(step, rate, start, times, tolerances, steps)
    change = _like(concat([ravel(dstep), ravel(dstart)]), states)
    n, count, captured = shape(states, 1), size(change), size(ravel(dstep))
    if count <= _MOST_SENSITIVITIES {
        moved = [rate(states[i], times[i], 0)[0] for i in range(size(times))] * dtimes[:, None]
        if count == 0 { return moved, 0 }
        units = _table(_like(eye(count), states))
        wide, _, outcome = _integrate(
            _widened(step, _table(units[:, :captured]), _zeros_of_type(dstep, states)),
            _widened(rate, _table(units[:, :captured]), _zeros_of_type(drate, states)),
            _widened_start(start, rate, _table(units[:, captured:]), _zeros_of_type(dstart, states)),
            times, tolerances, steps)
        assert outcome == _RUNNING, _TANGENTS_FAILED
        return moved + sum(mul_or_zero(reshape(wide[:, n:], [size(times), count, n]), change[:, None]), 1), 0
    }
    probe = _like(sin(arange(1, count + 1)^2.0), states)[None]
    probed = _widened(step, probe[:, :captured], _zeros_of_type(dstep, states), stop_gradient)
    first = stop_gradient(_widened_start(start, rate, probe[:, captured:], _zeros_of_type(dstart, states))()[0][n:])
    marched, _, outcome = _march(probed, concat([start()[0], first]), times, tolerances, steps)
    assert outcome == _RUNNING, _TANGENTS_FAILED
    return jvp(marched[:, :n], (step, start, times), (dstep, dstart, dtimes)), 0
}

# `g`, on a state that is followed by its tangents: one for each row of `directions`, along which the captures of `g` move.
fn _widened(g, directions, like, kept = fn(x) = x) = fn(wide, t, h) {
    rows = reshape(wide, [len(directions) + 1, -1])
    return _with_tangents(g, rows[0], t, h, rows[1:], directions, like, kept)
}

fn _with_tangents(g, x, t, h, tangents, directions, like, kept) {
    y = g(x, t, h)
    pushed = [jvp(y, (x, g), (tangents[j], unravel(directions[j], like))) for j in range(len(directions))]
    return concat([y, reshape(transpose(kept(pushed), [1, 0, 2]), [len(y), -1])], 1)
}

# A later first time is, to first order, a first state further back along the solution.
fn _widened_start(start, rate, directions, like) {
    if _is_constant(start()[1]) { return fn() = _start_with_tangents(start, None, directions, like) }
    return fn() = _start_with_tangents(start, rate, directions, like)
}

fn _start_with_tangents(start, rate, directions, like) {
    x, t = start()
    if shape(directions, 1) == 0 { return concat([x, _like(zeros(len(directions) * size(x)), x)]), t }
    both = concat([x, t[None]])
    pushed = [jvp(both, start, unravel(direction, like)) for direction in directions]
    tangents = pushed[:, :-1]
    if _kind(rate) == "function" { tangents -= mul_or_zero(pushed[:, -1:], rate(x, t, 0)[0]) }
    return concat([x, flatten(tangents)]), t
}

# Exact stops at `times`. Beyond the `tolerances`' length, `x` holds tangents of the state.
# The time is `t + lag`, a compensated sum, so a step may be shorter than the spacing of floats at `t`: at a jump in `f32` it must be.
fn _march(step, x, times, tolerances, steps) {
    states = _like(zeros([size(times), size(x)]), x)
    t, outcome = times[0], i32(_RUNNING)
    h = stop_gradient(abs(times[-1] - times[0])) / 1024
    for i in range(size(times)) {
        end, lag, taken, has_arrived = times[i], zeros_like(t), i32(0), i == 0
        while not has_arrived and outcome == _RUNNING {
            least = 4 * _epsilon(t)^2 * abs(stop_gradient(t)) + _underflow_limit(t)
            h, left = maximum(h, least), end - t - lag
            is_last = h * 1.01 >= abs(left)
            length = where(is_last, left, where(left < 0, -h, h))
            next, error = step(x, t, length)
            ratio = _error_ratio(stop_gradient((x, next, error)), stop_gradient(tolerances), h > 16 * least)
            is_good = ratio <= 1
            taken, has_arrived = taken + 1, is_good and is_last
            outcome = where(not is_good and h <= least, where(ratio < inf, _STALLED, _NOT_FINITE), _RUNNING)
            outcome = where(taken >= steps and not has_arrived, _OUT_OF_STEPS, outcome)
            fitting = abs(stop_gradient(length)) * _step_growth(ratio)
            h = where(has_arrived, maximum(h, fitting), fitting)
            later = where(is_last, end, t + (length + lag))
            x, t, lag = where(is_good, (next, later, stop_gradient(length + lag - (later - t))), (x, t, lag))
        }
        states[i] = x
    }
    return states, t, outcome
}

# From 0.1 to 10. The power -3/16 suits an error of order 4 or 5, and needs only square roots.
fn _step_growth(ratio) {
    fourth_root = sqrt(sqrt(where(ratio < 1e5, maximum(ratio, 3e-6), 1e5)))
    return 0.9 * sqrt(sqrt(fourth_root)) / fourth_root
}

# The largest error as a share of what is allowed. A tangent that is not finite, or that no step could satisfy, has no say.
fn _error_ratio(trial, tolerances, heeds_tangents) {
    x, next, error = _map(fn(v) = abs(reshape(v, [-1, shape(tolerances, 1)])), trial)
    sizes = maximum(x, next)
    ratio = max(error[0] / (tolerances[1] + tolerances[0] * sizes[0]) + (next[0] - next[0]))
    if len(x) == 1 { return ratio }
    sizes = maximum(sizes[1:], max(_finite_part(sizes[1:]), axis = 1, keepdims = true) / 1024)
    of_tangents = max(_finite_part(error[1:] / (tolerances[1] + tolerances[0] * sizes)))
    return maximum(ratio, where(heeds_tangents, of_tangents, 0))
}
