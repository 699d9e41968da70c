# The loss of L layers of LSTM, whose weights are diagonal, at predicting C characters of B bits.

const L
const C
const B

# The rows of `weight` and `bias` are for the forget, input and output gates, and for the change.
fn step(weight, bias, hidden, cell, x) {
    forget = sigmoid(weight[0] * x + bias[0])
    admit = sigmoid(weight[1] * hidden + bias[1])
    show = sigmoid(weight[2] * x + bias[2])
    cell = forget * cell + admit * tanh(weight[3] * hidden + bias[3])
    return show * tanh(cell), cell
}

export fn objective(main_params: f64[L, 2, 4, B], extra_params: f64[3, B], state: f64[L, 2, B], sequence: f64[C, B]) -> f64 {
    scale_in, scale_out, shift_out = extra_params
    total = 0
    for t in range(C - 1) {
        x = scale_in * sequence[t]
        for layer in range(L) {
            x, cell = step(main_params[layer, 0], main_params[layer, 1], state[layer, 0], state[layer, 1], x)
            state[layer] = [x, cell]
        }
        scores = scale_out * x + shift_out
        total += sum(sequence[t + 1] * (log(sum(exp(scores)) + 2) - scores))
    }
    return total / ((C - 1) * B)
}

export fn gradient(main_params: f64[L, 2, 4, B], extra_params: f64[3, B], state: f64[L, 2, B], sequence: f64[C, B])
    -> (d_main: f64[L, 2, 4, B], d_extra: f64[3, B]) =
    grad(objective(main_params, extra_params, state, sequence), main_params, extra_params)
