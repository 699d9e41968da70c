# Indexing, promotion, consts, structs and tuples.
const SQUARES = [i * i for i in range(6)]
const RUNNING = cumsum([0.5, 0.25, 2.0])
const Q = [[2.0, 0.5], [0.5, 1.0]]
const Q_INVERSE = inv(Q)
const SLOPE = slope_at(0.3)
const SIZES = (2, LATER + 1)
const LATER = 2
const GAINS = Pair(a = [1, 2], b = 0.5)
const squash = tanh

struct Pair { a: f64[2], b: f64 }

fn slope_at(x) = grad(sin(x), x)
fn apply(x, f = squash) = f(x)
fn twice(f, x) = f(f(x))
fn four_sines(x) = twice(sin, twice(sin, x))
fn typed(x: f64[2], k: f64 = 3) -> (low: f64, high: f64) = k * min(x), k * max(x)

export fn consts(param x: f64[2]) = Q_INVERSE @ x * SLOPE + RUNNING[1:] * SQUARES[3] + zeros(SIZES).T * GAINS.a * GAINS.b
export fn functions(param x: f64[2]) = apply(x) + apply(x, exp) + twice(four_sines, x) + typed(x)[1] - typed([1, 2], x[0])[0]
# given: {"i": [1, 0, 1], "j": [[2], [0]]}
export fn gathers_apart(param x: f64[2, 4, 3], i: i32[3], j: i32[2, 1]) = sin((x[i, :, j], x[:, j, i], x[0, ::2, i], x[i, None, 1], x[..., j]))
export fn odd_slices(param x: f64[5]) = sin((x[-99:99:2], x[99:-99:-2], x[3::-1], x[:1:-1], x[4:2], x[-2:], x[2:3:7], x[None, ..., None]))
# given: {"i": 3}
# seeded
export fn run_time_slices(param x: f64[8], i: i32) = x[i - 1:i + 2] * x[i + 3:i - 3:-2] + x[2 * i - 1:2 * i + 2]
# given: {"i": 6}
# fails: range
export fn slice_past_the_end(x: f64[8], i: i32) = x[i:i + 3]
# given: {"a": 5, "b": 0}
# fails: range
export fn divides_by_zero(a: i32, b: i32) = a % b
export fn nested_updates(param p: Pair, param m: f64[2, 3]) {
    p.a[1] *= p.b
    m[0][1] = p.a[1]
    m[:, 2] -= p.a
    m[..., :2] /= 2 + p.b^2
    m[1] = 0.5 * m[0]
    return p, m
}
export fn integers_become_floats(param x: f64) {
    a = [1, 2, 3]
    a[0] = x
    return a
}
export fn a_field_rebinds_the_whole(p: Pair) {
    y = sum(p.a^2) * p.b
    p.b = 2 * p.b
    return grad(y * p.b * p.a[0], p)
}
export fn by_tuples(a: f64[2], b: f64) {
    y = sum(sin(a * b))
    t = (a * 2, b * 3)
    by_a, by_b = grad(y, (a, b))
    return by_a, by_b, jvp((y, a * b), (a, b), (a, 1.0))[1], grad(sum(t[0]) * t[1]^2, t[1])
}
export fn unpacking(param x: f64[3, 2]) {
    a, _, c = x
    p, q = a
    return p * q * c + sum((a, c, p))
}
export fn joins(param x: f64[3, 2, 2]) = concat([row * 2 for row in x], 1), stack([row for row in x], -1), concat([x[0, 0, 0], x[1, 1]])
export fn einsums(param a: f64[2, 3, 3], param b: f64[3, 2], param v: f64[3]) =
    einsum("...ij,j", a, v), einsum("bii->bi", a), einsum("ij", b), einsum("i,j,bij,kb->k", v, v, a, b), einsum("Ba->", b)
export fn batched_solves(param a: f64[2, 3, 3], param b: f64[2, 3, 2]) = solve(a + 3 * eye(3), b), cholesky(a @ a.T + eye(3))[1, 2, 2]
export fn shapes_compare(param x: f64[2, 3]) {
    assert shape(x) == (2, 3) and shape(x) != (2, 3, 1) and shape(x, -1) == 3
    return x * prod(shape(x))
}
export fn aranges(param x: f64) = x * arange(0.5, 2, 0.5) + arange(5, 0, -2) + arange(100000)[-3:]^2

# given: {"i": 2147483647, "x": [1e10, -1e10, "nan", -2.7]}
# expect: {"out0": -2147483648, "out1": [2147483647, -2147483648, 0, -2], "out2": 255, "out3": true}
export fn wraps_and_saturates(i: i32, x: f64[4]) = i + 1, i32(x), u8(i), i < 3000000000
# given: {"x": 1, "y": 0}
# expect: {"out0": 0.10000000149011612, "out1": 0.1, "out2": 0.1}
export fn literals_follow(x: f32, y: f64) = f64(x * 0.1), (x + y) * 0.1, (x + zeros(1))[0] * 0.1
# given: {"x": [1, 2, 3]}
# expect: {"out0": [1, 1, 2, 1, 2, 3], "out1": 0, "out2": [0, 2]}
export fn ragged_and_empty(x: f64[3]) =
    concat([x[:n] for n in range(1, 4)]), size([x[i] for i in range(0)]), [shape([[v, v] for v in x[:0]], k) for k in range(2)]
# given: {"x": 3, "shift": 2}
# fails: negative power
export fn fractional_power(x: f64, shift: i32) = x * 2^-shift
# given: {"n": [-3, 0, 2]}
# expect: {"out0": [-1, 1, 1], "out1": [8, 1, 4], "out2": [0.125, 1, 4]}
export fn whole_powers(n: i32[3]) = (-1)^n, 2^abs(n), 2.0^n
