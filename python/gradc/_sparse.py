"""A `sparse` result, which the machine code gives as the vector of its entries."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._diagnostics import ArgumentError
from ._tensors import Tensor


def _pattern(tensor: Tensor) -> tuple[tuple[int, int], Any, Any]:
    assert tensor.pattern
    shape, rows, starts = tensor.pattern
    return shape, np.frombuffer(rows, np.int32), np.frombuffer(starts, np.int32)


def to_scipy(tensor: Tensor, entries: Any) -> Any:
    from scipy.sparse import csc_array

    shape, rows, starts = _pattern(tensor)
    return csc_array((entries, rows.copy(), starts.copy()), shape=shape)


def coordinates(tensor: Tensor) -> tuple[Any, Any]:
    """The row and the column of each entry."""
    shape, rows, starts = _pattern(tensor)
    return rows, np.repeat(np.arange(shape[1]), np.diff(starts))


def entries_of(tensor: Tensor, matrix: Any) -> Any:
    """The elements of a dense or sparse matrix that lie in the tensor's pattern, if it has one."""
    if not tensor.pattern:
        return matrix
    matrix = matrix.tocsr() if hasattr(matrix, "tocsr") else np.asarray(matrix)
    if matrix.shape != tensor.pattern[0]:
        raise ArgumentError(
            f"'{tensor.name}' has shape {tensor.pattern[0]}, but was given shape {matrix.shape}"
        )
    return np.ravel(matrix[coordinates(tensor)]) if tensor.shape[0] else np.zeros(0)
