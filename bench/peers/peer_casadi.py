"""CasADi: scalar straight-line C (SX), built by $CC with $CFLAGS and timed in a C loop."""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import casadi
import numpy as np
import physics
from casadi import SX
from compiled import load_repeat, pointers
from timing import microseconds_per_call
from workloads import Measurement, Workload

OPS = physics.Ops(casadi.sin, casadi.cos, casadi.sqrt, casadi.dot, casadi.vertsplit, casadi.vcat)

# A translation unit of its own, so that the compiler cannot merge the calls.
DRIVER = """
#include "model.h"
void repeat(long count, const casadi_real **inputs, casadi_real **results) {
    static const casadi_real *arg[model_SZ_ARG];
    static casadi_real *res[model_SZ_RES], w[model_SZ_W + 1];
    static casadi_int iw[model_SZ_IW + 1];
    for (int i = 0; i < model_n_in(); i++) arg[i] = inputs[i];
    for (int i = 0; i < model_n_out(); i++) res[i] = results[i];
    while (count--) model(arg, res, iw, w, 0);
}
"""


def sensor(w1: SX, b1: SX, w2: SX, b2: SX, w3: SX, b3: SX, x: SX, label: SX) -> SX:
    # CasADi is column-major, so it sees each row-major matrix transposed.
    logits = w3 @ casadi.tanh(w2 @ casadi.tanh(w1 @ x + b1) + b2) + b3
    chosen = label == casadi.DM(range(logits.numel()))
    return casadi.logsumexp(logits) - casadi.dot(chosen, logits)


def rollout(x0: SX, u: SX) -> SX:
    x, force = SX.sym("x", 4), SX.sym("force")
    after = physics.cartpole_step(OPS, x, force)
    step = casadi.Function("step", [x, force], after, {"cse": True})
    _, costs = step.mapaccum(u.numel())(x0, u.T)
    return casadi.sum2(costs)


MODELS: dict[str, Callable[..., SX]] = {
    "sensor": sensor,
    "reproject": partial(physics.reproject, OPS),
    "quadrotor": partial(physics.quadrotor, OPS),
    "rollout": rollout,
}


def _generate(
    workload: Workload, inputs: dict[str, np.ndarray], folder: Path
) -> list[tuple[int, ...]]:
    """Write model.c and model.h; return the shapes of the results."""
    symbols = {name: SX.sym(name, *a.shape[::-1]) for name, a in inputs.items()}
    value = MODELS[workload.name](**symbols)
    wrt = [symbols[name] for name in workload.wrt]
    if workload.jacobian:
        edges = np.cumsum([0, *(each.numel() for each in wrt)]).tolist()
        derivatives = casadi.vertsplit(casadi.jacobian(value, casadi.vcat(wrt)).T, edges)
    else:
        derivatives = casadi.reverse([value], wrt, [[SX(1)]])[0]
    results = [casadi.densify(result) for result in (value, *derivatives)]
    function = casadi.Function("model", list(symbols.values()), results, {"cse": True})

    real = "float" if workload.dtype is np.float32 else "double"
    source = casadi.CodeGenerator("model.c", {"casadi_real": real, "with_header": True})
    source.add(function)
    source.generate(f"{folder}{os.sep}")
    shape = (value.numel(),) if workload.jacobian else ()
    return [shape, *(shape + inputs[name].shape for name in workload.wrt)]


def measure(workload: Workload) -> Measurement:
    inputs: dict[str, np.ndarray] = {
        name: a.astype(workload.dtype) for name, a in workload.inputs().items()
    }
    with TemporaryDirectory() as folder:
        shapes = _generate(workload, inputs, Path(folder))
        # tgmath.h makes a float32 model call tanhf and expf, not tanh and exp.
        repeat = load_repeat(Path(folder), DRIVER, "-include", "tgmath.h")
    results: list[np.ndarray] = [np.zeros(shape, workload.dtype) for shape in shapes]
    given, found = pointers(inputs.values()), pointers(results)
    return results, microseconds_per_call(lambda n: repeat(ctypes.c_long(n), given, found))
