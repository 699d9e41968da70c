#!/usr/bin/env python3
"""gradc as a GradBench tool: answers the protocol's messages, one JSON object to a line."""

from __future__ import annotations

import json
import sys
from typing import Any

from timed_model import Failure, load_model


class Request:
    """An `evaluate` message. The function for its eval maps it to an export and back."""

    def __init__(self, message: dict[str, Any]) -> None:
        self.module, self.function = message["module"], message["function"]
        self.input = message["input"]
        self.times: list[int] = []

    def call(self, export: str, inputs: dict[str, Any], **sizes: int) -> list[list[float]]:
        given = self.input if isinstance(self.input, dict) else {}
        results, self.times = load_model(self.module, tuple(sizes.items())).call(
            export, inputs, given.get("min_runs", 1), given.get("min_seconds", 0)
        )
        return results

    def export(self, **exports: str) -> str:
        """The function's own name, unless C or .gd has another use for that."""
        return exports.get(self.function, str(self.function))


def in_rows(numbers: list[float], count: int) -> list[list[float]]:
    width = len(numbers) // count
    return [numbers[i * width : (i + 1) * width] for i in range(count)]


def primal_or_gradient(r: Request, **sizes: int) -> Any:
    (out,) = r.call(r.function, r.input, **sizes)
    return out[0] if r.function == "primal" else out


def hello(r: Request) -> Any:
    return r.call(r.export(double="twice"), {"x": r.input})[0][0]


def lse(r: Request) -> Any:
    return primal_or_gradient(r, N=len(r.input["x"]))


def llsq(r: Request) -> Any:
    return primal_or_gradient(r, M=len(r.input["x"]), N=r.input["n"])


def det(r: Request) -> Any:
    return primal_or_gradient(r, N=r.input["ell"])


def ode(r: Request) -> Any:
    return r.call(r.function, r.input, N=len(r.input["x"]), S=r.input["s"])[0]


def particle(r: Request) -> Any:
    return r.call(r.function, r.input)[0][0]


def saddle(r: Request) -> Any:
    return r.call(r.function, r.input)[0]


def kmeans(r: Request) -> Any:
    points, k = r.input["points"], len(r.input["centroids"])
    (out,) = r.call(r.function, r.input, N=len(points), K=k, D=len(points[0]))
    return out[0] if r.function == "cost" else in_rows(out, k)


def gmm(r: Request) -> Any:
    k = r.input["k"]
    results = r.call(r.export(jacobian="gradient"), r.input, N=r.input["n"], K=k, D=r.input["d"])
    if r.function == "objective":
        return results[0][0]
    alpha, mu, diagonal, lower = results
    return {"alpha": alpha, "mu": in_rows(mu, k), "q": in_rows(diagonal, k), "l": in_rows(lower, k)}


def lstm(r: Request) -> Any:
    sequence, layers = r.input["sequence"], len(r.input["state"]) // 2
    export = r.export(jacobian="gradient")
    results = r.call(export, r.input, L=layers, C=len(sequence), B=len(sequence[0]))
    return results[0][0] if r.function == "objective" else results[0] + results[1]


def ba(r: Request) -> Any:
    """The message has one of each thing, to be repeated, and the answer is a sample."""
    n, m, p = r.input["n"], r.input["m"], r.input["p"]
    inputs = {
        "cameras": r.input["cam"] * n,
        "points": r.input["x"] * m,
        "weights": [r.input["w"]] * p,
        "pairs": [[i % n, i % m] for i in range(p)],
        "features": r.input["feat"] * p,
    }
    misses, penalties = r.call(r.export(jacobian="blocks"), inputs, N=n, M=m, P=p)
    if r.function == "objective":
        return {
            "reproj_error": {"elements": misses[:2], "repeated": p},
            "w_err": {"element": penalties[0], "repeated": p},
        }
    # The first 30 and the last of each array of the Jacobian in compressed rows.
    starts = [15 * min(row, 2 * p) + max(row - 2 * p, 0) for row in [*range(30), 3 * p]]
    columns = [*range(11), *range(11 * n, 11 * n + 3), 11 * n + 3 * m]
    return {
        "rows": starts,
        "cols": [*columns, *columns, 11 * n + 3 * m + p - 1],
        "vals": [*misses[:30], penalties[-1]],
    }


def ht(r: Request) -> Any:
    data, us = r.input["data"], r.input.get("us")
    hand, n = data["model"], len(data["points"])
    (out,) = r.call(
        r.export(jacobian="columns"),
        {**hand, **data, "theta": r.input["theta"], "us": us or [0] * (2 * n)},
        N=n,
        M=len(hand["weights"]),
        T=len(hand["triangles"]),
        B=len(hand["parents"]),
        SPOTS=int(bool(us)),
        MIRRORED=int(hand["is_mirrored"]),
    )
    return out if r.function == "objective" else in_rows(out, 3 * n)


EVALS = {
    translate.__name__: translate
    for translate in (ba, det, gmm, hello, ht, kmeans, llsq, lse, lstm, ode, particle, saddle)
}


def answer(message: dict[str, Any]) -> dict[str, Any]:
    if message["kind"] == "start":
        return {"tool": "gradc"}
    if message["kind"] not in ("define", "evaluate"):
        return {}
    if message["module"] not in EVALS:
        return {"success": False, "error": f"there is no model for '{message['module']}'"}
    if message["kind"] == "define":
        return {"success": True}
    request = Request(message)
    try:
        output = EVALS[request.module](request)
    except KeyError as error:
        return {"success": False, "error": f"the input lacks {error}"}
    except (Failure, OSError) as error:
        return {"success": False, "error": str(error)}
    timings = [{"name": "evaluate", "nanoseconds": time} for time in request.times]
    return {"success": True, "output": output, "timings": timings}


if __name__ == "__main__":
    for line in sys.stdin:
        received = json.loads(line)
        print(json.dumps({"id": received["id"], **answer(received)}), flush=True)
