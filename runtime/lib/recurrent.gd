# Recurrent layers. `x` is [steps, batch, features], `w` [gates * hidden, features] and `r`
# [gates * hidden, hidden], with a block of rows for each gate in the order that `gates` spells.
# The states start as zeros unless given. Past an item's entry in `lengths`, its states stay as they
# are and its output is zero.

# `ys, h, c = lstm(...)` over `x` [steps, batch, features]. `gates` is "ifgo" for PyTorch's weights, "iofg" for ONNX's.
fn lstm(
    x, w, r, w_bias = 0, r_bias = 0, h = None, c = None, peepholes = None, lengths = None,
    reverse = false, gates = "ifgo", gate = sigmoid, candidate = tanh, output = tanh,
) {
    assert gates == "ifgo" or gates == "iofg", _text("`gates` must be ifgo or iofg, not ", gates)
    inputs = _gate_inputs("lstm", 4, x, w, r, w_bias + r_bias, reverse)
    h, c = _first_state(h, inputs, r), _first_state(c, inputs, r)
    ys = broadcast_to(zeros_like(h), concat([shape(x, 0), shape(h)]))
    for t in range(shape(x, 0)) {
        sums = _by_gate(inputs[t] + h @ r.T, 4)
        i, f, g, o = sums[:, 0], sums[:, 1], sums[:, 2], sums[:, 3]
        if gates == "iofg" { o, f, g = f, g, o }
        next_c = gate(_peep(f, peepholes, 2, c)) * c + gate(_peep(i, peepholes, 0, c)) * candidate(g)
        next_h = gate(_peep(o, peepholes, 1, next_c)) * output(next_c)
        h = _while_running(next_h, h, lengths, t, x, reverse)
        c = _while_running(next_c, c, lengths, t, x, reverse)
        ys[t] = _while_running(next_h, 0, lengths, t, x, reverse)
    }
    return _in_time_order(ys, reverse), h, c
}

# `ys, h = gru(...)` over `x` [steps, batch, features]. `gates` is "rzn" for PyTorch's weights, "zrn" for ONNX's.
fn gru(
    x, w, r, w_bias = 0, r_bias = 0, h = None, lengths = None, reverse = false, gates = "rzn",
    reset_after = true, gate = sigmoid, candidate = tanh,
) {
    assert gates == "rzn" or gates == "zrn", _text("`gates` must be rzn or zrn, not ", gates)
    inputs = _gate_inputs("gru", 3, x, w, r, w_bias, reverse)
    h = _first_state(h, inputs, r)
    ys = broadcast_to(zeros_like(h), concat([shape(x, 0), shape(h)]))
    n, r_bias = 2 * shape(r, 1), broadcast_to(r_bias, shape(r, 0))
    for t in range(shape(x, 0)) {
        opened = _by_gate(gate(inputs[t, :, :n] + h @ r[:n].T + r_bias[:n]), 2)
        reset, update = opened[:, 0], opened[:, 1]
        if gates == "zrn" { reset, update = update, reset }
        if reset_after {
            recalled = reset * (h @ r[n:].T + r_bias[n:])
        } else {
            recalled = (reset * h) @ r[n:].T + r_bias[n:]
        }
        next_h = (1 - update) * candidate(inputs[t, :, n:] + recalled) + update * h
        h = _while_running(next_h, h, lengths, t, x, reverse)
        ys[t] = _while_running(next_h, 0, lengths, t, x, reverse)
    }
    return _in_time_order(ys, reverse), h
}

# `ys, h = rnn(...)` over `x` [steps, batch, features]: the plain recurrence, with no gates.
fn rnn(x, w, r, w_bias = 0, r_bias = 0, h = None, lengths = None, reverse = false, activation = tanh) {
    inputs = _gate_inputs("rnn", 1, x, w, r, w_bias + r_bias, reverse)
    h = _first_state(h, inputs, r)
    ys = broadcast_to(zeros_like(h), concat([shape(x, 0), shape(h)]))
    for t in range(shape(x, 0)) {
        next_h = activation(inputs[t] + h @ r.T)
        h = _while_running(next_h, h, lengths, t, x, reverse)
        ys[t] = _while_running(next_h, 0, lengths, t, x, reverse)
    }
    return _in_time_order(ys, reverse), h
}

# What `x` adds to the gates at every step, as one product, in the order that the steps are taken.
fn _gate_inputs(name, count, x, w, r, bias, reverse) {
    assert rank(x) == 3, _text(name, " needs an input [steps, batch, features], not ", _type(x))
    assert rank(r) == 2 and shape(r, 0) == count * shape(r, -1),
        _text(name, " needs recurrent weights [", count, " * hidden, hidden], not ", _type(r))
    assert shape(w) == [shape(r, 0), shape(x, 2)],
        _text(name, " needs input weights ", [shape(r, 0), shape(x, 2)], ", not ", _type(w))
    return _in_time_order(x, reverse) @ w.T + bias
}

fn _in_time_order(xs, reverse) {
    if reverse { return xs[::-1] }
    return xs
}

fn _first_state(state, inputs, r) {
    if state == None { state = 0 }
    return broadcast_to(_like(state, inputs), [shape(inputs, 1), shape(r, 1)])
}

fn _by_gate(sums, count) = reshape(sums, [shape(sums, 0), count, shape(sums, 1) // count])

# `peepholes` holds the weights of the input, output and forget gates, end to end.
fn _peep(total, peepholes, which, c) {
    if peepholes == None { return total }
    return total + reshape(peepholes, [3, shape(c, 1)])[which] * c
}

fn _while_running(value, otherwise, lengths, t, x, reverse) {
    if lengths == None { return value }
    if reverse { t = shape(x, 0) - 1 - t }
    return where(t < lengths[:, None], value, otherwise)
}
