# Convolution, pooling and the optimisers.
struct Weights { w: f32[2, 2], b: f32[2] }

# seeded
export fn conv_plain(param x: f32[2, 3, 6, 5], param w: f32[4, 3, 3, 3], param b: f32[4]) = conv2d(x, w, b, padding = 1)
# seeded
export fn conv_one_image(param x: f64[2, 7, 8], param w: f64[3, 2, 2, 3]) = conv2d(x, w, stride = (3, 2), dilation = 2, padding = [0, 3])
# seeded
export fn conv_depthwise(param x: f64[2, 3, 5, 5], param w: f64[6, 1, 3, 3], param b: f64[6]) = conv2d(x, w, b, 2, 1, groups = 3)
# seeded
export fn conv_pointwise(param x: f32[1, 5, 3, 3], param w: f32[2, 5, 1, 1]) = conv2d(x, w, stride = 2)
# seeded
export fn conv_one_signal(param x: f64[4, 11], param w: f64[2, 2, 3], param b: f64[2]) = conv1d(x, w, b, [2], [2], [3], 2)
export fn conv_curvature(x: f64[1, 1, 5], w: f64[2, 1, 2]) = jacobian(grad(sum(conv1d(x, w, padding = 1)^3), w), x)

# given: {"x": [[[[1, 1, 0], [1, 1, 2], [2, 0, 2]]]]}
# seeded
export fn first_of_ties(param x: f32[1, 1, 3, 3]) = max_pool2d(x, 2, 1, 1)
# seeded
export fn oblong_pools(param x: f64[2, 7, 9]) = max_pool2d(x, [3, 2], [2, 3], [1, 0]) + avg_pool2d(x, (3, 2), (2, 3), (1, 0))
# seeded
export fn signal_pools(param x: f32[3, 10]) = max_pool1d(x, 4, 3, 2) - avg_pool1d(x, 4, 3, 2)
# given: {"x": [[-5, -7, -3, -9]]}
# expect: {"out0": [[-5, -3, -9]], "out1": [[-6, -6]]}
export fn whole_pools(x: i8[1, 4]) = max_pool1d(x, 2, padding = 1), avg_pool1d(x, 2)
# given: {"x": [[1, "nan", 3, 2]]}
# expect: {"out": [["nan", 3]]}
export fn nan_in_pool(x: f32[1, 4]) = max_pool1d(x, 2)
# given: {"x": [[2, 2, 2], [1, 2, 4]]}
# seeded
export fn constant_row(param x: f64[2, 3], param gain: f64[3], param bias: f64[3]) = layer_norm(x, gain, bias, eps = 0.01)

# given: {"step": 1, "v": {"w": [[0, 0], [0, 0]], "b": [0, 0]}, "m": {"w": [[0, 0], [0, 0]], "b": [0, 0]}}
export fn adam_on_struct(inout p: Weights, g: Weights, inout m: Weights, inout v: Weights, step: i32) {
    p, m, v = adam(p, g, m, v, step, rate = 0.5)
}
# given: {"step": 7, "v": [0.5, 0.1]}
export fn adam_without_momentum(p: f64[2], g: f64[2], m: f64[2], v: f64[2], step: i64) = adam(p, g, m, v, step, beta1 = 0, eps = 0.1)
# given: {"step": 0}
# fails: step
export fn adam_at_step_zero(p: f32[2], step: i32) = adam(p, p, p, p^2, step)
export fn sgd_on_struct(inout p: Weights, g: Weights, inout v: Weights) {
    p, v = sgd(p, g, v, 0.1, momentum = 0.5)
}
