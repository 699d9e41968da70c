# Losses and optimisers.

fn _check_same_shape(a, b, name) {
    assert shape(a) == shape(b), _text(name, " needs two tensors of one shape, not ", _type(a), " and ", _type(b))
}

# Scales before it adds, so that losses near the largest float have a finite mean.
fn _mean_loss(losses) = sum(losses * (1 / size(losses)))

# The mean of the squared differences.
fn mse(a, b) {
    _ = _check_same_shape(a, b, "mse")
    return mean(_real(a - b)^2)
}

# The mean of a loss that is half the squared difference up to `delta`, and a straight line beyond.
fn huber(a, b, delta = 1) {
    _ = _check_same_shape(a, b, "huber")
    if _is_constant(delta) { assert all(delta > 0), _text("huber needs a positive `delta`, not ", delta) }
    d = _real(a - b)
    return mean(where(abs(d) < delta, 0.5 * d * d, delta * (abs(d) - 0.5 * delta)))
}

# The mean binary cross-entropy of `sigmoid(scores)` against targets from 0 to 1.
fn sigmoid_cross_entropy(scores, target) {
    _ = _check_same_shape(scores, target, "sigmoid_cross_entropy")
    x = _real(scores)
    # The first form does not cancel for large scores; the second has no kink at 0.
    return _mean_loss(with_gradient(mul_or_zero(x, (x > 0) - target) + softplus(-abs(x)), softplus(x) - x * target))
}

# The mean over rows of `-log_softmax(scores)[label]`. A label outside the last axis is a range error.
fn softmax_cross_entropy(scores, label) {
    assert not _is_float(label),
        _text("labels must be integers, not ", _type(label), "; cross_entropy_with_logits takes probabilities")
    assert rank(scores) > 0 and shape(label) == shape(scores)[:-1],
        _text("the scores ", _type(scores), " need one label for each row, not ", _type(label))
    x = _real(scores)
    chosen = take_along_axis(x, _check_index(label, shape(x, -1))[..., None], -1)
    return _mean_loss(-_log_probability(chosen, x, -1))
}

# The mean over rows of `-sum(target * log(p))`, to which a zero target adds 0.
fn cross_entropy(p, target) {
    _ = _check_same_shape(p, target, "cross_entropy")
    return _surprise(log(p), target)
}

# The mean over rows of `-sum(target * log_softmax(scores))`; without `normalize`, of `-sum(target * scores)`.
fn cross_entropy_with_logits(scores, target, normalize = true) {
    _ = _check_same_shape(scores, target, "cross_entropy_with_logits")
    if normalize { scores = log_softmax(scores) }
    return _surprise(scores, target)
}

# A zero target is masked only where it must be, so that it keeps its own gradient elsewhere.
fn _surprise(log_p, target) = _mean_loss(-sum(where(target == 0 and not isfinite(log_p), 0, target * log_p), -1))

fn _check_update(p, other, name) {
    assert rank(other) == 0 or shape(p) == shape(other),
        _text("`", name, "` must have the shape of the parameter, ", _type(p), ", not ", _type(other))
    return other
}

# One step of gradient descent with momentum. Gives the new parameters `p` and velocity `v`.
fn sgd(p, g, v, rate, momentum = 0.9) {
    _ = _map(_check_update, p, g, "g"), _map(_check_update, p, v, "v")
    v = momentum * v + g
    return p - rate * v, v
}

# Step number `step`, from 1, of Adam. Gives the new parameters `p` and moments `m` and `v`.
fn adam(p, g, m, v, step, rate = 1e-3, beta1 = 0.9, beta2 = 0.999, eps = 1e-8) {
    _ = _map(_check_update, p, g, "g"), _map(_check_update, p, m, "m"), _map(_check_update, p, v, "v")
    assert step >= 1, "adam counts its `step` from 1"
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g * g
    # 1 - beta^step, in a form that does not cancel in f32.
    step = _like(step, _real(_leaves(p)[0]))
    bias1, bias2 = -expm1(step * log(beta1)), -expm1(step * log(beta2))
    return p - rate / bias1 * m / (sqrt(v) * rsqrt(bias2) + eps), m, v
}
