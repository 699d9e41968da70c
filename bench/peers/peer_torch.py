"""PyTorch, eager. In float64 it is also the reference."""

from collections.abc import Callable
from functools import partial

import numpy as np
import physics
import torch
from timing import microseconds_per_call, python_loop
from torch import Tensor
from torch.nn import functional
from workloads import Measurement, Workload

torch.set_num_threads(1)

OPS = physics.Ops(torch.sin, torch.cos, torch.sqrt, torch.dot, torch.unbind, torch.stack)


def mlp(w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, x: Tensor, label: Tensor) -> Tensor:
    hidden = torch.addmm(b1, x, w1).relu()
    return functional.cross_entropy(torch.addmm(b2, hidden, w2), label)


def sensor(
    w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, w3: Tensor, b3: Tensor, x: Tensor, label: Tensor
) -> Tensor:
    hidden = torch.tanh(torch.tanh(x @ w1 + b1) @ w2 + b2)
    return functional.cross_entropy(hidden @ w3 + b3, label)


def attention(
    x: Tensor, wq: Tensor, wk: Tensor, wv: Tensor, wo: Tensor, target: Tensor, heads: int
) -> Tensor:
    q, k, v = ((x @ w).view(1, len(x), heads, -1).transpose(1, 2) for w in (wq, wk, wv))
    mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    return functional.mse_loss(mixed.transpose(1, 2).reshape(x.shape) @ wo, target)


def cnn(
    x: Tensor, k1: Tensor, c1: Tensor, k2: Tensor, c2: Tensor, w: Tensor, b: Tensor, label: Tensor
) -> Tensor:
    for kernel, bias in ((k1, c1), (k2, c2)):
        x = functional.conv2d(x, kernel, bias, padding=1).relu()
        x = functional.max_pool2d(x, 2)
    return functional.cross_entropy(torch.addmm(b, x.flatten(1), w), label)


def gru(wx: Tensor, wh: Tensor, b: Tensor, xs: Tensor, target: Tensor) -> Tensor:
    h = torch.zeros_like(target)
    for a in torch.addmm(b, xs, wx):
        (ar, az, an), (gr, gz, gn) = a.chunk(3), (h @ wh).chunk(3)
        r, z = torch.sigmoid(ar + gr), torch.sigmoid(az + gz)
        h = (1 - z) * torch.tanh(an + r * gn) + z * h
    return (h - target).square().sum()


def gmm(alpha: Tensor, mu: Tensor, q: Tensor, l: Tensor, x: Tensor) -> Tensor:  # noqa: E741, RUF100
    factor = torch.diag_embed(q.exp()) + l.tril(-1)
    whitened = (x - mu[:, None]) @ factor.mT
    score = (alpha + q.sum(1))[:, None] - 0.5 * whitened.square().sum(2)
    return score.logsumexp(0).sum() - len(x) * alpha.logsumexp(0)


def rollout(x0: Tensor, u: Tensor) -> Tensor:
    x, total = x0, 0
    for force in u:
        x, cost = physics.cartpole_step(OPS, x, force)
        total = total + cost
    return total


MODELS: dict[str, Callable[..., Tensor]] = {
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


def _prepare(
    workload: Workload, dtype: torch.dtype | None = None
) -> Callable[[], tuple[Tensor, ...]]:
    """Return a function of no arguments that gives the value and derivatives."""
    inputs: dict = {
        name: torch.tensor(array, dtype=torch.int64 if name == "label" else dtype)
        for name, array in workload.inputs().items()
    }
    wrt = [inputs[name].requires_grad_() for name in workload.wrt]
    if "HEADS" in workload.sizes:
        inputs["heads"] = workload.sizes["HEADS"]
    model = MODELS[workload.name]

    def call() -> tuple[Tensor, ...]:
        value = model(**inputs)
        seeds = torch.eye(len(value), dtype=value.dtype) if workload.jacobian else None
        return value, *torch.autograd.grad(value, wrt, seeds, is_grads_batched=workload.jacobian)

    return call


def _to_numpy(tensors: tuple[Tensor, ...]) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


def reference(workload: Workload) -> list[np.ndarray]:
    """Return the results in float64, from the inputs as the peers receive them."""
    return _to_numpy(_prepare(workload, torch.float64)())


def measure(workload: Workload) -> Measurement:
    call = _prepare(workload)
    return _to_numpy(call()), microseconds_per_call(python_loop(call))
