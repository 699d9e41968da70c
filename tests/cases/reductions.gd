# Reductions and scans: several axes, integers, empty tensors, structs, zeros and extreme sizes.
struct Pair { a: f64[2], b: f64[2, 2] }

# seeded
export fn kept_axes(param x: f32[2, 3, 4]) =
    [mean(x, [0, 2], true), var(x, [0, -1], true), prod(x, [2, 0], true), norm(x, (0, 2), true), logsumexp(x, [0, 2], true)]
# seeded
export fn every_axis(param x: f64[3, 5]) = [mean(x), var(x), prod(x), norm(x), logsumexp(x)]
# given: {"x": -1.5}
# expect: {"out": [-1.5, 0, -1.5, 1.5, -1.5], "d_x": 2}
export fn of_a_scalar(param x: f64) = [mean(x), var(x), prod(x), norm(x), logsumexp(x)]
# given: {"x": [[200, 100, 3], [255, 2, 255]]}
export fn of_pixels(x: u8[2, 3]) = mean(x, 0), var(x), prod(x, 1), norm(x), cumsum(x), cumprod(x, 0), argmax(x), argmin(x, 0)
# given: {"x": [2000000000, 2000000000]}
# expect: {"out0": 2e9, "out1": 2828427124.7461901}
export fn no_wrapping(x: i32[2]) = mean(x), norm(x)
# given: {"x": [true, false, true]}
# expect: {"out0": [1, 1, 2], "out1": 0, "out2": 1, "out3": true, "out4": false}
export fn of_flags(x: bool[3]) = cumsum(x), prod(x), argmin(x), any(x), all(x)
# expect: {"out0": [1, 1], "out1": [0, 0], "out2": "nan", "out3": [[], []], "out4": false, "out5": true}
export fn of_nothing(x: f64[2, 0]) = prod(x, 1), norm(x, 1), mean(x), cumsum(x) + cumprod(x, 0), any(x > 0), all(x > 0)
# given: {"x": [10000.5, 10001.5, 10002.5, 10003.5]}
export fn variance_far_from_zero(param x: f32[4]) = var(x)

# given: {"x": [[2, 7, 7, 2], [1, "nan", 9, "nan"], ["-inf", "-inf", "-inf", "-inf"]]}
# expect: {"out0": [1, 1, 0], "out1": [0, 1, 0], "out2": 1}
export fn first_extreme(x: f32[3, 4]) = argmax(x), argmin(x), argmax(x[::2], None)

# given: {"x": [3, 0, 5, 0]}
export fn products_with_zeros(x: f64[4]) = hessian(prod(x), x), hessian(sum(cumprod(x)), x), jacobian(cumprod(x), x)
# seeded
export fn long_scans(param x: f64[3, 70]) = cumsum(x) + cumprod(1 + x / 9) + cumsum(x, 0) * prod(1 + x / 9, 1, true)

export fn norm_of_struct(param p: Pair) = norm(p)
export fn norm_orders(x: f64[3]) = jacobian(hessian(norm(x), x), x)
# given: {"x": [0, 0]}
# expect: {"out0": [[0, 0], [0, 0]], "out1": [0, 0]}
export fn norm_at_origin(x: f32[2]) = hessian(norm(x), x), grad(sqrt(norm(x)), x)
# given: {"x": [[3e37, -4e37], [3e-28, 4e-28], [0, 0], [3, 4]]}
# expect: {"out": [5e37, 5e-28, 0, 5], "d_x": [[0.6, -0.8], [0.6, 0.8], [0, 0], [0.6, 0.8]]}
export fn extreme_norms_f32(param x: f32[4, 2]) = norm(x, 1)
# given: {"x": [[3e307, -4e307], [3e-300, 4e-300]]}
# expect: {"out": [5e307, 5], "d_x": [[0.6, -0.8], [6e299, 8e299]]}
export fn extreme_norms_f64(param x: f64[2, 2]) = norm(x, 1) * [1, 1e300]
# given: {"x": [["inf", 1], ["nan", 1]]}
# expect: {"out": ["inf", "nan"]}
export fn norm_limits(x: f32[2, 2]) = norm(x, -1)
# expect: {"out0": 30, "out1": [2, 7, 10], "out2": [2, 10, 30], "out3": 1}
export fn of_a_shape(x: f32[2, 5, 3]) = prod(shape(x)), cumsum(shape(x)), cumprod(shape(x)), argmax(shape(x))
