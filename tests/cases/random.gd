# rand and randn. These numbers are part of the language.

# Philox's known answer for a counter and key of zeros is 6627e8d5 e169c58d bc57ac4c 9b00dbd8.
# given: {"seed": 0}
# expect: {"out": [6694888, 14772677, 12343212, 10158299]}
export fn known_answer(seed: i32) -> i32[4] = i32(rand(4, seed) * 2^24)
# given: {"a": -81985529216486896, "b": 5000000000}
# expect: {"out": [[0.23867527715202164, 0.6957874722449836, 0.5590905036501569], [0.8601121636998751, 0.7676205552963808, 0.5186316183510159]]}
export fn wide_seeds(a: i64, b: i64) -> f64[2, 3] = rand([2, 3], (a, b))
# given: {"seed": [-3, 7]}
# expect: {"out": [1.7533212018753583, -0.8952209607518545, -0.8064682513353926]}
export fn normal(seed: i32[2]) -> f64[3] = randn(3, seed)
# given: {"seed": [-3, 7], "scale": 1}
# expect: {"out": [1.7533212, -0.895221, -0.8064683]}
export fn normal_f32(seed: i32[2], scale: f32) = scale * randn(3, seed)
# given: {"seed": -5}
# expect: {"out": [true, true, true, true, true]}
export fn one_sequence(seed: i32) = [
    all(rand(5, seed) == rand(9, -5)[:5]),
    all(rand(5, seed) == rand(5, (i64(seed), 0))),
    all(rand(5, seed) != rand(5, (seed, 1))),
    rand([], seed) == rand(1, seed)[0],
    size(randn([2, 0], seed)) == 0,
]
# given: {"seed": 11, "tolerance": 0.03}
# expect: {"out": true}
export fn moments(seed: i32, tolerance: f32) {
    u, x = rand(40000, seed), randn(40000, seed)
    found = [mean(u), 12 * var(u), mean(x), var(x), mean(x^4) / 9, mean(x[1:] * x[:-1]), mean(u * x)]
    return all(abs(found - [0.5, 1, 0, 1, 1 / 3, 0, 0]) < tolerance) and min(u) >= 0 and max(u) < 1
}
# given: {"x": 2}
# expect: {"out": 34.77770968189007, "d_x": 17.388854840945037}
export fn seeded_by_counter(param x: f64) {
    total = 0
    for t in range(30) { total += x * rand([], (9, t)) }
    return total
}
