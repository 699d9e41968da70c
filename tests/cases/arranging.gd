# Making and rearranging tensors, and the elementwise functions that are written in .gd.
struct Pair { a: f64[2], b: f64 }

# given: {"x": [-2, -1, 0, 1, 2], "lo": -1, "hi": 1}
# seeded
export fn clip_at_bounds(param x: f64[5], param lo: f64, param hi: f64) = clip(x, lo, hi)
# given: {"x": [-2, 0, 2], "lo": 1, "hi": -1}
export fn clip_crossed(param x: f64[3], param lo: f64, param hi: f64) = clip(x, lo, hi)
# given: {"x": ["nan", 3, -3], "bound": "nan", "i": 9}
# expect: {"out0": ["nan", 1, -3], "out1": ["nan", 3, 0], "out2": "nan", "out3": "nan", "out4": 4}
export fn clip_limits(x: f32[3], bound: f32, i: i32) = clip(x, None, 1), clip(x, 0, None), clip(x[1], bound, 5), clip(x[1], 0, bound), clip(i, 0, 4)
export fn by_field(param p: Pair) = sum(clip(p, -0.2, 0.3) + relu(p) * gelu(p) + silu(p) + rsqrt(p * p + ones_like(p)) + zeros_like(p))

# given: {"a": 0.1, "b": 0.7}
# expect: {"out0": [0.1, 0.4, 0.7], "out1": [0.1], "out2": [], "out3": true, "d_a": 2.5, "d_b": 1.5}
export fn spaced(param a: f64, param b: f64) = linspace(a, b, 3), linspace(a, b, 1), linspace(a, b, 0), linspace(a, b, 50)[-1] == b
# seeded
export fn padded(param x: f64[2, 3], param v: f64) = pad(x, 1, v) + pad(x, [2, 0]) + pad(x, [[0, 2], [1, 1]], 7)
# given: {"x": [1, 2]}
# expect: {"out0": [0, 1, 2, 0], "out1": [false, true, false], "out2": [3, 3]}
export fn padded_whole(x: i32[2]) = pad(x, 1), pad(x > 1, (0, 1)), pad(x[:0], 1, 3)
# seeded
export fn flipped(param x: f32[2, 3, 4]) = flip(x, [0, -1]) + 2 * flip(x, 1)
# given: {"at": [[[1, 0, 2, 2]], [[0, 0, 1, 2]]]}
# seeded
export fn picked(param x: f64[2, 3, 4], at: i64[2, 1, 4]) = take_along_axis(x, at, 1) + take_along_axis(x, at[:1], -1)
# given: {"at": [[3], [0]]}
# fails: range
export fn picked_outside(x: f64[2, 3], at: i32[2, 1]) = take_along_axis(x, at, 1)
# seeded
export fn from_the_right(param x: f64[2, 3, 4]) = reverse_reshape(x, [-1, 1, 0, 0])[:, 0] + reverse_reshape(reverse_reshape(x, -1), [2, -1, 4])
# given: {"at": [[0, 5], [-1, 2]], "one": 1}
export fn hot(at: i32[2, 2], one: i32) = one_hot(at, 3, axis = 1), one_hot(one, 3), one_hot(at, 3, 7, -1, axis = -3)
