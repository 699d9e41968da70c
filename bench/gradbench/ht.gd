# Hand tracking: how far N measured points are from a posed skin of M vertices over B bones.
# Each point matches a vertex; or with SPOTS, a spot on one of T triangles.

const N
const M
const T
const B
const SPOTS
const MIRRORED

# A turn about x, and then one about z.
fn joint(bend, spread) {
    c, s, C, S = cos(bend), sin(bend), cos(spread), sin(spread)
    return [[C, -S * c, S * s, 0], [S, C * c, -C * s, 0], [0, s, c, 0], [0, 0, 0, 1]]
}

# After the wrist each finger has four bones, of which the last three bend, and the second spreads.
fn joints(fingers) {
    bend, spread = zeros(B), zeros(B)
    bend[2:21:4], spread[2:21:4], bend[3:21:4], bend[4:21:4] = reshape(fingers, [5, 4]).T
    return [joint(bend[b], spread[b]) for b in range(B)]
}

# `theta` is the hand's rotation vector, its position, and four angles for each finger.
fn skin(theta, parents, base_relatives, inverse_base_absolutes, base_positions, weights) {
    relative = base_relatives @ joints(theta[6:])
    # Row 0 stands for the root's parent, whose number is -1.
    frames = [eye(4) for _ in range(B + 1)]
    for b in range(B) { frames[b + 1] = frames[parents[b] + 1] @ relative[b] }
    moves = (frames[1:] @ inverse_base_absolutes)[:, :3]
    vertices = einsum("mij,mj->mi", einsum("mb,bij->mij", weights, moves), base_positions)
    if MIRRORED == 1 { vertices *= [-1, 1, 1] }
    return vertices @ so3_exp(theta[:3]).T + theta[3:6]
}

fn matched(vertices, us, triangles, correspondences) {
    if SPOTS == 0 { return vertices[correspondences] }
    shares = concat([us, 1 - sum(us, axis = 1)[:, None]], axis = 1)
    return sum(shares[..., None] * vertices[triangles[correspondences]], axis = 1)
}

export fn objective(
    theta: f64[26], us: f64[N, 2], points: f64[N, 3], correspondences: i32[N], triangles: i32[T, 3], parents: i32[B],
    base_relatives: f64[B, 4, 4], inverse_base_absolutes: f64[B, 4, 4], base_positions: f64[M, 4], weights: f64[M, B],
) -> f64[N, 3] {
    vertices = skin(theta, parents, base_relatives, inverse_base_absolutes, base_positions, weights)
    return points - matched(vertices, us, triangles, correspondences)
}

export fn columns(
    theta: f64[26], us: f64[N, 2], points: f64[N, 3], correspondences: i32[N], triangles: i32[T, 3], parents: i32[B],
    base_relatives: f64[B, 4, 4], inverse_base_absolutes: f64[B, 4, 4], base_positions: f64[M, 4], weights: f64[M, B],
) -> f64[N, 3, 26 + 2 * SPOTS] {
    # A point depends only on its own row of `us`, so one shift of them all gives those two columns.
    shift = zeros(2)
    misses = objective(theta, us + shift, points, correspondences, triangles, parents,
                       base_relatives, inverse_base_absolutes, base_positions, weights)
    if SPOTS == 0 { return jacobian(misses, theta) }
    return concat(jacobian(misses, shift, theta), axis = 2)
}
