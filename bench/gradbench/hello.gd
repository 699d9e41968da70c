# A square and its slope, to try the protocol.

export fn square(x: f64) -> f64 = x^2
export fn twice(x: f64) -> f64 = grad(square(x), x)
