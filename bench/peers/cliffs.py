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
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from compiled import aligned, load_repeat, pointers
from timing import microseconds_per_call

BENCH = Path(__file__).resolve().parent.parent
NATIVE = ("--target", "native")
DRIVER = """#include "model.h"
static model_{name}_workspace m;
long repeat(long count, void **p) {{
    while (count--) model_{name}(&m, {arguments});
    return sizeof m;
}}
"""


class Run(NamedTuple):
    microseconds: float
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


def measure(model: Path, name: str, *flags: str) -> Run:
    gradc = os.path.abspath(os.environ.get("GRADC", "gradc"))
    with TemporaryDirectory() as folder:
        subprocess.run([gradc, "build", model, "-o", "model.c", *flags], cwd=folder, check=True)
        inputs, results = arrays_for(name, Path(folder, "model.h").read_text())
        arrays = pointers(inputs + results)
        arguments = ", ".join(f"p[{i}]" for i in range(len(arrays)))
        driver = DRIVER.format(name=name, arguments=arguments)
        repeat = load_repeat(Path(folder), driver, "-fopenmp")
    time = min(microseconds_per_call(lambda n: repeat(ctypes.c_long(n), arrays)) for _ in range(2))
    return Run(time, repeat(ctypes.c_long(1), arrays), np.concatenate(results))


def require_agreement(model: Path, run: Run, reference: Run) -> None:
    tolerance = 1e-3 if run.results.dtype == np.float32 else 1e-9
    allowed = tolerance * np.abs(reference.results).max()
    if not np.abs(run.results - reference.results).max() <= allowed:
        sys.exit(f"{model.stem}: the results differ")


def compare_spellings() -> None:
    print("| model | plain us | over contrived | workspace bytes | contrived's |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for model in sorted(BENCH.glob("spellings/*.gd")):
        plain, contrived = (measure(model, name, *NATIVE) for name in ("plain", "contrived"))
        require_agreement(model, plain, contrived)
        time, ratio = plain.microseconds, plain.microseconds / contrived.microseconds
        memory = f"{plain.workspace_bytes} | {contrived.workspace_bytes}"
        print(f"| {model.stem} | {time:.4g} | {ratio:.2f}x | {memory} |", flush=True)


def compare_targets() -> None:
    print("| model | native us | speed of the default | of two threads |")
    print("| --- | ---: | ---: | ---: |")
    for model in sorted(BENCH.glob("targets/*.gd")):
        native = measure(model, "plain", *NATIVE)
        others = [measure(model, "plain"), measure(model, "plain", *NATIVE, "--threads", "2")]
        for run in others:
            require_agreement(model, run, native)
        speeds = " | ".join(f"{native.microseconds / run.microseconds:.2f}x" for run in others)
        print(f"| {model.stem} | {native.microseconds:.4g} | {speeds} |", flush=True)


if __name__ == "__main__":
    tables = {"spellings": compare_spellings, "targets": compare_targets}
    if len(sys.argv) != 2 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    tables[sys.argv[1]]()
