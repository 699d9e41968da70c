"""As much of PyTorch as gradc's layers use, for a machine without it. Only they have gradients."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

uint8 = np.uint8
mode = SimpleNamespace(is_recording=True)


class Tensor:
    is_cpu = True

    def __init__(self, array: Any, requires_grad: bool = False) -> None:
        self.array, self.requires_grad = array, requires_grad
        self.grad: Any = None
        self.origin: Any = None

    def detach(self) -> Tensor:
        return Tensor(self.array)

    def numpy(self) -> Any:
        return self.array

    def is_floating_point(self) -> bool:
        return self.array.dtype.kind == "f"

    def backward(self, cotangent: Tensor) -> None:
        if not self.origin:
            self.grad = Tensor(cotangent.array + (self.grad.array if self.grad else 0))
            return
        function, ctx, inputs, outputs = self.origin
        given = [cotangent if each is self else Tensor(each.array * 0) for each in outputs]
        mode.is_recording = False
        gradients = function.backward(ctx, *given)
        mode.is_recording = True
        assert len(gradients) == len(inputs)
        for value, gradient in zip(inputs, gradients):
            if gradient:
                value.backward(gradient)


class Function:
    forward: Any

    @classmethod
    def apply(cls, *inputs: Any) -> tuple[Tensor, ...]:
        ctx, constant = SimpleNamespace(), list[Tensor]()
        ctx.save_for_backward = lambda *tensors: setattr(ctx, "saved_tensors", tensors)
        ctx.mark_non_differentiable = lambda *tensors: constant.extend(tensors)
        outputs = cls.forward(ctx, *inputs)
        for output in outputs:
            if output not in constant and any(getattr(x, "requires_grad", 0) for x in inputs):
                output.requires_grad, output.origin = True, (cls, ctx, inputs, outputs)
        return outputs


def tensor(array: Any, requires_grad: bool = False) -> Tensor:
    return Tensor(np.array(array), requires_grad)


def empty(size: int, dtype: Any) -> Tensor:
    return Tensor(np.empty(size, dtype))


def is_grad_enabled() -> bool:
    return mode.is_recording


from_numpy = Tensor
autograd = SimpleNamespace(Function=Function)
