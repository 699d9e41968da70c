"""Builds generated C, with the same $CC and $CFLAGS whichever tool wrote it."""

import ctypes
import os
import shlex
import subprocess
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np


def load_repeat(folder: Path, driver: str, *flags: str) -> Callable[..., int]:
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


def aligned(array: np.ndarray) -> np.ndarray:
    """Return a copy on a cache line, as JAX and PyTorch lay theirs."""
    raw = np.empty(array.nbytes + 64, np.uint8)
    start = -raw.ctypes.data % 64
    copy = raw[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def pointers(arrays: Collection[np.ndarray]) -> ctypes.Array:
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
