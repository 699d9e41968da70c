"""Exports as PyTorch layers. With USE_STAND_IN set, what can be tested without PyTorch."""

import importlib
import os
import sys
import unittest
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

import gradc

IS_STAND_IN = "USE_STAND_IN" in os.environ
torch: Any = importlib.import_module("torch_stand_in" if IS_STAND_IN else "torch")
sys.modules["torch"] = torch

model = gradc.compile(
    """
    const N
    struct Net { w: f64[N, N], gain: f64, steps: i32 }
    struct Spring { k: f64, rest: f64[2] }
    export fn dense(param net: Net, x: f64[N]) = net.gain * tanh(net.w @ x)
    export fn best(x: f32[N]) -> (top: f32, at: i32) = (max(x), argmax(x))
    export fn rows(n: i32, s: Spring[n]) -> f64[n] = [t.k * sum(t.rest^2) for t in s]
    export fn slopes(x: f64[3]) -> (jac: sparse f64[2, 3]) = jacobian(x[1:] * sin(x[:-1]), x)
    export fn bump(inout x: f64[2]) { x += 1 }
    """,
    jit="tcc",
)
W, X = np.array([[0.5, -1], [0.25, 2]]), np.array([0.3, -0.2])


def leaf(array: Any) -> Any:
    return torch.tensor(np.array(array), requires_grad=True)


class Layers(unittest.TestCase):
    def test_each_of_two_calls_in_a_graph_has_its_own_tape(self) -> None:
        layer, w, x = model.dense.torch(), leaf(W), leaf(X)
        net = {"w": w, "gain": 1.0, "steps": 0}
        out = layer(net, layer(net, x))
        hidden = np.tanh(W @ X)
        outer = np.array([1.0, 2.0]) * (1 - np.tanh(W @ hidden) ** 2)
        inner = (W.T @ outer) * (1 - hidden**2)
        out.backward(torch.tensor(np.array([1.0, 2.0])))
        assert_allclose(out.detach().numpy(), np.tanh(W @ hidden))
        assert_allclose(w.grad.numpy(), np.outer(outer, hidden) + np.outer(inner, X))
        assert_allclose(x.grad.numpy(), W.T @ inner)

    def test_an_array_may_be_reused_before_the_backward_pass(self) -> None:
        w, batch = leaf(W), X.copy()
        out = model.dense.torch()({"w": w, "gain": 1.0, "steps": 0}, batch)
        batch[:] = 9
        out.backward(torch.tensor(np.ones(2)))
        assert_allclose(w.grad.numpy(), np.outer(1 - np.tanh(W @ X) ** 2, X))

    def test_only_float_results_have_gradients(self) -> None:
        x = leaf([1.0, 5.0, 2.0])
        top, at = model.best.torch()(x=x)
        self.assertEqual((at.numpy(), at.requires_grad), (1, False))
        top.backward(torch.tensor(np.float32(3)))
        assert_allclose(x.grad.numpy(), [0, 3, 0])

    def test_inout_is_refused(self) -> None:
        self.assertRaisesRegex(gradc.Error, "inout", model.bump.torch)

    if not IS_STAND_IN:

        def test_gradcheck_of_two_calls(self) -> None:
            layer = model.dense.torch()

            def twice(w: Any, gain: Any, x: Any) -> Any:
                net = {"w": w, "gain": gain, "steps": torch.tensor(3)}
                return layer(net, layer(net, x)) * layer(net, 2 * x)

            self.assertTrue(torch.autograd.gradcheck(twice, (leaf(W), leaf(1.5), leaf(X))))

        def test_gradcheck_of_a_list_of_structs(self) -> None:
            layer = model.rows.torch()

            def energies(k: Any, rest: Any) -> Any:
                return layer([{"k": k[i], "rest": rest[:, i]} for i in range(2)])

            self.assertTrue(torch.autograd.gradcheck(energies, (leaf(X), leaf(W))))

        def test_gradcheck_of_a_sparse_result(self) -> None:
            layer, x = model.slopes.torch(), leaf([1.0, 2.0, 3.0])
            assert_allclose(layer(x).to_dense().detach(), model.slopes([1, 2, 3]).toarray())
            self.assertTrue(torch.autograd.gradcheck(lambda x: layer(x).to_dense(), x))

        def test_what_would_give_a_wrong_gradient_is_an_error(self) -> None:
            x = leaf(X)
            net = {"w": torch.tensor(W), "gain": 1.0, "steps": 0}
            out = model.dense.torch()(net, x).sum()
            (slope,) = torch.autograd.grad(out, x, create_graph=True)
            with self.assertRaisesRegex(gradc.Error, "second derivative"):
                (slope.sum() + x.sum()).backward()
            net["w"] *= 2
            self.assertRaisesRegex(RuntimeError, "inplace", out.backward)


unittest.main()
