"""gradc: the C that `$GRADC build --target native` writes for ../workloads, timed in a C loop."""

import ctypes
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from compiled import aligned, load_repeat, pointers
from timing import microseconds_per_call
from workloads import Measurement, Workload

MODELS = Path(__file__).resolve().parent.parent / "workloads"
C_TYPES = {"float32": "float", "float64": "double", "int32": "int32_t"}
RESULT_SIZES = {"reproject": 2, "quadrotor": 13}


def _driver(workload: Workload, inputs: list[np.ndarray], result_count: int) -> str:
    """Return C that calls the model `count` times; `p` lists inputs, then results."""
    given = ", ".join(
        f"p[{i}]" if array.ndim else f"*({C_TYPES[array.dtype.name]} *)p[{i}]"
        for i, array in enumerate(inputs)
    )
    results = [f"p[{len(inputs) + i}]" for i in range(result_count)]
    name = f"model_{workload.name}"
    if workload.jacobian:
        memory, calls = "workspace", f"{name}(&m, {given}, {', '.join(results)})"
    else:
        forward = f"{name}_forward(&m, {given}, {results[0]})"
        backward = f"{name}_backward(&m, {given}, 1, {', '.join(results[1:])})"
        memory, calls = "tape", f"{forward}, {backward}"
    return f"""#include "model.h"
static {name}_{memory} m;
void repeat(long count, void **p) {{ while (count--) {calls}; }}
"""


def measure(workload: Workload) -> Measurement:
    inputs = {name: aligned(array) for name, array in workload.inputs().items()}
    shape = (RESULT_SIZES[workload.name],) if workload.jacobian else ()
    shapes = [shape, *(shape + inputs[name].shape for name in workload.wrt)]
    results = [aligned(np.full(s, np.nan, workload.dtype)) for s in shapes]
    generate = [
        os.path.abspath(os.environ.get("GRADC", "gradc")),
        *("build", str(MODELS / f"{workload.name}.gd"), "--target", "native", "-o", "model.c"),
        *(word for size in workload.sizes.items() for word in ("-D", f"{size[0]}={size[1]}")),
    ]
    with TemporaryDirectory() as folder:
        subprocess.run(generate, cwd=folder, check=True)
        repeat = load_repeat(Path(folder), _driver(workload, list(inputs.values()), len(results)))
    arrays = pointers([*inputs.values(), *results])
    return results, microseconds_per_call(lambda n: repeat(ctypes.c_long(n), arrays))
