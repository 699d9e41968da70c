"""Builds a model with `gradc build` and the C compiler, and times the calls of its exports."""

from __future__ import annotations

import ctypes
import functools
import math
import os
import re
import shlex
import subprocess
import tempfile
from array import array
from pathlib import Path
from typing import Any, NamedTuple

MODELS = Path(__file__).resolve().parent
TYPE_CODES = {"double": "d", "int32_t": "i"}

# The clock is read in C, since a call through ctypes costs more than a small export.
TIMER = """
const size_t {name}_bytes = sizeof(model_{name}_workspace);

int64_t time_{name}(void *workspace, void **p) {{
    struct timespec from, to;
    clock_gettime(CLOCK_MONOTONIC, &from);
    int status = model_{name}(workspace, {arguments});
    clock_gettime(CLOCK_MONOTONIC, &to);
    return status ? -1 : (to.tv_sec - from.tv_sec) * 1000000000LL + to.tv_nsec - from.tv_nsec;
}}
"""


class Failure(Exception):
    """A model did not build, or a call failed."""


class Parameter(NamedTuple):
    name: str
    c_type: str
    length: int
    is_value: bool
    is_result: bool


def read_parameter(text: str) -> Parameter:
    """From C, such as "const double x[8 * 4]", "double *out" or "int32_t m"."""
    match = re.fullmatch(r"(const )?(\w+) (\*?)(\w+?)_?(?:\[(.*)\])?", " ".join(text.split()))
    if not match:
        raise Failure(f"cannot read the parameter '{text}'")
    const, c_type, star, name, size = match.groups()
    count = math.prod(int(factor) for factor in size.split("*")) if size else 1
    is_value = not star and not size
    return Parameter(name, c_type, count, is_value, not is_value and not const)


def run(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failure(done.stderr)


def flattened(value: Any) -> list[Any]:
    if not isinstance(value, list):
        return [value]
    if value and isinstance(value[0], list):
        return [number for item in value for number in flattened(item)]
    return value


class Model:
    def __init__(self, module: str, sizes: tuple[tuple[str, int], ...]) -> None:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            gradc = [os.environ.get("GRADC", "gradc"), "build", str(MODELS / f"{module}.gd")]
            defines = [f"-D{size}={value}" for size, value in sizes]
            run([*gradc, *defines, "--target", "native", "-o", str(folder / "model.c")])
            header = (folder / "model.h").read_text()
            self.exports = {
                export: [read_parameter(text) for text in parameters.split(",")[1:]]
                for export, parameters in re.findall(r"^int model_(\w+)\(([^)]*)\);", header, re.M)
            }
            (folder / "timers.c").write_text(self.timers())
            compiler = shlex.split(os.environ.get("CC", "cc"))
            flags = shlex.split(os.environ.get("CFLAGS", "-O2 -march=native"))
            sources = [str(folder / "model.c"), str(folder / "timers.c")]
            run([*compiler, *flags, "-shared", "-fPIC", *sources, "-lm", "-o", f"{name}/model.so"])
            self.library = ctypes.CDLL(f"{name}/model.so")

    def timers(self) -> str:
        text = '#include "model.h"\n#include <stdint.h>\n#include <time.h>\n'
        for name, parameters in self.exports.items():
            arguments = [
                f"*({parameter.c_type} *)p[{i}]" if parameter.is_value else f"p[{i}]"
                for i, parameter in enumerate(parameters)
            ]
            text += TIMER.format(name=name, arguments=", ".join(arguments))
        return text

    def call(
        self, export: str, inputs: dict[str, Any], runs: int, seconds: float
    ) -> tuple[list[list[float]], list[int]]:
        """Gives each result, flat, and the nanoseconds of each call."""
        if export not in self.exports:
            raise Failure(f"there is no function '{export}'")
        parameters = self.exports[export]
        buffers = [new_buffer(parameter, inputs) for parameter in parameters]
        pointers = (ctypes.c_void_p * len(buffers))(*(b.buffer_info()[0] for b in buffers))
        size = ctypes.c_size_t.in_dll(self.library, f"{export}_bytes").value
        workspace = ctypes.create_string_buffer(size)
        timer = self.library[f"time_{export}"]
        timer.restype = ctypes.c_int64
        times: list[int] = []
        total = 0
        while len(times) < max(runs, 1) or total < seconds * 1e9:
            times.append(timer(workspace, pointers))
            if times[-1] < 0:
                raise Failure("an index is out of range")
            total += times[-1]
        return [b.tolist() for b, p in zip(buffers, parameters) if p.is_result], times


def new_buffer(parameter: Parameter, inputs: dict[str, Any]) -> array[Any]:
    code = TYPE_CODES[parameter.c_type]
    values = [0] * parameter.length if parameter.is_result else flattened(inputs[parameter.name])
    if len(values) != parameter.length:
        raise Failure(f"'{parameter.name}' has {len(values)} numbers, not {parameter.length}")
    return array(code, values)


# An eval asks for a function and then its derivative, at the same sizes.
load_model = functools.lru_cache(maxsize=None)(Model)
