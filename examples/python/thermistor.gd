# A thermistor in a voltage divider. A reading is the converter's count, as a fraction of its range.

# The beta law, from the temperature in kelvin at half range and beta in thousands of kelvin.
fn beta_law(law, reading) = 1 / (1 / law[0] + log(reading / (1 - reading)) / (1000 * law[1])) - 273.15

# A small network learns what the law misses.
fn correction(w, b, v, reading) = dot(v, tanh(w * (4 * reading - 2) + b))

const N
const WIDTH = 8

# The law's errors, and their derivatives for a least-squares solver.
export fn misses(law: f64[2], readings: f64[N], celsius: f64[N]) -> (errors: f64[N], slopes: f64[N, 2]) {
    errors = beta_law(law, readings) - celsius
    return errors, jacobian(errors, law)
}

struct Net { w: f64[WIDTH], b: f64[WIDTH], v: f64[WIDTH] }

export fn corrections(param net: Net, readings: f64[N]) =
    [correction(net.w, net.b, net.v, reading) for reading in readings]
