# Poses and quaternions. Leading axes are a batch.

fn _check_last_axes(x, sizes, name, what) {
    assert shape(x)[-size(sizes):] == sizes, _text(name, " needs ", what, ", not ", _type(x))
    return _real(x)
}

# The skew matrix for which `hat(w) @ v` is `cross(w, v)`.
fn hat(w) {
    w = _check_last_axes(w, [3], "hat", "a vector of length 3")
    x, y, z = w[..., 0], w[..., 1], w[..., 2]
    zero = zeros_like(x)
    return _matrix_of((zero, -z, y, z, zero, -x, -y, x, zero), 3)
}

# The inverse of `hat`; of any other 3 x 3 matrix, that of its skew part.
fn vee(m) {
    m = _check_last_axes(m, [3, 3], "vee", "a 3 x 3 matrix")
    return stack([m[..., 2, 1] - m[..., 1, 2], m[..., 0, 2] - m[..., 2, 0], m[..., 1, 0] - m[..., 0, 1]], -1) / 2
}

fn _matrix_of(entries, n) = reshape(stack(entries, -1), concat([shape(entries[0]), n, n]))

# Stumpff's function of order 0 to 3 for any `z` from 0 up. The series reaches far from zero, because the
# higher derivatives of the closed forms cancel badly there.
fn _stumpff(k, z) {
    is_near = z < 4
    far = where(is_near, 4, z)
    t = sqrt(far)
    closed = (cos(t), sin(t) / t, 2 * sin(t / 2)^2 / far, (1 - sin(t) / t) / far)[k]
    return where(is_near, _stumpff_series(k, where(is_near, z, 0)), closed)
}

# The 4 x 4 pose that a `twist` reaches in unit time: its rotation vector, then its velocity.
fn se3_exp(twist) {
    twist = _check_last_axes(twist, [6], "se3_exp", "a vector of length 6, rotation then translation")
    w, v = twist[..., :3], twist[..., 3:]
    angle_squared, turned = sum(w * w, -1, true), cross(w, v)
    position = v + _stumpff(2, angle_squared) * turned + _stumpff(3, angle_squared) * cross(w, turned)
    last_row = broadcast_to(_like([0, 0, 0, 1], twist), concat([shape(twist)[:-1], 1, 4]))
    return concat([concat([so3_exp(w), position[..., None]], -1), last_row], -2)
}

# The twist, rotation then velocity, of the 4 x 4 pose `T`: the inverse of `se3_exp`.
fn se3_log(T) {
    T = _check_last_axes(T, [4, 4], "se3_log", "a 4 x 4 matrix")
    w, position = so3_log(T[..., :3, :3]), T[..., :3, 3]
    # For half the angle, h, the factor is (1 - h / tan(h)) / 4h^2. As h is at most pi / 2, the series do.
    z, turned = sum(w * w, -1, true) / 4, cross(w, position)
    factor = (_stumpff_series(2, z) - _stumpff_series(3, z)) / (4 * _stumpff_series(1, z))
    return concat([w, position - turned / 2 + factor * cross(w, turned)], -1)
}

fn _quaternion_parts(q, name) {
    q = _check_last_axes(q, [4], name, "a quaternion [w, x, y, z]")
    return q[..., :1], q[..., 1:]
}

# Hamilton's product: the rotation `b`, then `a`.
fn quat_mul(a, b) {
    aw, av = _quaternion_parts(a, "quat_mul")
    bw, bv = _quaternion_parts(b, "quat_mul")
    return concat([aw * bw - sum(av * bv, -1, true), aw * bv + bw * av + cross(av, bv)], -1)
}

# The conjugate, which for a unit quaternion is the opposite rotation.
fn quat_conj(q) {
    w, v = _quaternion_parts(q, "quat_conj")
    return concat([w, -v], -1)
}

# The vector `v` turned by the unit quaternion `q`.
fn quat_rotate(q, v) {
    w, axis = _quaternion_parts(q, "quat_rotate")
    turned = 2 * cross(axis, _check_last_axes(v, [3], "quat_rotate", "a vector of length 3 to turn"))
    return v + w * turned + cross(axis, turned)
}

# The unit quaternion that turns by `norm(w)` radians about `w`.
fn quat_from_rotvec(w) {
    w = _check_last_axes(w, [3], "quat_from_rotvec", "a vector of length 3")
    half_squared = sum(w * w, -1, true) / 4
    return concat([_stumpff(0, half_squared), _stumpff(1, half_squared) / 2 * w], -1)
}

# The rotation vector, at most pi long, of a quaternion of any length but 0.
fn quat_to_rotvec(q) {
    w, v = _quaternion_parts(q, "quat_to_rotvec")
    w, v = where(w < 0, -w, w), where(w < 0, -v, v)
    sine_squared = sum(v * v, -1, true)
    is_near = sine_squared < 0.01 * w * w
    cosine, sine = where(is_near, w, 1), sqrt(where(is_near, 1, sine_squared))
    return 2 * v * where(is_near, _polynomial(sine_squared / cosine^2, _ATANC) / cosine, atan2(sine, w) / sine)
}

# The rotation matrix of the unit quaternion `q`.
fn quat_to_matrix(q) {
    q = _check_last_axes(q, [4], "quat_to_matrix", "a quaternion [w, x, y, z]")
    w, x, y, z = q[..., 0], q[..., 1], q[..., 2], q[..., 3]
    return _matrix_of((1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y),
                       2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x),
                       2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)), 3)
}

# The unit quaternion, with `w` not negative, of the rotation matrix `R`.
fn quat_from_matrix(R) = quat_from_rotvec(so3_log(_check_last_axes(R, [3, 3], "quat_from_matrix", "a 3 x 3 matrix")))
