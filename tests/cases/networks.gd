# Layers with their default options, which are PyTorch's. The expected values are from PyTorch 2.10.

export fn run_lstm(
    param x: f64[3, 2, 1], w: f64[8, 1], param r: f64[8, 2], a: f64[8], b: f64[8], param h: f64[2, 2],
) -> (ys: f64[3, 2, 2], last: f64[2, 2], c: f64[2, 2]) = lstm(x, w, r, a, b, h)

export fn run_gru(
    param x: f64[3, 2, 1], w: f64[6, 1], param r: f64[6, 2], a: f64[6], b: f64[6], param h: f64[2, 2],
) -> (ys: f64[3, 2, 2], last: f64[2, 2]) = gru(x, w, r, a, b, h)

export fn activations(param x: f64[7]) -> (a: f64[7], b: f64[7]) = hard_swish(x), gelu_tanh(x)
