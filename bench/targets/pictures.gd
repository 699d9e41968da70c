# Convolutions.
export fn plain(x: f32[32, 8, 28, 28], k1: f32[16, 8, 3, 3], k2: f32[16, 16, 3, 3]) =
    grad(mean(conv2d(tanh(conv2d(x, k1, padding = 1)), k2)^2), k1, k2)
