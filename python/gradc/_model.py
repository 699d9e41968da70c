"""Loading a model, and writing its C."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Union

from ._diagnostics import ArgumentError
from ._function import Function
from ._source import Option, Source

PathLike = Union[str, "os.PathLike[str]"]

# For `auto` to weigh against the time to compile: an optimiser's or a training loop's worth.
_EXPECTED_CALLS = 100_000


class Model:
    """A model's exports, as `model.loss` or `model["loss"]`. `load` and `compile` make one."""

    def __init__(self, source: Source) -> None:
        self._gradc_source = source
        self.__doc__ = source.comment or Model.__doc__
        shapes = [tensor[3] for outline in source.outlines for tensor in outline[3]]
        is_open = any(-1 in shape for shape in shapes)
        sized: list[Any] = [None] * len(source.outlines) if is_open else source.compile()
        self._gradc_exports = {
            outline[0]: Function(source, outline, export)
            for outline, export in zip(source.outlines, sized)
        }
        vars(self).update(self._gradc_exports)

    def __getattr__(self, name: str) -> Function:
        exports = ", ".join(vars(self).get("_gradc_exports", ())) or "none"
        raise AttributeError(f"the model has no export '{name}'; it has {exports}")

    def __getitem__(self, name: str) -> Function:
        return self._gradc_exports[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._gradc_exports)

    def __repr__(self) -> str:
        return f"<gradc.Model {self._gradc_source.path}: {', '.join(self)}>"


def _expression(name: str, value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (str, int, float)):
        return str(value)
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(_expression(name, item) for item in value)}]"
    raise ArgumentError(f"the const '{name}' takes a number, an array or .gd text, not {value!r}")


def _open(
    path: PathLike,
    text: str | None,
    /,
    *,
    include: PathLike | Iterable[PathLike] = (),
    float: str | None = None,
    jit: str = "auto",
    threads: int = 1,
    externs: Mapping[str, Any] | None = None,
    consts: Mapping[str, Any] | None = None,
    **more_consts: Any,
) -> Model:
    # Sizes may be settled later, when the current folder is another.
    folders = [include] if isinstance(include, (str, os.PathLike)) else include
    options: list[tuple[Option, Any]] = [(Option.INCLUDE, Path(f).absolute()) for f in folders]
    options += [(Option.FLOAT, float), (Option.ENGINE, jit), (Option.THREADS, threads)]
    options += [(Option.EXPECTED_CALLS, _EXPECTED_CALLS)]
    for name, value in {**(consts or {}), **more_consts}.items():
        options.append((Option.DEFINE, f"{name}={_expression(name, value)}"))
    return Model(Source(str(Path(path).absolute()), text, options, externs or {}))


def load(path: PathLike, /, **options: Any) -> Model:
    """Reads a .gd file. A keyword sets the const of its name, as `N=100` does, but for these:

    include: folders in which to look for imports
    float:   "f32" or "f64", which every float then becomes
    jit:     "tcc", "cc" or "auto"
    threads: how many share each large kernel
    externs: a ctypes function or an address for each `extern fn`, by name
    consts:  more consts, by name

    A size with no value comes from the shapes in each call.
    """
    return _open(path, None, **options)


def compile(text: str, name: PathLike = "model.gd", /, **options: Any) -> Model:
    """Like `load`, from the text that a file of that name would hold."""
    return _open(name, text, **options)


def build(
    model: Model,
    path: PathLike,
    *,
    target: str = "portable",
    max_ram: int | str | None = None,
    prefix: str | None = None,
    interface: str = "c",
) -> None:
    """Writes the .c file at `path`, and its .h beside it, as `gradc build` does."""
    source = Path(path)
    if source.suffix != ".c":
        raise ArgumentError(f"the name of the output must end in .c, unlike '{path}'")
    header = source.with_suffix(".h")
    options = {
        Option.TARGET: target,
        Option.MAX_RAM: max_ram,
        Option.PREFIX: prefix,
        Option.INTERFACE: interface,
        Option.HEADER: header.name,
    }
    texts = model._gradc_source.generate(options.items())
    source.parent.mkdir(parents=True, exist_ok=True)
    for file, text in zip((source, header), texts):
        file.write_bytes(text)
