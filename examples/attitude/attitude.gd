# An error-state extended Kalman filter for attitude and gyro bias, in single precision.
# The error is six numbers: a small rotation in the body's frame, then a change of bias.
# Both Jacobians are taken from the model, at an error of zero.
const GYRO_NOISE = 0.002  # rad / sqrt(s)
const BIAS_DRIFT = 1e-4   # rad / s / sqrt(s)

# `rotation` takes the body's frame to the world's.
struct Filter { rotation: f32[3, 3], bias: f32[3], covariance: f32[6, 6] }

fn with_error(filter, error) = filter.rotation @ so3_exp(error[:3]), filter.bias + error[3:]

fn diagonal(of_rotation, of_bias) = diag(concat([full(3, of_rotation), full(3, of_bias)]))

# One Newton step towards the nearest rotation, which stops rounding errors from building up.
fn squared_up(r) = r @ (1.5 * eye(3) - 0.5 * r.T @ r)

# A filter that knows little.
export fn start() -> (filter: Filter) = Filter(eye(3), zeros(3), diagonal(1.0, 0.1^2))

# Moves on by `dt` seconds, given the gyro's reading in radians a second.
export fn predict(inout filter: Filter, gyro: f32[3], dt: f32) {
    next = filter.rotation @ so3_exp((gyro - filter.bias) * dt)

    error = zeros(6)
    rotation, bias = with_error(filter, error)
    drift = so3_log(next.T @ rotation @ so3_exp((gyro - bias) * dt))
    f = jacobian(concat([drift, bias - filter.bias]), error)

    filter.rotation = squared_up(next)
    filter.covariance = f @ filter.covariance @ f.T + diagonal(GYRO_NOISE^2, BIAS_DRIFT^2) * dt
}

# Takes in a reading of a direction that is known in the world, such as gravity's or north.
# `noise` is the standard deviation in radians. A bad reading fails, and leaves the filter alone.
export fn correct(inout filter: Filter, reading: f32[3], direction: f32[3], noise: f32) {
    assert all(isfinite(reading)) and norm(reading) > 0, "the reading has no direction"
    error = zeros(6)
    rotation, _ = with_error(filter, error)
    expected = rotation.T @ direction
    h = jacobian(expected, error)

    p = filter.covariance
    gain = solve(h @ p @ h.T + noise^2 * eye(3), h @ p).T
    filter.rotation, filter.bias = with_error(filter, gain @ (reading / norm(reading) - expected))

    # Joseph's form keeps the covariance positive in single precision.
    kept = eye(6) - gain @ h
    filter.covariance = kept @ p @ kept.T + noise^2 * gain @ gain.T
}
