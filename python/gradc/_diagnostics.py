"""The compiler's errors as exceptions, and its warnings as Python's."""

from __future__ import annotations

import re
import warnings
from typing import Any

# The compiler's advice is for its command line or its C callers.
_ADVICE = {
    r"give it one with -D (\w+)=VALUE": r"give it one when you load the model, as \1=VALUE",
    r"supply it with gradc_define_extern, before gradc_jit": "supply it in externs={NAME: ...}",
    r"use --jit (\w+)": r'load the model with jit="\1"',
    r"--float (f32|f64)": r'float="\1"',
    r"-D (\w+)(: the model has no)": r"\1\2",
}


class Error(Exception):
    """A bad model or a failed call. Its text is the whole diagnostic.

    `message` leaves out the place, which is `file`, `line` and `column`, or None, 0 and 0.
    """

    def __init__(
        self, text: str, message: str = "", file: str | None = None, line: int = 0, column: int = 0
    ) -> None:
        super().__init__(text)
        self.message = message or text
        self.file, self.line, self.column = file, line, column


class ArgumentError(Error, TypeError, ValueError):
    """An argument is missing or unknown, or its shape, type or values do not fit."""


class ModelWarning(UserWarning):
    """Something in a model that is legal but seldom meant."""


for _public in Error, ArgumentError, ModelWarning:
    _public.__module__ = "gradc"


def _for_python(text: str) -> str:
    for pattern, replacement in _ADVICE.items():
        text = re.sub(pattern, replacement, text)
    return text.removeprefix("gradc: error: ").rstrip("\n")


def error_from(diagnostic: tuple[Any, ...]) -> Error:
    _, file, line, column, message, text = diagnostic
    return Error(_for_python(text), _for_python(message), file, line, column)


def report(diagnostics: list[tuple[Any, ...]], path: str, said: set[str]) -> None:
    """Raises the error, if any, after each warning that has not been `said`."""
    for diagnostic in diagnostics:
        is_error, file, line, _, message, text = diagnostic
        if is_error:
            raise error_from(diagnostic)
        if text not in said:
            warnings.warn_explicit(_for_python(message), ModelWarning, file or path, line, "gradc")
            said.add(text)
