"""Builds generated C, with the same $CC and $CFLAGS whichever tool wrote it."""

import ctypes
import os
import shlex
import subprocess
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np


def load_repeat(folder: Path, driver: str, *flags: str) -> Callable[..., object]:
    """Compile the folder's model.c beside `driver`; return the driver's `repeat`."""
    (folder / "driver.c").write_text(driver)
    command = [
        *shlex.split(os.environ.get("CC", "gcc")),
        *shlex.split(os.environ.get("CFLAGS", "-O3 -march=native")),
        *flags,
        *("-shared", "-fPIC", "-fno-semantic-interposition"),
        *("model.c", "driver.c", "-o", "model.so", "-lm"),
    ]
    subprocess.run(command, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "model.so")).repeat


def pointers(arrays: Collection[np.ndarray]) -> ctypes.Array:
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
