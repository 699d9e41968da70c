"""What goes into a call and what comes out."""

import ctypes
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import gradc

model = gradc.compile(
    """
    const N
    struct Inner { w: f32[N], on: bool }
    struct Net { inner: Inner, inner_w: f64 }
    struct State { t: i32, sum: f64[2] }
    struct Spring { k: f64, ends: i32[2] }
    export fn loss(param p: f64[2], x: f64[N], y: f64[N]) = sum((p[0] * x + p[1] - y)^2)
    export fn both(param x: f64[N + 1]) -> (steps: f64[N], total: f64, top: i32) =
        (x[1:] - x[:-1], sum(x), argmax(x))
    export fn net(param net: Net) = where(net.inner.on, f64(sum(net.inner.w^2)) * net.inner_w, 0.0)
    export fn scalars(a: bool, b: i8, c: u8, d: i16, e: i32, f: i64, g: f32) = (a, b, c, d, e, f, g)
    export fn start() -> State = State(0, zeros(2))
    export fn step(inout s: State, x: f64[2]) { assert x[0] >= 0, "negative"; s.t += 1; s.sum += x }
    export fn swap(inout a: f64[2], inout b: f64[2], c: f64[2]) { t = a; a = b; b = t + c }
    export fn scale(param k: f64, n: i32, x: f64[n, N], y: f64[n]) -> f64[n] =
        [k * sum(x[i]) + y[i] for i in range(n)]
    export fn trues(mask: bool[N]) = sum(i32(mask))
    export fn count(n: i32) -> i32[n] = [i for i in range(n)]
    export fn energy(n: i32, param s: Spring[n], x: f64[3]) =
        sum([t.k * (x[t.ends[0]] - x[t.ends[1]])^2 for t in s])
    export fn stiffen(s: Spring[2], lambda: f64) -> Spring[2] =
        [Spring(lambda * t.k, t.ends) for t in s]
    """,
    jit="tcc",
)
P, X, Y = np.array([2.0, 1.0]), np.arange(3.0), np.array([1.0, 2.0, 7.0])
SPRINGS = {"k": np.array([1.0, 2.0]), "ends": np.array([[0, 1], [0, 2]], np.int32)}


class Calls(unittest.TestCase):
    def refuses(self, words: str, function: Any, *args: Any, **kwargs: Any) -> None:
        with self.assertRaises(gradc.Error) as caught:
            function(*args, **kwargs)
        self.assertIn(words, str(caught.exception))

    def test_value_and_gradient(self) -> None:
        for _ in range(2):
            self.assertEqual(model.loss(P, X, Y), 5)
            self.assertEqual(model.loss(P, y=Y, x=X), 5)
            loss, grads = model.loss.value_and_grad(P, X, Y)
            self.assertEqual((loss, list(grads), list(grads["p"])), (5, ["p"], [-6, -2]))
        assert_array_equal(model.loss.value_and_grad(P, X, Y, d_out=2)[1]["p"], [-12, -4])
        self.refuses("no `param`", model.count.value_and_grad, 1)

    def test_each_call_has_its_own_sizes(self) -> None:
        for size in 3, 5, 3, 1:
            x = np.arange(size + 1.0) ** 2
            out, grads = model.both.value_and_grad(x, d_steps=np.arange(size), d_total=0)
            assert_array_equal(out.steps, np.diff(x))
            self.assertEqual((out.total, out.top), (x.sum(), size))
            assert_array_equal(grads["x"], [0] + [-1] * (size - 1) + [size - 1])
            assert_array_equal(model.both.value_and_grad(x)[1]["x"], [0] + [1] * (size - 1) + [2])

    def test_any_form_of_the_same_numbers_gives_the_same_result(self) -> None:
        model.loss(P, X, Y)
        unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1)
        strided, reversed_ = np.repeat(X, 2)[::2], np.array([2.0, 1, 0])[::-1]
        forms = [[0, 1, 2], range(3), unaligned, strided, reversed_, np.ma.array(X)]
        forms += [X.astype(dtype) for dtype in ("f4", "i8", "u1", ">f8", "<f8")]
        forms += [np.ctypeslib.as_array((ctypes.c_double * 3)(0, 1, 2))]
        for x in forms:
            self.assertEqual(model.loss(P, x, Y), 5)
        for byte in 1, 255:
            self.assertEqual(model.trues(np.array([byte, 0, byte], np.uint8).view(bool)), 2)
        wide = np.arange(6.0).reshape(3, 2)
        for x in wide, np.asfortranarray(wide):
            assert_array_equal(model.scale(1, x, [0, 0, 0]), [1, 5, 9])

    def test_what_does_not_fit_is_named(self) -> None:
        model.loss(P, X, Y)
        self.refuses("'y' is f64[3], but was given shape (2,)", model.loss, P, X, Y[:2])
        self.refuses("'x' is f64[?], but was given shape (3, 1)", model.loss, P, X[:, None], Y)
        self.refuses("'p' is f64[2], but was given a number", model.loss, 1.0, X, Y)
        self.refuses("complex128", model.loss, P, X + 1j, Y)
        self.refuses("masked", model.loss, P, np.ma.array(X, mask=[0, 1, 0]), Y)
        self.refuses("given None", model.loss, P, None, Y)
        self.refuses("'y' is missing", model.loss, P, X)
        self.refuses("too many", model.loss, P, X, Y, Y)
        self.refuses("'z' is no argument", model.loss, P, X, z=Y)
        self.refuses("'x' is given twice", model.loss, P, X, x=X)
        self.refuses("cotangents, d_out", model.loss.value_and_grad, P, X, Y, d_p=P)

    def test_numbers_keep_their_types_and_ranges(self) -> None:
        values = [True, -128, 255, -300, 2**31 - 1, -(2**62) - 1, 0.5]
        for _ in range(2):
            out = model.scalars(*values)
            self.assertEqual([(type(x), x) for x in out], [(type(x), x) for x in values])
        for i, bad in enumerate([2, 128, -1, 2**15, 1.5, 2**63, 1e39]):
            self.refuses(f"was given {bad}", model.scalars, *values[:i], bad, *values[i + 1 :])

    def test_results_belong_to_the_caller(self) -> None:
        first = model.both(X).steps
        second = model.both(Y).steps
        assert_array_equal([first, second], [[1, 1], [1, 5]])
        self.assertTrue(first.flags.owndata and first.flags.writeable)
        counts = sys.getrefcount(first), sys.getrefcount(Y)
        for _ in range(3):
            model.both.value_and_grad(Y, d_steps=first)
            self.refuses("shape", model.loss, Y, Y, Y)
        self.assertEqual((sys.getrefcount(first), sys.getrefcount(Y)), counts)

    def test_structs_are_dicts(self) -> None:
        net = {"inner": {"w": [1, 2], "on": True}, "inner_w": 3}
        value, grads = model.net.value_and_grad(net)
        self.assertEqual((value, grads["net"]["inner_w"]), (15, 5))
        self.assertEqual(list(grads["net"]["inner"]), ["w"])
        assert_array_equal(grads["net"]["inner"]["w"], [6, 12])
        ready = {"inner_w": 3.0, "inner": {"on": True, "w": np.array([1, 2], "f")}}
        self.assertEqual([model.net(ready), model.net(ready), model.net(net=ready)], [15] * 3)
        self.refuses("'net' has no field 'b'", model.net, {**ready, "b": 1})
        self.refuses("'net.inner' lacks its field 'on'", model.net, {**net, "inner": {"w": X}})
        self.refuses("takes a dict of inner, inner_w", model.net, X)

    def test_arrays_of_structs(self) -> None:
        listed = [{"k": 1, "ends": [0, 1]}, {"k": 2, "ends": [0, 2]}]
        records = np.array([(1, [0, 1]), (2, [0, 2])], [("k", "f8"), ("ends", "i4", 2)])
        for springs in SPRINGS, listed, records:
            energy, grads = model.energy.value_and_grad(springs, Y)
            self.assertEqual((energy, list(grads["s"]["k"])), (73, [1, 36]))
            stiffer = model.stiffen(springs, lambda_=3)
            assert_array_equal(stiffer["k"], [3, 6])
            assert_array_equal(stiffer["ends"], SPRINGS["ends"])
        self.assertEqual(model.energy([], Y), 0)
        self.refuses("range error", model.energy, [{"k": 1, "ends": [0, 3]}], Y)

    def test_run_time_lengths(self) -> None:
        for rows in 3, 0, 1000:
            x, y = np.ones((rows, 2)), np.arange(float(rows))
            for out in model.scale(2, x, y), model.scale(2, rows, x, y=y):
                assert_array_equal(out, 4 + y)
            self.assertEqual(model.scale.value_and_grad(2, x, y, n=rows)[1], {"k": 2 * rows})
            assert_array_equal(model.count(rows), y)
            assert_array_equal(model.count(np.array(rows)), y)
        self.refuses("n is 1000, from 'x', but was given shape (3,)", model.scale, 2, x, Y)
        self.refuses("n is 1001, but", model.scale, 2, 1001, x, y)
        self.refuses("range error", model.count, -1)

    def test_inout_changes_in_place(self) -> None:
        state = model.start()
        total = state["sum"]
        for _ in range(2):
            self.assertIsNone(model.step(state, P))
        self.refuses("negative", model.step, state, -P)
        self.assertEqual((state["t"], list(total)), (2, [4, 2]))

        grid = np.array([[1.0, 2.0], [3.0, 4.0]])
        model.swap(grid[0], grid[1], np.zeros(2))
        model.swap(grid[0], grid[1], grid[0])
        assert_array_equal(grid, [[1, 2], [6, 8]])
        model.swap(grid[:, 0], grid[:, 1], [0, 0])
        assert_array_equal(grid, [[2, 1], [8, 6]])
        self.refuses("cannot share memory", model.swap, grid[0], grid[0], P)
        self.refuses("array of float64, not list", model.swap, [1.0, 2.0], grid[0], P)
        self.refuses("not float32", model.swap, P.astype("f4"), grid[0], P)
        self.refuses("read-only", model.swap, np.frombuffer(bytes(16)), grid[0], P)

    def test_threads_share_an_export(self) -> None:
        def work(seed: int) -> None:
            x = np.random.default_rng(seed).random(2000 + seed % 2)
            for _ in range(50):
                grads = model.loss.value_and_grad(P, x, x)[1]
                assert_allclose(grads["p"], [2 * (x + 1) @ x, 2 * (x + 1).sum()])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(8)))

    def test_an_array_is_not_copied(self) -> None:
        seen = []
        note = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(lambda x, _: seen.append(x))
        text = """
            struct Box { x: f64[100] }
            extern fn note(x: f64[100]) -> f64[1]
            export fn f(box: Box) = note(box.x)
            """
        f, x = gradc.compile(text, externs={"note": note}, jit="tcc").f, np.zeros(100)
        for _ in range(2):
            f({"x": x})
        self.assertEqual(seen, [x.ctypes.data] * 2)

    def test_the_lock_is_released_during_a_call(self) -> None:
        text = "extern fn holds_lock(x: i32) -> i32\nexport fn f(x: i32) = holds_lock(x)"
        externs = {"holds_lock": ctypes.pythonapi.PyGILState_Check}
        self.assertEqual(externs["holds_lock"](), 1)
        self.assertEqual(gradc.compile(text, externs=externs, jit="tcc").f(1), 0)


unittest.main()
