"""Plays one small GradBench eval, named by the argument, to the adapter."""

from __future__ import annotations

import json
import math
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

ADAPTER = Path(__file__).resolve().parents[2] / "bench" / "gradbench" / "adapter.py"
STEP = 1e-6

module = sys.argv[1]
tool = subprocess.Popen(
    [sys.executable, "-B", ADAPTER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
)
generator = random.Random(1)


def send(kind: str, **fields: Any) -> Any:
    assert tool.stdin and tool.stdout
    number = generator.randrange(1000)
    print(json.dumps({"id": number, "kind": kind, **fields}), file=tool.stdin, flush=True)
    response = json.loads(tool.stdout.readline())
    assert response["id"] == number
    return response


def evaluate(function: str, given: Any) -> Any:
    response = send("evaluate", module=module, function=function, input=given)
    assert response["success"], response["error"]
    return response["output"]


def draw(*shape: int) -> Any:
    return [draw(*shape[1:]) for _ in range(shape[0])] if shape else generator.uniform(-1, 1)


def flat(value: Any) -> list[float]:
    return [x for item in value for x in flat(item)] if isinstance(value, list) else [value]


def nudged(value: Any, index: int, step: float) -> Any:
    if not isinstance(value, list):
        return value + step
    row, rest = divmod(index, len(flat(value[0])))
    return [*value[:row], nudged(value[row], rest, step), *value[row + 1 :]]


def differences(function: Any, given: dict[str, Any], *names: str) -> list[list[float]]:
    """For each number of those inputs, the slopes of all the outputs of `function(input)`."""
    columns = []
    for name in names:
        for index in range(len(flat(given[name]))):
            above, below = (
                flat(function({**given, name: nudged(given[name], index, step)}))
                for step in (STEP, -STEP)
            )
            columns.append([(a - b) / (2 * STEP) for a, b in zip(above, below)])
    return columns


def slopes(function: str, given: dict[str, Any], *names: str) -> list[list[float]]:
    return differences(lambda nearby: evaluate(function, nearby), given, *names)


def same(found: Any, wanted: Any, tolerance: float = 1e-6) -> None:
    assert len(flat(found)) == len(flat(wanted)) and any(flat(wanted))
    for a, b in zip(flat(found), flat(wanted)):
        assert abs(a - b) <= tolerance * (1 + abs(b)), (found, wanted)


def check_hello() -> None:
    assert (evaluate("square", 3), evaluate("double", 3)) == (9, 6)
    assert not send("define", module="nothing")["success"]
    assert "cube" in send("evaluate", module=module, function="cube", input=1)["error"]
    assert list(send("analysis", of=1, valid=True)) == ["id"]


def check_lse() -> None:
    given = {"x": draw(5)}
    same(evaluate("primal", given), math.log(sum(map(math.exp, given["x"]))))
    same(evaluate("gradient", given), slopes("primal", given, "x"))


def check_llsq() -> None:
    same(evaluate("primal", {"x": [1, 2, 0], "n": 5}), (0 + 1 + 1 + 1 + 4) / 2)
    given = {"x": draw(3), "n": 5}
    same(evaluate("gradient", given), slopes("primal", given, "x"))
    for runs, seconds in (3, 0), (1, 1e-4):
        timed = {**given, "min_runs": runs, "min_seconds": seconds}
        timings = send("evaluate", module=module, function="primal", input=timed)["timings"]
        assert len(timings) >= runs and {timing["name"] for timing in timings} == {"evaluate"}
        assert sum(timing["nanoseconds"] for timing in timings) >= seconds * 1e9


def check_det() -> None:
    vandermonde = [x**k for x in (1, 2, 3, 5) for k in range(4)]
    same(evaluate("primal", {"A": vandermonde, "ell": 4}), 1 * 2 * 4 * 1 * 3 * 2)
    given = {"A": draw(16), "ell": 4}
    same(evaluate("gradient", given), slopes("primal", given, "A"))


def check_ode() -> None:
    same(evaluate("primal", {"x": [1, 2, 3], "s": 5}), [2, 4, 8])
    given = {"x": draw(3), "s": 5}
    same(evaluate("gradient", given), [column[-1] for column in slopes("primal", given, "x")])


def check_kmeans() -> None:
    given = {"points": [[0, 1], [1, 0], [2, 2], [9, 8]], "centroids": [[0, 0], [7, 7]]}
    same(evaluate("cost", given), 1 + 1 + 8 + 5)
    curvatures = [6, 6, 2, 2]
    gradient = flat(slopes("cost", given, "centroids"))
    same(evaluate("dir", given), [g / h for g, h in zip(gradient, curvatures)])


def check_gmm() -> None:
    given = {"d": 3, "k": 2, "n": 4, "gamma": 1.5, "m": 1, "x": draw(4, 3), "alpha": draw(2)}
    given |= {"mu": draw(2, 3), "q": draw(2, 3), "l": draw(2, 3)}
    gradient = evaluate("jacobian", given)
    for name in "alpha", "mu", "q", "l":
        same(gradient[name], slopes("objective", given, name))


def check_lstm() -> None:
    given = {"main_params": draw(4, 8), "extra_params": draw(3, 2)}
    given |= {"state": draw(4, 2), "sequence": draw(4, 2)}
    same(evaluate("jacobian", given), slopes("objective", given, "main_params", "extra_params"))


def check_ba() -> None:
    given = {"n": 2, "m": 3, "p": 20, "cam": draw(11), "x": [1, 2, 9], "w": 0.5, "feat": draw(2)}
    assert evaluate("objective", given)["w_err"] == {"element": 0.75, "repeated": 20}
    columns = differences(
        lambda near: evaluate("objective", near)["reproj_error"]["elements"], given, "cam", "x", "w"
    )
    sample = evaluate("jacobian", given)
    same(sample["vals"], [*map(list, zip(*columns)), -1])
    assert sample["rows"][-2:] == [29 * 15, 31 * 20] and sample["cols"][-3:] == [24, 31, 50]


def check_ht() -> None:
    hand = {"parents": [-1, *(0 if b % 4 == 1 else b - 1 for b in range(1, 22))]}
    hand |= {"base_relatives": draw(22, 4, 4), "inverse_base_absolutes": draw(22, 4, 4)}
    hand |= {"base_positions": draw(4, 4), "weights": draw(4, 22)}
    model = {**hand, "triangles": [[0, 1, 2], [3, 1, 0]], "is_mirrored": False}
    data = {"model": model, "correspondences": [1, 0], "points": draw(2, 3)}
    for us in [], draw(2, 2):
        given = {"theta": draw(26), "us": us, "data": data}
        by_us = slopes("objective", given, "us")
        columns = [by_us[k][:3] + by_us[k + 2][3:] for k in range(2 if us else 0)]
        columns += slopes("objective", given, "theta")
        same(evaluate("jacobian", given), [*map(list, zip(*columns))])


def landing(w: float) -> float:
    x, y, u, v = 0.0, 8.0, 0.75, 0.0
    while y + 0.1 * v > 0:
        offsets = [(x - 10, y - height) for height in (10 - w, 0)]
        push = [sum(o[axis] / math.hypot(*o) ** 3 for o in offsets) for axis in (0, 1)]
        x, y, u, v = x + 0.1 * u, y + 0.1 * v, u + 0.1 * push[0], v + 0.1 * push[1]
    return x - y / v * u


def check_particle() -> None:
    found = [evaluate(modes, {"w": 0}) for modes in ("ff", "fr", "rf", "rr")]
    same(found, [found[0]] * 4)
    assert abs(landing(found[0])) < 1e-3 * abs(landing(0))


def check_saddle() -> None:
    found = [evaluate(modes, {"start": [1, 1]}) for modes in ("ff", "fr", "rf", "rr")]
    same(found, [found[0]] * 4, 1e-12)
    assert len(found[0]) == 4 and all(abs(x) < 1e-4 for x in found[0])


assert send("start", eval=module)["tool"] == "gradc"
assert send("define", module=module)["success"]
globals()[f"check_{module}"]()
tool.communicate()
sys.exit(tool.returncode)
