"""An export as a Python function."""

from __future__ import annotations

import functools
import inspect
import keyword
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from . import _core
from ._diagnostics import ArgumentError, Error, error_from
from ._source import SizedExport, Source
from ._sparse import entries_of
from ._tensors import INOUT, PARAM, Tensor, as_array, check_shape, flatten, leaves_of, nest

_SIZES_KEPT = 128


def _annotation(tree: Any) -> Any:
    if isinstance(tree, dict):
        return dict[str, Any]
    if tree.pattern:
        return "scipy.sparse.csc_array"
    if tree.shape or tree.role == INOUT:
        return np.ndarray[Any, np.dtype[tree.dtype.type]]  # type: ignore[name-defined]
    return type(tree.dtype.type().item())


def _python_name(name: str) -> str:
    return name + "_" if keyword.iskeyword(name) else name


def outputs_of(answer: Any) -> list[Any]:
    """What _core.run gave for values that are known to fit."""
    if type(answer) is list:
        return answer
    raise error_from(answer) if answer else Error("an argument changed during the call")


class Function:
    """An export of a model. Any number of threads may call it at once."""

    def __init__(self, source: Source, outline: Sequence[Any], sized: SizedExport | None) -> None:
        self.__name__, comment, declaration, fields = outline
        self.__qualname__ = self.__name__
        self._declaration = " ".join(declaration.split()).removeprefix("export fn ")
        self.__doc__ = f"{comment}\n\n{declaration}".strip()
        self._tensors = tensors = [Tensor(*each) for each in fields]
        self._tree = nest(tensors, tensors)
        self._trees = tuple(self._tree.values())
        self._pickers: dict[tuple[Any, ...], Callable[..., Any]] = {}
        self._params = [tensor for tensor in tensors if self._is_float_param(tensor)]
        names = [tensor.name for tensor in self._params]
        self._only_param = names[0] if len(names) == 1 and "." not in names[0] else None
        self._nothing_wanted = bytes(len(tensors))
        self._params_wanted = bytes(map(self._is_float_param, tensors))
        self._is_flat = not any("." in tensor.name for tensor in tensors)
        self._implied = {tensor.length: None for tensor in tensors if tensor.length}
        self._required = [name for name in self._tree if name not in self._implied]
        self._aliases = {_python_name(name): name for name in self._tree}
        self.__signature__ = self._signature(sized)

        name = self.__name__
        self._sized_for = functools.lru_cache(_SIZES_KEPT)(
            lambda shapes: sized or source.compile(name, shapes)[0]
        )
        # The next call most likely has the sizes of the last, so those are tried first.
        self._last_value: tuple[SizedExport, object] | None = None
        self._last_gradient: tuple[SizedExport, object] | None = None

    @staticmethod
    def _is_float_param(tensor: Tensor) -> bool:
        return tensor.role == PARAM and tensor.dtype.kind == "f"

    def _signature(self, sized: SizedExport | None) -> inspect.Signature:
        def parameter(name: str, kind: Any, **default: Any) -> inspect.Parameter:
            annotation = _annotation(self._tree[name])
            return inspect.Parameter(_python_name(name), kind, annotation=annotation, **default)

        kinds = inspect.Parameter
        parameters = [parameter(name, kinds.POSITIONAL_OR_KEYWORD) for name in self._required]
        parameters += [parameter(name, kinds.KEYWORD_ONLY, default=None) for name in self._implied]
        returns: Any = Any
        if sized:
            results = [_annotation(tree) for tree in sized.result_tree.values()]
            returns = sized.results_class or (results[0] if results else None)
        return inspect.Signature(parameters, return_annotation=returns)

    def __repr__(self) -> str:
        return f"<gradc.Function {self._declaration}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != len(self._trees):
            args = self._in_order(args, kwargs)
        last = self._last_value
        answer = last and _core.run(
            last[1], args if self._is_flat else _core.leaves(self._trees, args)
        )
        if answer is None:
            values = self._leaves(args)
            sized, arrays = self._prepare(values)
            self._last_value = last = sized, sized.code(self._nothing_wanted)
            answer = outputs_of(_core.run(last[1], arrays))
            for tensor, value, array in zip(self._tensors, values, arrays):
                if tensor.role == INOUT and not np.may_share_memory(value, array):
                    value[...] = array
        assert last
        if type(answer) is list and last[0].gives_one_tensor:
            return answer[0]
        return last[0].pack(outputs_of(answer))

    def value_and_grad(self, /, *args: Any, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        """The call's results, and a dict of the gradient by each `param`.

        A result's cotangent is all ones, unless it is given by a keyword such as `d_out`.
        """
        if not self._params:
            raise Error(
                f"'{self.__name__}' has no gradient, since it has no `param` argument\n"
                "help: write `param` before each argument to differentiate by"
            )
        given = {}
        if kwargs or len(args) != len(self._trees):
            for name in tuple(kwargs):
                if name not in self._tree and name.startswith("d_"):
                    given[name] = kwargs.pop(name)
            args = self._in_order(args, kwargs)
        last = None if given else self._last_gradient
        answer = last and _core.run(
            last[1],
            args if self._is_flat else _core.leaves(self._trees, args),
            last[0].unit_cotangents,
        )
        if answer is None:
            sized, arrays = self._prepare(self._leaves(args))
            self._last_gradient = last = sized, sized.code(self._params_wanted)
            answer = _core.run(last[1], arrays, self._cotangents(sized, arrays, given))
        assert last
        outputs = outputs_of(answer)
        if self._only_param and last[0].gives_one_tensor:
            return outputs[0], {self._only_param: outputs[1]}
        count = len(last[0].results)
        return last[0].pack(outputs[:count]), nest(self._params, outputs[count:])

    def torch(self) -> Callable[..., Any]:
        """The same function of PyTorch tensors, differentiable by each that requires a gradient."""
        from ._torch import make_layer

        return make_layer(self)

    def _in_order(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """A value for each argument, but None for a length that is left out."""
        form = len(args), *kwargs
        pick = self._pickers.get(form)
        if not pick:
            pick = self._pickers[form] = self._picker(len(args), list(kwargs))
        return pick((*args, *kwargs.values(), None))

    def _picker(self, count: int, keywords: list[str]) -> Callable[..., Any]:
        keywords = [self._aliases.get(name, name) for name in keywords]
        has_lengths = count + len(keywords) >= len(self._tree)
        names = [
            name
            for name in self._tree
            if name not in self._implied or (has_lengths and name not in keywords)
        ]
        if count > len(names):
            raise ArgumentError(f"{count} arguments are too many for {self._declaration}")
        given = names[:count]
        for name in keywords:
            if name in given or name not in self._tree:
                fault = "is given twice to" if name in given else "is no argument of"
                raise ArgumentError(f"'{name}' {fault} {self._declaration}")
            given.append(name)
        for name in self._required:
            if name not in given:
                raise ArgumentError(f"'{name}' is missing from a call of {self._declaration}")
        positions = [given.index(name) if name in given else -1 for name in self._tree]
        if len(positions) < 2:  # for which itemgetter gives no tuple
            return lambda values: values[:-1]
        return itemgetter(*positions)

    def _leaves(self, values: tuple[Any, ...]) -> list[Any]:
        leaves: list[Any] = []
        for (name, tree), value in zip(self._tree.items(), values):
            flatten(tree, value, name, leaves)
        return leaves

    def _prepare(self, values: Sequence[Any]) -> tuple[SizedExport, tuple[Any, ...]]:
        """The export with the sizes that the values imply, and those as _core.run takes them."""
        arrays: list[Any] = [
            None if value is None and tensor.name in self._implied else as_array(tensor, value)
            for tensor, value in zip(self._tensors, values)
        ]
        given = [pair for pair in zip(self._tensors, arrays) if pair[1] is not None]
        lengths: dict[str, tuple[int, str]] = {}
        for tensor, array in given:
            check_shape(tensor, array, lengths)
            if tensor.name in self._implied:
                lengths[tensor.name] = int(array), ""
        sized = self._sized_for(
            tuple(
                (tensor.name, (0, *array.shape[1:]) if tensor.length else array.shape)
                for tensor, array in given
                if -1 in tensor.shape
            )
        )
        length_names = {*self._implied, *(tensor.length for tensor in sized.results)}
        for i, tensor in enumerate(sized.arguments):
            if arrays[i] is not None:
                check_shape(tensor, arrays[i], lengths)
            if tensor.name in length_names:
                arrays[i] = lengths[tensor.name][0] if arrays[i] is None else int(arrays[i])
                as_array(tensor, arrays[i])
        self._separate(values, arrays)
        return sized, tuple(arrays)

    def _separate(self, values: Sequence[Any], arrays: list[Any]) -> None:
        """Copies what is only read, if its memory is also written."""
        for i, written in enumerate(self._tensors):
            for k, other in enumerate(self._tensors if written.role == INOUT else ()):
                if k == i:
                    continue
                if other.role == INOUT and np.shares_memory(values[i], values[k]):
                    raise ArgumentError(
                        f"'{written.name}' and '{other.name}' are both updated in place, "
                        "so they cannot share memory"
                    )
                if np.may_share_memory(arrays[i], arrays[k]):
                    arrays[k] = arrays[k].copy()

    def _cotangents(
        self, sized: SizedExport, arrays: Sequence[Any], given: dict[str, Any]
    ) -> tuple[Any, ...]:
        lengths = {
            tensor.name: (value, "")
            for tensor, value in zip(sized.arguments, arrays)
            if type(value) is int
        }
        cotangents = []
        for name, tree in sized.result_tree.items():
            values: list[Any] = []
            if f"d_{name}" in given:
                flatten(tree, given.pop(f"d_{name}"), f"d_{name}", values)
            for i, result in enumerate(leaves_of(tree)):
                tensor = result._replace(name=f"d_{result.name}")
                shape = list(tensor.shape)
                if tensor.length:
                    shape[0] = max(lengths[tensor.length][0], 0)
                value = values[i] if values else np.ones(shape, tensor.dtype)
                cotangent = as_array(tensor, entries_of(tensor, value) if values else value)
                check_shape(tensor, cotangent, lengths)
                cotangents.append(cotangent)
        for name in given:
            raise ArgumentError(
                f"'{name}' is no argument of {self._declaration}, nor one of its cotangents, "
                + ", ".join(f"d_{result}" for result in sized.result_tree)
            )
        return tuple(cotangents)
