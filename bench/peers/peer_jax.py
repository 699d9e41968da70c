"""JAX, compiled ahead of time: the faster of calls from Python and a loop in one program."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
import physics
from jax import Array, lax
from jax import numpy as jnp
from timing import microseconds_per_call, python_loop
from workloads import Measurement, Workload

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_cpu_enable_async_dispatch", False)
jax.config.update("jax_enable_compilation_cache", False)

OPS = physics.Ops(jnp.sin, jnp.cos, jnp.sqrt, lambda a, b: (a * b).sum(), list, jnp.stack)


def _cross_entropy(logits: Array, label: Array) -> Array:
    chosen = jax.nn.one_hot(label, logits.shape[-1], dtype=logits.dtype)
    return -(jax.nn.log_softmax(logits) * chosen).sum(-1).mean()


def mlp(w1: Array, b1: Array, w2: Array, b2: Array, x: Array, label: Array) -> Array:
    return _cross_entropy(jax.nn.relu(x @ w1 + b1) @ w2 + b2, label)


def sensor(
    w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, b3: Array, x: Array, label: Array
) -> Array:
    return _cross_entropy(jnp.tanh(jnp.tanh(x @ w1 + b1) @ w2 + b2) @ w3 + b3, label)


def attention(
    x: Array, wq: Array, wk: Array, wv: Array, wo: Array, target: Array, heads: int
) -> Array:
    q, k, v = ((x @ w).reshape(len(x), heads, -1).swapaxes(0, 1) for w in (wq, wk, wv))
    score = q @ k.mT * q.shape[-1] ** -0.5
    weight = jax.nn.softmax(jnp.where(jnp.tri(len(x), dtype=bool), score, -jnp.inf))
    mixed = (weight @ v).swapaxes(0, 1).reshape(x.shape)
    return ((mixed @ wo - target) ** 2).mean()


def cnn(
    x: Array, k1: Array, c1: Array, k2: Array, c2: Array, w: Array, b: Array, label: Array
) -> Array:
    # Channels last and pooling by reshape measured faster than NCHW reduce_window.
    x, layout = x.transpose(0, 2, 3, 1), ("NHWC", "OIHW", "NHWC")
    for kernel, bias in ((k1, c1), (k2, c2)):
        x = lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, None, layout)
        batch, side, _, channels = x.shape
        x = jax.nn.relu(x + bias).reshape(batch, side // 2, 2, side // 2, 2, channels)
        x = x.max((2, 4))
    return _cross_entropy(x.transpose(0, 3, 1, 2).reshape(batch, -1) @ w + b, label)


def gru(wx: Array, wh: Array, b: Array, xs: Array, target: Array) -> Array:
    def step(h: Array, a: Array) -> tuple[Array, None]:
        (ar, az, an), (gr, gz, gn) = jnp.split(a, 3), jnp.split(h @ wh, 3)
        r, z = jax.nn.sigmoid(ar + gr), jax.nn.sigmoid(az + gz)
        return (1 - z) * jnp.tanh(an + r * gn) + z * h, None

    h, _ = lax.scan(step, jnp.zeros_like(target), xs @ wx + b)
    return ((h - target) ** 2).sum()


def gmm(alpha: Array, mu: Array, q: Array, l: Array, x: Array) -> Array:  # noqa: E741, RUF100
    factor = jax.vmap(jnp.diag)(jnp.exp(q)) + jnp.tril(l, -1)
    whitened = (x - mu[:, None]) @ factor.mT
    score = (alpha + q.sum(1))[:, None] - 0.5 * (whitened**2).sum(2)
    return jax.nn.logsumexp(score, 0).sum() - len(x) * jax.nn.logsumexp(alpha)


def rollout(x0: Array, u: Array) -> Array:
    # Recomputing each step measured twice as fast as storing its intermediates.
    step = jax.checkpoint(partial(physics.cartpole_step, OPS), prevent_cse=False)
    return lax.scan(step, x0, u)[1].sum()


MODELS: dict[str, Callable[..., Array]] = {
    "mlp": mlp,
    "sensor": sensor,
    "attention": attention,
    "cnn": cnn,
    "gru": gru,
    "gmm": gmm,
    "reproject": partial(physics.reproject, OPS),
    "quadrotor": partial(physics.quadrotor, OPS),
    "rollout": rollout,
}


def _differentiate(workload: Workload) -> Callable[[dict], tuple]:
    """Return a function from the inputs by name to the value and derivatives."""
    model = MODELS[workload.name]
    if "HEADS" in workload.sizes:
        model = partial(model, heads=workload.sizes["HEADS"])
    derivative = jax.jacfwd if workload.name == "quadrotor" else jax.jacrev

    def function(inputs: dict) -> tuple:
        def value_twice(wrt: dict) -> tuple[Array, Array]:
            value = model(**(inputs | wrt))
            return value, value

        transform = derivative if workload.jacobian else jax.grad
        wrt = {name: inputs[name] for name in workload.wrt}
        derivatives, value = transform(value_twice, has_aux=True)(wrt)
        return value, *(derivatives[name] for name in workload.wrt)

    return function


def _repeat(function: Callable, inputs: dict, results: tuple, zero: Array, count: int) -> tuple:
    """Call `function` `count` times in one program.

    One element of each float input gains `zero` times the last value. XLA cannot
    know that this changes nothing, so it cannot hoist work out of the loop.
    """

    def body(_: Array, carry: tuple) -> tuple:
        inputs, results = carry
        nudge = zero * results[0].ravel()[0]
        inputs = {
            name: array if name == "label" else array.at[(0,) * array.ndim].add(nudge)
            for name, array in inputs.items()
        }
        return inputs, function(inputs)

    return lax.fori_loop(0, count, body, (inputs, results))[1]


def measure(workload: Workload) -> Measurement:
    jax.config.update("jax_enable_x64", workload.dtype is np.float64)
    inputs = jax.device_put(workload.inputs())
    function = _differentiate(workload)
    executable = jax.jit(function).lower(inputs).compile()
    results = executable(inputs)
    call = python_loop(lambda: executable(inputs)[0].block_until_ready())

    repeat = jax.jit(partial(_repeat, function))
    blank, zero = jax.tree.map(jnp.zeros_like, results), workload.dtype(0)

    def run(count: int) -> tuple:
        return jax.block_until_ready(repeat(inputs, blank, zero, count))

    for looped, single in zip(run(2), results, strict=True):
        np.testing.assert_allclose(looped, single, atol=1e-4 * abs(single).max())
    time = min(microseconds_per_call(call), microseconds_per_call(run))
    return [np.asarray(result) for result in results], time
