# Differential equations. A method is a function step(x, t, h) that gives the next state and an estimate of its error.

const _DORMAND_PRINCE = [
    [0, 0, 0, 0, 0, 0, 0],
    [1 / 5, 0, 0, 0, 0, 0, 0],
    [3 / 40, 9 / 40, 0, 0, 0, 0, 0],
    [44 / 45, -56 / 15, 32 / 9, 0, 0, 0, 0],
    [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0, 0],
    [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0, 0],
    [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84, 0],
]

# Explicit, of order 5.
fn _dormand_prince(rate, x, t, h) {
    weights, nodes = _like(_DORMAND_PRINCE, x), _like([0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1], x)
    rates = _like(zeros([7, size(x)]), x)
    for i in range(7) { rates[i] = rate(x + h * (weights[i] @ rates), t + h * nodes[i]) }
    errors = _like([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40], x)
    return x + h * (weights[6] @ rates), h * (errors @ rates)
}

const _RODAS_STATES = [
    [0, 0, 0, 0, 0, 0],
    [1.544, 0, 0, 0, 0, 0],
    [0.9466785280815826, 0.2557011698983284, 0, 0, 0, 0],
    [3.314825187068521, 2.896124015972201, 0.9986419139977817, 0, 0, 0],
    [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950, 0, 0],
    [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950, 1, 0],
]

const _RODAS_COUPLINGS = [
    [0, 0, 0, 0, 0, 0],
    [-5.6688, 0, 0, 0, 0, 0],
    [-2.430093356833875, -0.2063599157091915, 0, 0, 0, 0],
    [-0.1073529058151375, -9.594562251023355, -20.47028614809616, 0, 0, 0],
    [7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160, 0, 0],
    [8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054, 0],
]

# Hairer and Wanner's Rosenbrock method: of order 4, L-stable and stiffly accurate, with one factorisation and no iteration.
fn _rodas(rate, x, t, h) {
    weights, couplings = _like(_RODAS_STATES, x), _like(_RODAS_COUPLINGS, x)
    nodes, drifts = _like([0, 0.386, 0.21, 0.63, 1, 1], x), _like([0.25, -0.1043, 0.1035, -0.0362, 0, 0], x)
    matrix = 4 * _like(eye(size(x)), x) - h * _finite_part(jacobian(rate, 0)(x, t))
    drift = h * _finite_part(jacobian(rate, 1)(x, t))
    moves = _like(zeros([6, size(x)]), x)
    for i in range(6) {
        slope = rate(x + weights[i] @ moves, t + h * nodes[i]) + drifts[i] * drift
        moves[i] = solve(matrix, h * slope + couplings[i] @ moves)
    }
    return x + weights[5] @ moves + moves[5], moves[5]
}

fn _finite_part(x) = where(isfinite(x), x, 0)
