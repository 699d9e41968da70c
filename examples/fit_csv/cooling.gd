# Fits Newton's law of cooling to a logged temperature, in one command:
#
#   gradc fit cooling.gd --data mug.csv room=20 excess=50 tau=100
#
# mug.csv is simulated: a room at 21.5, an excess of 63, a time constant of 840 s, and noise of 0.15.

# As many as the file has rows.
const N

# The residuals. `excess` is the temperature over the room's at time 0, and `tau` the time constant.
export fn misfit(param room: f64, param excess: f64, param tau: f64, time: f64[N], temperature: f64[N]) =
    room + excess * exp(-time / tau) - temperature
