"""A model's text and options, and what libgradc makes of them for each set of sizes."""

from __future__ import annotations

import ctypes
import enum
import functools
import threading
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _core
from ._diagnostics import ArgumentError, Error, report
from ._sparse import to_scipy
from ._tensors import RESULT, Tensor, nest

Shapes = tuple[tuple[str, tuple[int, ...]], ...]


class Option(enum.IntEnum):
    """As gradc.h numbers them."""

    DEFINE = 0
    INCLUDE = 1
    FLOAT = 2
    TARGET = 3
    MAX_RAM = 4
    PREFIX = 5
    HEADER = 6
    ENGINE = 7
    EXPECTED_CALLS = 8
    THREADS = 9
    EXPORT = 10
    INTERFACE = 11


Options = Iterable[tuple[Option, Any]]


def _c_string(text: Any) -> bytes:
    encoded = str(text).encode("utf-8", "surrogateescape")
    if b"\0" in encoded:
        raise ArgumentError("a model's text, name and options cannot hold a null character")
    return encoded


class Source:
    def __init__(
        self, path: str, text: str | None, options: Options, externs: Mapping[str, Any]
    ) -> None:
        self.path = path
        self.lock = threading.RLock()
        self._options = list(options)
        self._externs = dict(externs)
        self._warnings: set[str] = set()
        given = () if text is None else (_c_string(text),)
        outline = self.checked(_core.read_outline(self._new_model(()), _c_string(path), *given))
        self._text, self.comment, self.outlines = outline

    def checked(self, answer: tuple[Any, list[tuple[Any, ...]]]) -> Any:
        report(answer[1], self.path, self._warnings)
        return answer[0]

    def _new_model(self, options: Options) -> object:
        model = _core.new_model()
        for option, value in [*self._options, *options]:
            if value is not None:
                try:
                    self.checked(_core.set_option(model, option, _c_string(value)))
                except Error as error:
                    name = "jit" if option == Option.ENGINE else option.name.lower()
                    raise ArgumentError(f"{name}: {error}") from None
        for name, function in self._externs.items():
            if not isinstance(function, (int, ctypes._CFuncPtr)):  # type: ignore[attr-defined]
                raise ArgumentError(f"the extern '{name}' must be a ctypes function or an address")
            address = ctypes.cast(function, ctypes.c_void_p).value
            self.checked(_core.define_extern(model, name, address or 0))
        return model

    def _compile(self, options: Options, shapes: Shapes) -> tuple[object, list[Any]]:
        model = self._new_model(options)
        for name, shape in shapes:
            self.checked(_core.give_shape(model, name, shape))
        return model, self.checked(_core.compile(model, _c_string(self.path), self._text))

    def compile(self, export: str | None = None, shapes: Shapes = ()) -> list[SizedExport]:
        model, exports = self._compile([(Option.EXPORT, export)], shapes)
        return [
            SizedExport(self, model, position, name, [Tensor(*fields) for fields in tensors])
            for position, (name, _, _, tensors) in enumerate(exports)
        ]

    def generate(self, options: Options) -> tuple[bytes, bytes]:
        return self.checked(_core.generate(self._compile(options, ())[0]))


@functools.cache
def _results_class(export: str, names: tuple[str, ...]) -> Any:
    return namedtuple(f"{export}_results", names, rename=True)


class SizedExport:
    """An export whose sizes are all settled."""

    def __init__(
        self, source: Source, model: object, position: int, name: str, tensors: list[Tensor]
    ) -> None:
        self._source, self._model, self._position = source, model, position
        self._codes: dict[bytes, object] = {}
        self.arguments = [tensor for tensor in tensors if tensor.role < RESULT]
        self.results = [tensor for tensor in tensors if tensor.role == RESULT]
        self.result_tree = nest(self.results, self.results)
        self._has_structs = any("." in tensor.name for tensor in self.results)
        self._sparse_positions = [i for i, tensor in enumerate(self.results) if tensor.pattern]
        names = tuple(self.result_tree)
        self.results_class = _results_class(name, names) if len(names) > 1 else None
        self.gives_one_tensor = len(names) == 1 and not (
            self._has_structs or self._sparse_positions
        )
        self.unit_cotangents = tuple(1.0 for _ in self.results)

    def code(self, wanted: bytes) -> object:
        """Machine code, with a backward pass for the arguments whose bytes are not 0."""
        if wanted not in self._codes:
            with self._source.lock:
                if wanted not in self._codes:
                    answer = _core.jit(self._model, self._position, wanted)
                    self._codes[wanted] = self._source.checked(answer)
        return self._codes[wanted]

    def pack(self, values: list[Any], make_sparse: Callable[..., Any] = to_scipy) -> Any:
        """What a call returns, from the values of the results' tensors."""
        for i in self._sparse_positions:
            values[i] = make_sparse(self.results[i], values[i])
        if self._has_structs:
            values = list(nest(self.results, values).values())
        if self.results_class:
            return self.results_class._make(values)
        return values[0] if values else None
