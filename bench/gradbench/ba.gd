# Bundle adjustment: the errors of P sightings of M points by N cameras.

const N
const M
const P

# A camera is a rotation vector, a centre, a focal length, a principal point and two radial terms.
fn miss(camera, point, weight, feature) {
    seen = so3_exp(camera[:3]) @ (point - camera[3:6])
    flat = seen[:2] / seen[2]
    r2 = sum(flat^2)
    pixel = camera[6] * (1 + camera[9] * r2 + camera[10] * r2^2) * flat + camera[7:9]
    return weight * (pixel - feature)
}

fn penalty(weight) = 1 - weight^2

fn block(camera, point, weight, feature) {
    by_camera, by_point, by_weight = jacobian(miss(camera, point, weight, feature), camera, point, weight)
    return concat([by_camera, by_point, by_weight[:, None]], axis = 1)
}

export fn objective(cameras: f64[N, 11], points: f64[M, 3], weights: f64[P], pairs: i32[P, 2], features: f64[P, 2])
    -> (misses: f64[P, 2], penalties: f64[P]) =
    [miss(cameras[pairs[i, 0]], points[pairs[i, 1]], weights[i], features[i]) for i in range(P)], penalty(weights)

# All that is not zero in the Jacobian.
export fn blocks(cameras: f64[N, 11], points: f64[M, 3], weights: f64[P], pairs: i32[P, 2], features: f64[P, 2])
    -> (misses: f64[P, 2, 15], penalties: f64[P]) =
    [block(cameras[pairs[i, 0]], points[pairs[i, 1]], weights[i], features[i]) for i in range(P)],
    [grad(penalty)(weight) for weight in weights]
