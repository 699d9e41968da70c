# The derivatives of lgamma, on both sides of zero. The expected values are mpmath's.

fn derivatives(x) {
    first = grad(sum(lgamma(x)), x)
    second = grad(sum(first), x)
    return first, second, grad(sum(second), x)
}

export fn in_f64(x: f64[10])
    -> (digamma: f64[10], trigamma: f64[10], tetragamma: f64[10]) = derivatives(x)

export fn in_f32(x: f32[10])
    -> (digamma: f32[10], trigamma: f32[10], tetragamma: f32[10]) = derivatives(x)
