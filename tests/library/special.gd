# Special functions over their whole range, against mpmath.

fn with_two_slopes(x) {
    y = [cbrt(x[0]), exp2(x[1]), log2(x[2]), log10(x[3]), asinh(x[4]), acosh(x[5]), atanh(x[6]), erfc(x[7]), sinc(x[8])]
    slope = grad(sum(y), x)
    return y, slope, jvp(slope, x, ones_like(x))
}

export fn whole_range_f32(x: f32[9, 4]) = with_two_slopes(x)

export fn whole_range_f64(x: f64[9, 4]) = with_two_slopes(x)

export fn sinc_to_fourth_order(x: f64[5]) {
    slope = grad(sum(sinc(x)), x)
    third = grad(sum(grad(sum(slope), x)), x)
    return third, grad(sum(third), x)
}

export fn ends_of_domains(x: f64[4]) = log2(x), cbrt(x), acosh(x), atanh(x), erfc(x), isinf(x), exp2(x)

export fn logs_added(a: f64[5], b: f64[5]) {
    slope = grad(sum(logaddexp(a, b)), a)
    return logaddexp(a, b), slope, grad(sum(slope), b)
}

export fn spreads(param x: f64[3, 4]) = concat([std(x, 1, ddof = 1), var(x, 0, ddof = 2), [std(x)], [std(x[0, 0] * ones(4))]])
