"""Times gradc beside itself, where the obvious choice must not be the slow one.

    GRADC=./gradc python3 bench/peers/cliffs.py spellings | targets

spellings: the export `plain` of each of ../spellings beside its `contrived`.
targets: the default target, and two threads, beside one thread of `--target native`.
"""

import ctypes
import math
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from compiled import aligned, load_repeat, pointers
from timing import microseconds_in_turn

BENCH = Path(__file__).resolve().parent.parent
NATIVE = ("--target", "native")
DRIVER = """#include "model.h"
static model_{name}_workspace m;
long repeat(long count, void **p) {{
    while (count--) model_{name}(&m, {arguments});
    return sizeof m;
}}
"""


class Build(NamedTuple):
    run: Callable[[int], int]
    workspace_bytes: int
    results: np.ndarray


def arrays_for(name: str, header: str) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return random inputs and room for the results, from the export's prototype."""
    (prototype,) = re.findall(rf"^int model_{name}\(.*?,(.*?)\);", header, re.DOTALL | re.MULTILINE)
    random = np.random.default_rng(0)
    inputs: list[np.ndarray] = []
    results: list[np.ndarray] = []
    for const, kind, sizes in re.findall(r"(const )?(float|double) \*?\w+(\[.*?\])?", prototype):
        count = math.prod(map(int, re.findall(r"\d+", sizes)))
        (inputs if const else results).append(aligned(random.uniform(-1, 1, count).astype(kind[0])))
    return inputs, results


def build(model: Path, name: str, *flags: str) -> Build:
    gradc = os.path.abspath(os.environ.get("GRADC", "gradc"))
    with TemporaryDirectory() as folder:
        subprocess.run([gradc, "build", model, "-o", "model.c", *flags], cwd=folder, check=True)
        inputs, results = arrays_for(name, Path(folder, "model.h").read_text())
        arguments = ", ".join(f"p[{i}]" for i in range(len(inputs + results)))
        driver = DRIVER.format(name=name, arguments=arguments)
        repeat = load_repeat(Path(folder), driver, "-fopenmp")

    def run(count: int) -> int:
        return repeat(ctypes.c_long(count), pointers(inputs + results))

    return Build(run, run(1), np.concatenate(results))


def require_agreement(model: Path, built: Build, reference: Build) -> None:
    tolerance = 1e-3 if built.results.dtype == np.float32 else 1e-9
    allowed = tolerance * np.abs(reference.results).max()
    if not np.abs(built.results - reference.results).max() <= allowed:
        sys.exit(f"{model.stem}: the results differ")


def compare_spellings() -> None:
    print("| model | plain us | over contrived | workspace bytes | contrived's |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for model in sorted(BENCH.glob("spellings/*.gd")):
        plain, contrived = (build(model, name, *NATIVE) for name in ("plain", "contrived"))
        require_agreement(model, plain, contrived)
        time, other = microseconds_in_turn(plain.run, contrived.run)
        memory = f"{plain.workspace_bytes} | {contrived.workspace_bytes}"
        print(f"| {model.stem} | {time:.4g} | {time / other:.2f}x | {memory} |", flush=True)


def compare_targets() -> None:
    print("| model | native us | speed of the default | of two threads |")
    print("| --- | ---: | ---: | ---: |")
    for model in sorted(BENCH.glob("targets/*.gd")):
        native = build(model, "plain", *NATIVE)
        others = [build(model, "plain"), build(model, "plain", *NATIVE, "--threads", "2")]
        for other in others:
            require_agreement(model, other, native)
        time, *times = microseconds_in_turn(native.run, *(other.run for other in others))
        speeds = " | ".join(f"{time / other:.2f}x" for other in times)
        print(f"| {model.stem} | {time:.4g} | {speeds} |", flush=True)


if __name__ == "__main__":
    tables = {"spellings": compare_spellings, "targets": compare_targets}
    if len(sys.argv) != 2 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    tables[sys.argv[1]]()
