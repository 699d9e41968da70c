# Chains of `if` that are too long to be nested whole, or to have values stored through them.

export fn early_returns(param x: f64) {
    y = x
    y = sin(y) + x / 8; if x < 1 { return y * x }
    y = sin(y) + x / 8; if x < 2 { return y * x }
    y = sin(y) + x / 8; if x < 3 { return y * x }
    y = sin(y) + x / 8; if x < 4 { return y * x }
    y = sin(y) + x / 8; if x < 5 { return y * x }
    y = sin(y) + x / 8; if x < 6 { return y * x }
    y = sin(y) + x / 8; if x < 7 { return y * x }
    y = sin(y) + x / 8; if x < 8 { return y * x }
    y = sin(y) + x / 8; if x < 9 { return y * x }
    y = sin(y) + x / 8; if x < 10 { return y * x }
    y = sin(y) + x / 8; if x < 11 { return y * x }
    y = sin(y) + x / 8; if x < 12 { return y * x }
    y = sin(y) + x / 8; if x < 13 { return y * x }
    y = sin(y) + x / 8; if x < 14 { return y * x }
    y = sin(y) + x / 8; if x < 15 { return y * x }
    y = sin(y) + x / 8; if x < 16 { return y * x }
    y = sin(y) + x / 8; if x < 17 { return y * x }
    y = sin(y) + x / 8; if x < 18 { return y * x }
    y = sin(y) + x / 8; if x < 19 { return y * x }
    y = sin(y) + x / 8; if x < 20 { return y * x }
    y = sin(y) + x / 8; if x < 21 { return y * x }
    y = sin(y) + x / 8; if x < 22 { return y * x }
    y = sin(y) + x / 8; if x < 23 { return y * x }
    y = sin(y) + x / 8; if x < 24 { return y * x }
    y = sin(y) + x / 8; if x < 25 { return y * x }
    y = sin(y) + x / 8; if x < 26 { return y * x }
    y = sin(y) + x / 8; if x < 27 { return y * x }
    y = sin(y) + x / 8; if x < 28 { return y * x }
    y = sin(y) + x / 8; if x < 29 { return y * x }
    y = sin(y) + x / 8; if x < 30 { return y * x }
    y = sin(y) + x / 8; if x < 31 { return y * x }
    y = sin(y) + x / 8; if x < 32 { return y * x }
    y = sin(y) + x / 8; if x < 33 { return y * x }
    y = sin(y) + x / 8; if x < 34 { return y * x }
    y = sin(y) + x / 8; if x < 35 { return y * x }
    y = sin(y) + x / 8; if x < 36 { return y * x }
    return y
}

export fn else_ifs(param x: f64) {
    y = x
    if x < 1 { y = sin(1 * x) * exp(-x / 9) }
    else if x < 2 { y = sin(2 * x) * exp(-x / 9) }
    else if x < 3 { y = sin(3 * x) * exp(-x / 9) }
    else if x < 4 { y = sin(4 * x) * exp(-x / 9) }
    else if x < 5 { y = sin(5 * x) * exp(-x / 9) }
    else if x < 6 { y = sin(6 * x) * exp(-x / 9) }
    else if x < 7 { y = sin(7 * x) * exp(-x / 9) }
    else if x < 8 { y = sin(8 * x) * exp(-x / 9) }
    else if x < 9 { y = sin(9 * x) * exp(-x / 9) }
    else if x < 10 { y = sin(10 * x) * exp(-x / 9) }
    else if x < 11 { y = sin(11 * x) * exp(-x / 9) }
    else if x < 12 { y = sin(12 * x) * exp(-x / 9) }
    else if x < 13 { y = sin(13 * x) * exp(-x / 9) }
    else if x < 14 { y = sin(14 * x) * exp(-x / 9) }
    else if x < 15 { y = sin(15 * x) * exp(-x / 9) }
    else if x < 16 { y = sin(16 * x) * exp(-x / 9) }
    else if x < 17 { y = sin(17 * x) * exp(-x / 9) }
    else if x < 18 { y = sin(18 * x) * exp(-x / 9) }
    else if x < 19 { y = sin(19 * x) * exp(-x / 9) }
    else if x < 20 { y = sin(20 * x) * exp(-x / 9) }
    else if x < 21 { y = sin(21 * x) * exp(-x / 9) }
    else if x < 22 { y = sin(22 * x) * exp(-x / 9) }
    else if x < 23 { y = sin(23 * x) * exp(-x / 9) }
    else if x < 24 { y = sin(24 * x) * exp(-x / 9) }
    else if x < 25 { y = sin(25 * x) * exp(-x / 9) }
    else if x < 26 { y = sin(26 * x) * exp(-x / 9) }
    else if x < 27 { y = sin(27 * x) * exp(-x / 9) }
    else if x < 28 { y = sin(28 * x) * exp(-x / 9) }
    else if x < 29 { y = sin(29 * x) * exp(-x / 9) }
    else if x < 30 { y = sin(30 * x) * exp(-x / 9) }
    else if x < 31 { y = sin(31 * x) * exp(-x / 9) }
    else if x < 32 { y = sin(32 * x) * exp(-x / 9) }
    else if x < 33 { y = sin(33 * x) * exp(-x / 9) }
    else if x < 34 { y = sin(34 * x) * exp(-x / 9) }
    else if x < 35 { y = sin(35 * x) * exp(-x / 9) }
    else if x < 36 { y = sin(36 * x) * exp(-x / 9) }
    return y
}

# The literals take the type of the last result, f32, in which the sum is rounded.
fn band(x, otherwise) {
    if x < 1 { return 1 }; if x < 2 { return 2 }; if x < 3 { return 3 }; if x < 4 { return 4 }
    if x < 5 { return 5 }; if x < 6 { return 6 }; if x < 7 { return 7 }; if x < 8 { return 8 }
    if x < 9 { return 9 }; if x < 10 { return 10 }; if x < 11 { return 11 }; if x < 12 { return 12 }
    if x < 13 { return 13 }; if x < 14 { return 14 }; if x < 15 { return 15 }; if x < 16 { return 16 }
    if x < 17 { return 17 }; if x < 18 { return 18 }; if x < 19 { return 19 }; if x < 20 { return 20 }
    if x < 21 { return 21 }; if x < 22 { return 22 }; if x < 23 { return 23 }; if x < 24 { return 24 }
    if x < 25 { return 25 }; if x < 26 { return 26 }; if x < 27 { return 27 }; if x < 28 { return 28 }
    if x < 29 { return 29 }; if x < 30 { return 30 }; if x < 31 { return 31 }; if x < 32 { return 32 }
    if x < 33 { return 33 }; if x < 34 { return 34 }; if x < 35 { return 35 }; if x < 36 { return 36 }
    return otherwise
}

export fn literal_results(x: f64, y: f32) = band(x, y) + 1e-9
