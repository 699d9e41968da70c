# Activations, normalisers and losses: masks, huge inputs, kinks and higher derivatives.
fn slopes(f, x) {
    first = grad(sum(f(x)), x)
    second = grad(sum(first), x)
    return [f(x), first, second, grad(sum(second), x)]
}
fn third(f) = jacobian(hessian(f))

# given: {"x": [-2, -0.3, 0.4, 3]}
export fn activation_orders(x: f64[4]) =
    [slopes(gelu, x), slopes(silu, x), slopes(elu, x), slopes(log_sigmoid, x), slopes(leaky_relu, x), slopes(relu, x)]
# given: {"x": [0, -0.0]}
export fn kinks(param x: f64[2]) = relu(x) + 10 * leaky_relu(x, 0.25) + 100 * elu(x)
# given: {"x": [-1, 0, 4]}
# expect: {"out": [0, 0, 2], "d_x": [0, 0, 0.25]}
export fn relu_shields(param x: f32[3]) = sqrt(relu(x))
# given: {"x": [-3, 0, 5]}
export fn whole_activations(x: i32[3]) = relu(x), leaky_relu(x), elu(x), gelu(x), softmax(x)
# given: {"x": [-1e30, 1e30]}
# expect: {"out": [[0, 1e30], [0, 1e30], [-1, 1e30], [-1e30, 0]], "d_x": [1, 3]}
export fn huge_activations(param x: f32[2]) = [gelu(x), silu(x), elu(x), log_sigmoid(x)]
# given: {"x": ["nan"]}
# expect: {"out": [["nan"], ["nan"], ["nan"], ["nan"], ["nan"], ["nan"], ["nan"]]}
export fn nan_activations(x: f32[1]) = [relu(x), leaky_relu(x), elu(x), softmax(x), log_softmax(x), quiet_softmax(x), logsumexp(x, keepdims = true)]

fn weighed(x, w, normalise) = dot(w, normalise(x))
export fn normaliser_orders(x: f64[3], w: f64[3]) =
    [third(weighed)(x, w, softmax), third(weighed)(x, w, log_softmax), third(weighed)(x, w, quiet_softmax), third(logsumexp)(x)]
# seeded
export fn flattened(param x: f32[2, 3, 5]) = [softmax(x, 1, flatten = true), log_softmax(x, -2, flatten = true), log_softmax(x, 0)]
# seeded
export fn long_rows(param x: f32[3, 37]) = softmax(5 * x) + log_softmax(x, 0) + quiet_softmax(x) + layer_norm(x)

# given: {"x": [[0, "-inf", 0], ["-inf", "-inf", "-inf"]], "d_out": [[1, 5, 0], [1, 2, 3]]}
# expect: {"out": [[0.5, 0, 0.5], [0, 0, 0]], "d_x": [[0.25, 0, -0.25], [0, 0, 0]]}
export fn masked_softmax(param x: f32[2, 3]) = softmax(x)
# given: {"x": [[0, "-inf", 0], ["-inf", "-inf", "-inf"]], "d_out": [[1, 0, 0], [1, 2, 3]]}
# expect: {"out": [[-0.69314718, "-inf", -0.69314718], ["-inf", "-inf", "-inf"]], "d_x": [[0.5, 0, -0.5], [0, 0, 0]]}
export fn masked_log_softmax(param x: f32[2, 3]) = log_softmax(x)
# given: {"x": [[0, "-inf"], ["-inf", "-inf"]]}
# expect: {"out": [[0.5, 0], [0, 0]], "d_x": [[0.25, 0], [0, 0]]}
export fn masked_quiet_softmax(param x: f32[2, 2]) = quiet_softmax(x)
# given: {"x": [[3, "-inf"], ["-inf", "-inf"]]}
# expect: {"out": [3, "-inf"], "d_x": [[1, 0], [0, 0]]}
export fn masked_logsumexp(param x: f32[2, 2]) = logsumexp(x, 1)
# given: {"x": ["-inf", "-inf"]}
# expect: {"out": [[[0, 0], [0, 0]], [[0, 0], [0, 0]], [[0, 0], [0, 0]], [[0, 0], [0, 0]]]}
export fn masked_curvature(x: f64[2]) =
    [hessian(softmax(x)[0], x), hessian(log_softmax(x)[0], x), hessian(quiet_softmax(x)[0], x), hessian(logsumexp(x), x)]
# given: {"x": ["inf", 1]}
# expect: {"out0": "inf", "out1": "-inf"}
export fn logsumexp_limits(x: f64[2]) = logsumexp(x), logsumexp(x[:0])
# given: {"x": [[3e38, -3e38, 3e38], [-3e38, -3e38, "-inf"]]}
# expect: {"out0": [[0.5, 0, 0.5], [0.5, 0.5, 0]], "out1": [[0.5, 0, 0.5], [0, 0, 0]], "out2": [3e38, -3e38], "d_x": [[0.5, 0, 0.5], [0.5, 0.5, 0]]}
export fn huge_scores(param x: f32[2, 3]) = softmax(x), quiet_softmax(x), logsumexp(x, -1)
# expect: {"out": [[], []]}
export fn no_classes(x: f32[2, 0]) = softmax(x) + log_softmax(x) + quiet_softmax(x)

# given: {"label": [[2, 0], [1, 1], [3, 0]]}
export fn labels_of_sequences(param x: f32[3, 2, 4], label: i64[3, 2]) = softmax_cross_entropy(x, label)
# given: {"label": 2}
export fn label_orders(x: f64[3], label: i32) = third(softmax_cross_entropy)(x, label)
# given: {"x": [[1e30, 1e30, "-inf"], [-2e38, 1e38, 0]], "label": [0, 0]}
# expect: {"out": 1.5e38, "d_x": [[-0.25, 0.25, 0], [-0.5, 0.5, 0]]}
export fn huge_label_loss(param x: f32[2, 3], label: u8[2]) = softmax_cross_entropy(x, label)
# given: {"x": [["-inf", "-inf"], [0, 0]], "label": [1, 1]}
# expect: {"out": "inf", "d_x": [[0, 0], [0.25, -0.25]]}
export fn masked_label_loss(param x: f64[2, 2], label: i32[2]) = softmax_cross_entropy(x, label)
# given: {"label": [0, 3]}
# fails: range
export fn label_past_end(param x: f32[2, 3], label: i32[2]) = softmax_cross_entropy(x, label)
# given: {"x": [[0, "-inf", 0]], "target": [[1, 0, 0]]}
# expect: {"out": 0.69314718, "d_x": [[-0.5, 0, 0.5]], "d_target": [[0.69314718, 0, 0.69314718]]}
export fn masked_target(param x: f32[1, 3], param target: f32[1, 3]) = cross_entropy_with_logits(x, target)
# given: {"p": [1, 1e-42, 0], "target": [1, 0, 0]}
# expect: {"out": 0, "d_p": [-1, 0, 0]}
export fn tiny_probability(param p: f32[3], target: f32[3]) = cross_entropy(p, target)
# given: {"p": [0.25, 0.75], "target": [0, 1]}
export fn zero_target_keeps_slopes(p: f64[2], target: f64[2]) = jacobian(grad(cross_entropy(p, target), target), p)
# given: {"x": ["-inf", "inf", 2e38, -2e38], "target": [0, 1, 0, 1]}
# expect: {"out": 1e38, "d_x": [0, 0, 0.25, -0.25]}
export fn huge_binary_loss(param x: f32[4], target: f32[4]) = sigmoid_cross_entropy(x, target)
# given: {"x": [30, -30], "target": [true, false]}
# expect: {"out": 9.357623e-14}
export fn tiny_binary_loss(x: f32[2], target: bool[2]) = sigmoid_cross_entropy(x, target)
# given: {"x": [0, 1.5], "target": [0.3, 1]}
# expect: {"out": [[0.125, 0], [0, 0.07457322603516643]]}
export fn binary_curvature(x: f64[2], target: f64[2]) = hessian(sigmoid_cross_entropy(x, target), x)
# given: {"a": [0, 1, -3, 0.5], "b": [0, 0, 0, 0]}
export fn huber_pieces(param a: f64[4], param b: f64[4]) = huber(a, b), huber(a, b, delta = 2.5)
