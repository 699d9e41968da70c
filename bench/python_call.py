"""Times calls of small exports beside np.sum of a small array.

usage: PYTHONPATH=build/python python3 bench/python_call.py [ROW CALLS]

With arguments it only makes that many calls of one row, for a counter of instructions.
"""

import sys
import timeit

import numpy as np

import gradc

model = gradc.compile("""
    const N
    struct Line { slope: f64, offset: f64 }
    export fn total(x: f64[N]) = sum(x)
    export fn twice(x: f64[N]) = 2 * x
    export fn loss(param p: f64[2], x: f64[N], y: f64[N]) = sum((p[0] * x + p[1] - y)^2)
    export fn miss(line: Line, x: f64[N]) = sum(line.slope * x + line.offset)
    export fn rows(n: i32, x: f64[n]) = sum([v for v in x])
""")
NAMES = {"np": np, "model": model, "p": np.ones(2), "x": np.ones(8), "y": np.ones(8)}
NAMES["line"] = {"slope": 2.0, "offset": 1.0}
CALLS = [
    "np.sum(x)",
    "model.total(x)",
    "model.twice(x)",
    "model.loss(p, x, y)",
    "model.loss(p, x, y=y)",
    "model.loss.value_and_grad(p, x, y)",
    "model.miss(line, x)",
    "model.rows(x)",
]

if sys.argv[1:]:
    timeit.timeit(CALLS[int(sys.argv[1])], number=int(sys.argv[2]), globals=NAMES)
else:
    print("| call | ns |\n| --- | --- |")
    for call in CALLS:
        best = min(timeit.repeat(call, number=20_000, repeat=9, globals=NAMES))
        print(f"| `{call}` | {best / 20_000 * 1e9:.0f} |")
