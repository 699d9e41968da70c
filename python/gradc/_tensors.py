"""An export's tensors, and how Python's values become them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._diagnostics import ArgumentError

# As gradc.h numbers them.
INPUT, PARAM, INOUT, RESULT = range(4)
_TYPE_NAMES = "bool", "i8", "u8", "i16", "i32", "i64", "f32", "f64"
_DTYPES = "bool", "int8", "uint8", "int16", "int32", "int64", "float32", "float64"


class Tensor(NamedTuple):
    name: str
    role: int
    type: int
    shape: Sequence[int]  # -1 for a size that is not settled
    length: str | None
    pattern: tuple[tuple[int, int], bytes, bytes] | None  # shape, rows and column starts

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(_DTYPES[self.type])

    @property
    def type_text(self) -> str:
        sizes = ["?" if size < 0 else str(size) for size in self.shape]
        if self.length:
            sizes[0] = self.length
        return _TYPE_NAMES[self.type] + (f"[{', '.join(sizes)}]" if sizes else "")


def nest(tensors: Iterable[Tensor], values: Iterable[Any]) -> dict[str, Any]:
    """The values by name, with a dict for each struct."""
    tree: dict[str, Any] = {}
    for tensor, value in zip(tensors, values):
        branch, name = tree, tensor.name
        while "." in name:
            struct, _, name = name.partition(".")
            branch = branch.setdefault(struct, {})
        branch[name] = value
    return tree


def leaves_of(tree: Any) -> Iterator[Tensor]:
    if isinstance(tree, dict):
        for branch in tree.values():
            yield from leaves_of(branch)
    else:
        yield tree


def _as_mapping(fields: dict[str, Any], value: Any, path: str) -> Mapping[str, Any]:
    if isinstance(value, Mapping) or hasattr(value, "keys"):
        return value
    if getattr(getattr(value, "dtype", None), "names", None):
        return {name: value[name] for name in value.dtype.names}
    if not isinstance(value, (list, tuple)):
        raise ArgumentError(
            f"'{path}' is a struct, so it takes a dict of {', '.join(fields)}, "
            f"not {type(value).__name__}"
        )
    if next(leaves_of(fields)).role == INOUT:
        raise ArgumentError(f"'{path}' is updated in place, so it takes a dict of arrays")
    items = [_checked_fields(fields, item, f"{path}[{i}]") for i, item in enumerate(value)]
    return {name: [item[name] for item in items] for name in fields}


def _checked_fields(fields: dict[str, Any], value: Any, path: str) -> Mapping[str, Any]:
    given = _as_mapping(fields, value, path)
    for name in given.keys():
        if name not in fields:
            raise ArgumentError(f"'{path}' has no field '{name}'; it has {', '.join(fields)}")
    for name in fields:
        if name not in given:
            raise ArgumentError(f"'{path}' lacks its field '{name}'")
    return given


def flatten(tree: Any, value: Any, path: str, leaves: list[Any]) -> None:
    """Appends the value of each Tensor of `tree`."""
    if type(tree) is not dict:
        leaves.append(value)
        return
    is_dict = isinstance(value, dict)
    if not is_dict or value.keys() != tree.keys():
        value = _checked_fields(tree, value, path)
    for name, field in tree.items():
        if type(field) is dict:
            flatten(field, value[name], f"{path}.{name}", leaves)
            continue
        if field.role == INOUT and not field.shape and is_dict and np.isscalar(value[name]):
            # A number cannot change in place, but the dict's entry can.
            value[name] = _convert(field, value[name])
        leaves.append(value[name])


def _convert(tensor: Tensor, value: Any) -> Any:
    def refuse(reason: str) -> ArgumentError:
        return ArgumentError(f"'{tensor.name}' is {tensor.type_text}, but {reason}")

    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        raise refuse("some of its elements are masked")
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise refuse(f"NumPy cannot make an array of it: {error}") from None
    dtype = tensor.dtype
    if array.dtype.kind not in "biuf":
        found = f"an array of {array.dtype}" if array.ndim else repr(value)
        raise refuse(f"was given {found}")
    if array.shape == (0,) and len(tensor.shape) > 1 and tensor.shape[0] <= 0:
        array = array.reshape([max(size, 0) for size in tensor.shape])
    with np.errstate(all="ignore"):
        converted = np.require(array, dtype, ["C", "A"])
    if array.dtype != dtype:
        lost = np.isinf(converted) & ~np.isinf(array) if dtype.kind == "f" else converted != array
        if lost.any():
            raise refuse(f"was given {array[lost][0]}")
    elif dtype.kind == "b" and converted.view(np.uint8).max(initial=0) > 1:
        converted = np.asarray(converted.view(np.uint8) != 0)
    # The view gives the buffer a plain format where the dtype spelt out the byte order.
    return converted.view(dtype)


def as_array(tensor: Tensor, value: Any) -> Any:
    """A contiguous array of the tensor's type, which is `value` itself wherever it can be."""
    if tensor.role == INOUT:
        if not isinstance(value, np.ndarray) or value.dtype != tensor.dtype:
            found = value.dtype if isinstance(value, np.ndarray) else type(value).__name__
            raise ArgumentError(
                f"'{tensor.name}' is updated in place, so it must be a NumPy array of "
                f"{tensor.dtype}, not {found}"
            )
        if not value.flags.writeable:
            raise ArgumentError(f"'{tensor.name}' is updated in place, but its array is read-only")
    return _convert(tensor, value)


def check_shape(tensor: Tensor, array: Any, lengths: dict[str, tuple[int, str]]) -> None:
    """`lengths` has each run-time length that is known so far, and what gave it."""
    sizes = list(zip(tensor.shape, array.shape))[bool(tensor.length) :]
    note = ""
    if array.ndim == len(tensor.shape) and all(size in (-1, found) for size, found in sizes):
        if not tensor.length:
            return
        rows, origin = lengths.setdefault(tensor.length, (len(array), f", from '{tensor.name}'"))
        if rows == len(array):
            return
        note = f", and {tensor.length} is {rows}{origin}"
    found = f"shape {array.shape}" if array.ndim else "a number"
    raise ArgumentError(f"'{tensor.name}' is {tensor.type_text}{note}, but was given {found}")
