"""Times gradc beside the faster of JAX and CasADi, in turn, on one thread.

    GRADC=./gradc taskset -c 1 python3 bench/peers/compare.py [--size B=64] [workload ...]

Each measurement runs in a fresh process, and must agree with PyTorch in float64.
"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from statistics import geometric_mean

import numpy as np
from workloads import WORKLOADS, Measurement, Workload

# CasADi is the faster on small kernels, and JAX on the rest.
SMALL_KERNELS = ("reproject", "quadrotor", "rollout")
PEERS = ("JAX", "CasADi", "Torch")
TOLERANCE = {"float32": 1e-4, "float64": 1e-10}

# The peers at their best on one thread.
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512",
    # Without these, glibc hands large temporaries back to the kernel on every call.
    "MALLOC_MMAP_THRESHOLD_": "1000000000",
    "MALLOC_TRIM_THRESHOLD_": "1000000000",
}


def measure(tool: str, workload: Workload) -> Measurement:
    return import_module(f"peer_{tool.lower()}").measure(workload)


def microseconds(tool: str, workload: Workload, reference: list[np.ndarray]) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        results, time = pool.submit(measure, tool, workload).result()
    tolerance = TOLERANCE[np.dtype(workload.dtype).name]
    for got, want in zip(results, reference, strict=True):
        allowed = tolerance * (np.abs(want).max() or 1)
        if got.shape != want.shape or not np.abs(got - want).max() <= allowed:
            sys.exit(f"{tool} disagrees with the reference on {workload.name}")
    return time


def size(text: str) -> tuple[str, int]:
    name, _, number = text.partition("=")
    return name, int(number)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("workload", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    add("--size", action="append", default=[], type=size, metavar="NAME=N")
    add("--peer", choices=PEERS, help="this one instead of the faster")
    add("--rounds", default=2, type=int, help="the best round of each tool counts")
    arguments = parser.parse_args()
    if unknown := set(arguments.workload) - set(WORKLOADS):
        parser.error(f"no workload is named {', '.join(sorted(unknown))}")
    known = {name for each in arguments.workload for name in WORKLOADS[each].sizes}
    if unknown := set(dict(arguments.size)) - known:
        parser.error(f"no chosen workload has the size {', '.join(sorted(unknown))}")
    if arguments.peer == "CasADi" and set(arguments.workload) - {"sensor", *SMALL_KERNELS}:
        parser.error(f"CasADi runs only sensor, {', '.join(SMALL_KERNELS)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    os.environ.update(ENVIRONMENT)
    print("| workload | gradc us | peer | peer us | speed-up |")
    print("| --- | ---: | --- | ---: | ---: |")
    ratios = []
    for name in arguments.workload:
        workload = WORKLOADS[name].resized(dict(arguments.size))
        peer = arguments.peer or ("CasADi" if name in SMALL_KERNELS else "JAX")
        reference = import_module("peer_torch").reference(workload)
        rounds = [
            [microseconds(tool, workload, reference) for tool in ("gradc", peer)]
            for _ in range(arguments.rounds)
        ]
        ours, theirs = (min(times) for times in zip(*rounds, strict=True))
        ratios.append(theirs / ours)
        print(f"| {name} | {ours:.4g} | {peer} | {theirs:.4g} | {ratios[-1]:.2f}x |", flush=True)
    print(f"\nGeometric mean: {geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
