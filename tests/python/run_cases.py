"""Runs files of tests/cases through Python, whose code takes each leaf of a struct apart."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

import gradc
from gradc._tensors import INOUT


def with_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: with_floats(field) for name, field in value.items()}
    if isinstance(value, list):
        return [with_floats(item) for item in value]
    return float(value) if isinstance(value, str) else value


def compare(found: Any, expected: Any, case: dict[str, Any]) -> None:
    if not isinstance(expected, dict):
        assert_allclose(
            np.ravel(found).astype(float),
            np.ravel(expected).astype(float),
            # The expected value of an f32 has only the digits that tell it from the next.
            rtol=case.get("rel", 1e-9) + (1e-7 if np.asarray(found).dtype == "f" else 0),
            atol=case.get("abs", 1e-12),
        )
        return
    for name, part in expected.items():
        if not isinstance(found, dict):
            compare(getattr(found, name), part, case)
        elif name in found or np.any(part):  # an integer has no gradient here
            compare(found[name], part, case)


def run(function: gradc.Function, case: dict[str, Any]) -> dict[str, Any]:
    inputs = with_floats(case.get("inputs", {}))
    for tensor in function._tensors:
        if tensor.role == INOUT:
            *structs, field = tensor.name.split(".")
            holder = inputs
            for name in structs:
                holder = holder[name]
            holder[field] = np.array(holder[field], tensor.dtype)
    out, grads = function.value_and_grad(**inputs) if case.get("grad") else (function(**inputs), {})
    last = function._last_gradient if case.get("grad") else function._last_value
    assert last
    names = list(last[0].result_tree)
    results = dict(zip(names, out if len(names) > 1 else [out]))
    return {**inputs, **results, **{f"d_{name}": value for name, value in grads.items()}}


warnings.simplefilter("ignore", gradc.ModelWarning)
for path in map(Path, sys.argv[1:]):
    model = gradc.load(path.with_suffix(".gd"), jit="tcc")
    for case in json.loads(path.read_text()):
        try:
            found = run(model[case.get("fn") or next(iter(model))], case)
            assert "fails" not in case, "it did not fail"
            compare(found, with_floats(case["expect"]), case)
        except (gradc.Error, AssertionError) as error:
            if "fails" not in case or isinstance(error, AssertionError):
                sys.exit(f"{path.name}, {case.get('fn')}: {error}")
