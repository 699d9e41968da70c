# A simulated tumbling body with a gyro, an accelerometer and a compass, to try the filter on.
const DT = 0.01
const UP = [0.0, 0.0, 1.0]
const NORTH = [0.6, 0.0, -0.8]
const BIAS = [0.02, -0.03, 0.015]
const NOISE = 0.02

struct Readings { gyro: f32[3], up: f32[3], north: f32[3] }

# The first attitude, and the two directions that the sensors see.
export fn start() -> (rotation: f32[3, 3], up: f32[3], north: f32[3]) = so3_exp([0.4, -0.3, 0.6]), UP, NORTH

# Turns the body for one step, and reads its sensors.
export fn step(inout rotation: f32[3, 3], tick: i32) -> (readings: Readings) {
    rate = sin([0.7, 1.1, 0.4] * DT * tick + [0, 1, 2])
    rotation = rotation @ so3_exp(rate * DT)
    noise = NOISE * randn([3, 3], tick)
    return Readings(rate + BIAS + noise[0], UP @ rotation + noise[1], NORTH @ rotation + noise[2])
}

# How far an estimate is from the truth, in degrees and in degrees a second.
export fn miss(rotation: f32[3, 3], estimate: f32[3, 3], bias: f32[3]) -> (angle: f32, rate: f32) =
    norm(so3_log(rotation.T @ estimate)) * 180 / pi, norm(bias - BIAS) * 180 / pi
