# The calibrated sensor. calibrate.py gives the consts their values.
import "thermistor.gd"

const LAW
const W
const B
const V

export fn celsius(reading: f32) -> f32 =
    beta_law(f32(LAW), reading) + correction(f32(W), f32(B), f32(V), reading)
