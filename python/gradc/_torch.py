"""An export as an operation that PyTorch can differentiate."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from . import _core
from ._diagnostics import ArgumentError, Error
from ._function import Function, outputs_of
from ._sparse import coordinates
from ._tensors import INOUT, Tensor, as_array

_FORWARD, _BACKWARD = 1, 2


def _to_numpy(value: Any) -> Any:
    return value.detach().numpy() if isinstance(value, torch.Tensor) else value


def _holds_tensor(value: Any) -> bool:
    is_list = isinstance(value, (list, tuple))
    return any(map(_holds_tensor, value)) if is_list else isinstance(value, torch.Tensor)


def _stacked(value: Any) -> Any:
    """NumPy would cut a list of tensors, such as a field of a list of structs, from the graph."""
    if isinstance(value, torch.Tensor) or not _holds_tensor(value):
        return value
    return torch.stack([torch.as_tensor(_stacked(item)) for item in value])


def _to_sparse(tensor: Tensor, entries: Any) -> Any:
    """Of PyTorch's sparse layouts, this one passes gradients on to its entries."""
    assert tensor.pattern
    indices = torch.from_numpy(np.array(coordinates(tensor), np.int64))
    return torch.sparse_coo_tensor(indices, entries, tensor.pattern[0], check_invariants=False)


class _Gradient(torch.autograd.Function):
    """Ties a gradient to what it depends on. With once_differentiable it could pass for constant."""

    @staticmethod
    def forward(_: Any, gradient: Any, *sources: Any) -> Any:
        return torch.from_numpy(gradient)

    @staticmethod
    def backward(_: Any, *given: Any) -> Any:
        raise Error(
            "PyTorch cannot take a second derivative of a gradc layer\n"
            "help: take the first in the model, with grad(y, x), and export that"
        )


class _Call(torch.autograd.Function):
    """Each has a tape of its own, so a graph may hold many calls of one export."""

    @staticmethod
    def forward(ctx: Any, export: tuple[Any, ...], *values: Any) -> tuple[Any, ...]:
        _, sized, wanted, arrays = export
        code = sized.code(wanted)
        tape = torch.empty(_core.tape_bytes(code), dtype=torch.uint8)
        outputs = outputs_of(_core.run(code, arrays, (), tape.numpy(), _FORWARD))
        results = [
            torch.from_numpy(np.asarray(output, tensor.dtype))
            for tensor, output in zip(sized.results, outputs)
        ]
        ctx.mark_non_differentiable(*(each for each in results if not each.is_floating_point()))
        # PyTorch notices a change to a saved tensor. Nothing would notice one to an array.
        is_tensor = [isinstance(value, torch.Tensor) for value in values]
        ctx.save_for_backward(tape, *(value for value, flag in zip(values, is_tensor) if flag))
        ctx.others = [None if flag else np.array(each) for each, flag in zip(arrays, is_tensor)]
        ctx.export, ctx.code, ctx.lock = export[:3], code, threading.Lock()
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> tuple[Any, ...]:
        function, sized, wanted = ctx.export
        tensors = ctx.saved_tensors
        saved = map(_to_numpy, tensors)
        tape = next(saved)
        _, arrays = function._prepare([next(saved) if x is None else x for x in ctx.others])
        cotangents = tuple(
            as_array(tensor, _to_numpy(cotangent)) if tensor.dtype.kind == "f" else None
            for tensor, cotangent in zip(sized.results, given)
        )
        with ctx.lock:
            outputs = iter(outputs_of(_core.run(ctx.code, arrays, cotangents, tape, _BACKWARD)))

        def to_torch(array: Any) -> Any:
            if torch.is_grad_enabled():
                return _Gradient.apply(array, *tensors, *given)
            return torch.from_numpy(array)

        return None, *(
            to_torch(np.asarray(next(outputs), tensor.dtype)) if is_wanted else None
            for tensor, is_wanted in zip(sized.arguments, wanted)
        )


def make_layer(function: Function) -> Callable[..., Any]:
    if any(tensor.role == INOUT for tensor in function._tensors):
        raise Error(f"'{function.__name__}' has an `inout` argument, which PyTorch cannot follow")

    def layer(*args: Any, **kwargs: Any) -> Any:
        values = [_stacked(value) for value in function._leaves(function._in_order(args, kwargs))]
        for tensor, value in zip(function._tensors, values):
            if isinstance(value, torch.Tensor) and not value.is_cpu:
                raise ArgumentError(f"'{tensor.name}' is on {value.device}, not the CPU")
        sized, arrays = function._prepare([_to_numpy(value) for value in values])
        has_gradient = torch.is_grad_enabled() and any(
            tensor.dtype.kind == "f" for tensor in sized.results
        )
        wanted = bytes(
            has_gradient and tensor.dtype.kind == "f" and getattr(value, "requires_grad", False)
            for tensor, value in zip(sized.arguments, values)
        )
        return sized.pack(list(_Call.apply((function, sized, wanted, arrays), *values)), _to_sparse)

    layer.__name__ = layer.__qualname__ = function.__name__
    layer.__doc__ = function.__doc__
    return layer
