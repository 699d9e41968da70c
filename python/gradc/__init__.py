"""gradc's models as Python functions of NumPy arrays or PyTorch tensors, with their gradients.

model = gradc.load("fit.gd")
loss, grads = model.loss.value_and_grad(p, x, y)
"""

from . import _core
from ._diagnostics import ArgumentError, Error, ModelWarning
from ._function import Function
from ._model import Model, build, compile, load

__all__ = [
    "ArgumentError",
    "Error",
    "Function",
    "Model",
    "ModelWarning",
    "build",
    "compile",
    "load",
]
__version__: str = _core.version
