"""Times odeint beside CasADi's CVODES, and eigh and svd beside JAX: value and gradient, in f64.

    GRADC=./gradc taskset -c 1 python3 bench/peers/solvers.py
"""

import ctypes
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from compare import ENVIRONMENT
from compiled import load_repeat, pointers
from timing import microseconds_in_turn, python_loop

MODELS = Path(__file__).resolve().parent / "models"
PARAMETERS = {"robertson": np.zeros(3), "predators": np.array([1.5, 1, 3, 1])}
ACCURACY = 1e-6
TOLERANCES = [10 ** (-half / 2) for half in range(6, 25)]
ROWS = (3, 6, 12, 100)


class Contender(NamedTuple):
    result: np.ndarray  # the value, then the gradient
    run: Callable[[int], object]


def error(got: np.ndarray, want: np.ndarray) -> float:
    """Return the worse of the value's relative error and the gradient's."""
    miss = np.abs(got - want)
    return float(np.max([miss[0] / abs(want[0]), miss[1:].max() / np.abs(want[1:]).max()]))


def in_gradc(name: str, p: np.ndarray, constant: str) -> Contender:
    driver = f"""#include "model.h"
static model_{name}_tape m;
void repeat(long count, void **p) {{
    double *out = p[1];
    while (count--)
        if (!model_{name}_forward(&m, p[0], out)) model_{name}_backward(&m, p[0], 1, out + 1);
}}
"""
    generate = [
        os.path.abspath(os.environ.get("GRADC", "gradc")),
        *("build", str(MODELS / f"{name}.gd"), "-D", constant),
        *("--target", "native", "-o", "model.c"),
    ]
    with TemporaryDirectory() as folder:
        subprocess.run(generate, cwd=folder, check=True)
        repeat = load_repeat(Path(folder), driver)
    result = np.full(1 + p.size, np.nan)

    def run(count: int) -> None:
        repeat(ctypes.c_long(count), pointers([p, result]))

    run(1)
    return Contender(result, run)


def in_casadi(name: str, tolerance: float, mode: str) -> Contender:
    import casadi as ca

    p = ca.SX.sym("p", PARAMETERS[name].size)
    options: dict[str, Any] = {"reltol": tolerance, "abstol": 1e-4 * tolerance}
    options |= {"max_num_steps": 10**6, "disable_internal_warnings": True}
    if name == "robertson":
        y, k = ca.SX.sym("y", 3), ca.DM([0.04, 1e4, 3e7]) * ca.exp(p)
        a, b, c = k[0] * y[0], k[1] * y[1] * y[2], k[2] * y[1] ** 2
        rate, start, times = ca.vertcat(b - a, a - b - c, c), [1, 0, 0], [1e4]
    else:
        y = ca.SX.sym("y", 2)
        rate = y * ca.vertcat(p[0] - p[1] * y[1], p[3] * y[0] - p[2])
        start, times = [1, 1], [float(t) for t in range(1, 11)]
        options |= {"linear_multistep_method": "adams", "nonlinear_solver_iteration": "functional"}
    flow = ca.integrator("flow", "cvodes", {"x": y, "p": p, "ode": rate}, 0, times, options)
    given = ca.MX.sym("p", p.numel())
    states = flow(x0=start, p=given)["xf"]
    value = states[0] if name == "robertson" else ca.sumsqr(states)
    if mode == "adjoint":
        slopes = ca.gradient(value, given)
    else:
        slopes = ca.jtimes(value, given, ca.DM.eye(p.numel())).T
    function = ca.Function("f", [given], [ca.vertcat(value, slopes)])
    result = np.full(1 + p.numel(), np.nan)
    buffer, evaluate = function.buffer()
    buffer.set_arg(0, PARAMETERS[name].data)
    buffer.set_res(0, result.data)
    evaluate()
    return Contender(result, python_loop(lambda: (buffer, evaluate())))


def in_jax(name: str, p: np.ndarray) -> Iterator[Contender]:
    """Yield a jitted call, and many calls in one jitted loop, which hides the cost of dispatch."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def loss(a: jax.Array) -> jax.Array:
        if name == "eigenvectors":
            w, v = jnp.linalg.eigh(a + a.T, symmetrize_input=False)
            return (w**2).sum() + (v**4).sum()
        u, s, vt = jnp.linalg.svd(a, full_matrices=False)
        return s.sum() + (u**4).sum() + (vt**4).sum()

    both = jax.jit(jax.value_and_grad(loss))

    def trip(_: int, a: jax.Array) -> jax.Array:
        value, slopes = both(a)
        return a + 1e-300 * (value + slopes)

    loop = jax.jit(lambda count, a: jax.lax.fori_loop(0, count, trip, a))
    given = jnp.asarray(p)
    result = np.append(*both(given))
    yield Contender(result, python_loop(lambda: jax.block_until_ready(both(given))))
    yield Contender(result, lambda count: loop(count, given).block_until_ready())


def accurate(make: Callable[[float], Contender], reference: np.ndarray) -> Contender:
    """Return the solver at the loosest tolerance that gives ACCURACY."""
    for tolerance in TOLERANCES:
        contender = make(tolerance)
        if error(contender.result, reference) <= ACCURACY:
            return contender
    sys.exit("a solver does not reach the reference at any tolerance")


def report(title: str, ours: Contender, peer: str, theirs: list[Contender], miss: float) -> None:
    time, *others = microseconds_in_turn(ours.run, *(each.run for each in theirs))
    best = min(others)
    print(f"| {title} | {miss:.0e} | {time:.4g} | {peer} | {best:.4g} | {best / time:.2f}x |")


def compare_integrators(name: str) -> None:
    reference = in_casadi(name, 1e-13, "forward").result
    ours = accurate(lambda each: in_gradc(name, PARAMETERS[name], f"TOLERANCE={each}"), reference)
    theirs = [
        accurate(lambda each: in_casadi(name, each, "forward"), reference),
        accurate(lambda each: in_casadi(name, each, "adjoint"), reference),
    ]
    report(name, ours, "CVODES", theirs, error(ours.result, reference))


def compare_decompositions(name: str, title: str, rows: int) -> None:
    p = np.random.default_rng(rows).normal(size=(rows, rows))
    ours, theirs = in_gradc(name, p, f"N={rows}"), list(in_jax(name, p))
    miss = error(ours.result, theirs[0].result)
    if not miss <= 1e-10:
        sys.exit(f"gradc and JAX differ by {miss} on {title} of {rows} rows")
    report(f"{title}, {rows} rows", ours, "JAX", theirs, miss)


def main() -> None:
    # BLAS and malloc read these as the process starts.
    if not ENVIRONMENT.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | ENVIRONMENT)
    print("\n| value and gradient of | gradc's error | gradc us | peer | peer us | speed-up |")
    print("| --- | ---: | ---: | --- | ---: | ---: |")
    for name in PARAMETERS:
        compare_integrators(name)
    for name, title in (("eigenvectors", "eigh"), ("singular_vectors", "svd")):
        for rows in ROWS:
            compare_decompositions(name, title, rows)


if __name__ == "__main__":
    main()
