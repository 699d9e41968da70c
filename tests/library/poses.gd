# Poses against the series of the matrix exponential, and quaternions against SciPy.

export fn twisted(t: f64[6]) {
    back = jacobian(se3_log(se3_exp(t)), t)
    return se3_exp(t), hessian(sum(se3_exp(t)[:3, 3] * [1, 2, 3]), t), back, jvp(back, t, ones(6))
}

export fn quaternions(w: f64[4, 3], v: f64[3]) {
    q = quat_from_rotvec(w)
    back = quat_to_rotvec(-2 * q)
    return q, back, grad(sum(back), w), quat_mul(q, quat_conj(q[2])), quat_rotate(q, v), quat_to_matrix(q),
        quat_from_matrix(so3_exp(w)), hat(w) @ v, vee(hat(w)), se3_log(se3_exp(concat([w, w + v], 1)))
}
