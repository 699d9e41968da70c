"""Loading models: options, diagnostics, documentation, and the C that they give."""

import ctypes
import inspect
import os
import pickle
import subprocess
import unittest
import warnings
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array

import gradc

TEXT = """# A line.

const N

# How far off it is.
export fn loss(param p: f64[2], x: f32[N], n: i32, y: f64[n]) -> f64 = p[0] * sum(x) + len(y)
"""


class Models(unittest.TestCase):
    def test_comments_and_types_are_documented(self) -> None:
        model = gradc.compile(TEXT, N=3)
        self.assertEqual((model.__doc__, list(model)), ("A line.", ["loss"]))
        self.assertRegex(
            model["loss"].__doc__ or "", r"How far off it is.\n\nexport fn loss\(param p"
        )
        signature = inspect.signature(model.loss)
        self.assertEqual(list(signature.parameters), ["p", "x", "y", "n"])
        self.assertIn("float32", str(signature.parameters["x"]))
        self.assertIs(signature.return_annotation, float)
        with self.assertRaisesRegex(AttributeError, "no export 'los'; it has loss"):
            model.los()

    def test_consts_and_options(self) -> None:
        text = "const A\nconst B\nconst jit\nconst D\nexport fn f() = where(B, A * jit, D)"
        a = np.array([[0.1, -np.inf], [1e-300, np.nan]])
        model = gradc.compile(text, A=a, B=np.True_, consts={"jit": np.int64(2)}, D="1 + 2")
        assert_array_equal(model.f(), 2 * a)
        self.assertEqual(gradc.compile("export fn f(x: f64[1]) = x", float="f32").f([1]).dtype, "f")
        with self.assertRaisesRegex(gradc.Error, "^M: the model has no 'const M'"):
            gradc.compile(TEXT, M=1)
        with self.assertRaisesRegex(gradc.Error, "jit: .* tcc, cc or auto, not 'fast'"):
            gradc.compile(TEXT, jit="fast")
        with self.assertRaisesRegex(gradc.Error, "when you load the model, as B=VALUE"):
            gradc.compile(text)

    def test_an_error_has_its_place(self) -> None:
        with self.assertRaises(gradc.Error) as caught:
            gradc.compile("\nexport fn f(x: f64) = y", "bad.gd")
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((error.file, error.line, error.column), (os.path.abspath("bad.gd"), 2, 23))
        self.assertIn(f"bad.gd:2:23: error: {error.message.splitlines()[0]}", str(error))
        untyped = "const N\nexport fn f(x, y: f64[N]) = x"
        self.assertRaisesRegex(gradc.Error, "needs a type", gradc.compile, untyped)
        self.assertRaisesRegex(gradc.Error, "absent.gd", gradc.load, "absent.gd")
        self.assertRaisesRegex(gradc.Error, "null", gradc.compile, "export fn f() = 1\0 + 1")

    def test_a_warning_comes_once(self) -> None:
        text = "const N\nexport fn f(x: f64[N]) {\nold = x; x = sin(x); return jacobian(x, old) }"
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = gradc.compile(text, jit="tcc")
            model.f([1, 2])
            model.f([1, 2, 3])
        self.assertEqual([(w.category, w.lineno) for w in caught], [(gradc.ModelWarning, 3)])

    def test_a_model_stays_as_it_was_loaded(self) -> None:
        Path("lib").mkdir()
        Path("lib/parts.gd").write_text("fn twice(x) = 2 * x")
        text = 'import "parts.gd"\r\nconst N\r\nexport fn f(x: f64[N]) = twice(x) # é'
        Path("é.gd").write_text(text, "utf-16")
        model = gradc.load(Path("é.gd"), include="lib", jit="tcc")
        Path("é.gd").unlink()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir("/")
        assert_array_equal(model.f([1, 2]), [2, 4])

    def test_externs_on_both_engines(self) -> None:
        text = """
            extern fn drag(v: f64) -> f64
            fn drag.jvp(v, dv) = 2 * v * dv
            export fn f(param v: f64[2]) = sum(drag(v))
            """
        for jit in "tcc", "cc":
            drag = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(lambda v: v * v)
            f = gradc.compile(text, externs={"drag": drag}, jit=jit).f
            del drag
            value, grads = f.value_and_grad([1, 2])
            assert_allclose([value, *grads["v"]], [5, 2, 4])
        self.assertRaisesRegex(gradc.Error, "externs=", gradc.compile(text).f, [1, 2])
        self.assertRaisesRegex(gradc.Error, "ctypes", gradc.compile, text, externs={"drag": abs})

    def test_sparse_results(self) -> None:
        text = """
            const N
            export fn f(param x: f64[N]) -> (y: f64[N - 1], jac: sparse f64[N - 1, N]) {
                y = x[1:] * x[:-1]
                return y, jacobian(y, x)
            }
            export fn none(x: f64[2]) -> (jac: sparse f64[3, 2]) = jacobian(ones(3), x)
            """
        model = gradc.compile(text, jit="tcc")
        for _ in range(2):
            jac = model.f([1, 0, 3]).jac
            self.assertEqual((type(jac), jac.nnz), (csc_array, 4))
            assert_array_equal(jac.toarray(), [[0, 1, 0], [0, 3, 0]])
            jac.eliminate_zeros()
        weights = np.array([[1.0, 2, 4], [8, 16, 32]])
        for d_jac in weights, csc_array(weights):
            grads = model.f.value_and_grad([1, 0, 3], d_y=[0, 0], d_jac=d_jac)[1]
            assert_array_equal(grads["x"], [2, 33, 16])
        assert_array_equal(model.f.value_and_grad([1, 0, 3], d_y=[0, 0])[1]["x"], [1, 2, 1])
        with self.assertRaisesRegex(gradc.Error, r"shape \(3, 2\)"):
            model.f.value_and_grad([1, 0, 3], d_jac=weights.T)
        assert_array_equal(model.none([1, 2]).toarray(), np.zeros((3, 2)))

    def test_the_c_is_that_of_the_command_line(self) -> None:
        Path("line.gd").write_text(TEXT)
        with self.assertWarnsRegex(gradc.ModelWarning, 'or float="f32"'):
            gradc.build(gradc.load("line.gd", N=3), "ours/m.c", target="mcu", prefix="fit")
        flags = "-D N=3 -o theirs/m.c --target mcu --prefix fit".split()
        subprocess.run(["gradc", "build", "line.gd", *flags], check=True, capture_output=True)
        for name in "m.c", "m.h":
            self.assertEqual(Path("ours", name).read_text(), Path("theirs", name).read_text())


unittest.main()
