"""Calibrates a thermistor: SciPy fits its law, PyTorch learns the rest, and gradc writes the C.

usage: python3 calibrate.py [FOLDER]
"""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import least_squares

import gradc

HERE = Path(__file__).parent
model = gradc.load(HERE / "thermistor.gd")


def measure() -> tuple[Any, Any]:
    """Readings of a 10 kilohm part that follows the Steinhart-Hart equation, with noise."""
    readings = np.linspace(0.1, 0.9, 200)
    log_ohms = np.log(10e3 * readings / (1 - readings))
    kelvin = 1 / (1.129148e-3 + 2.34125e-4 * log_ohms + 8.76741e-8 * log_ohms**3)
    return readings, kelvin - 273.15 + np.random.default_rng(0).normal(0, 0.01, readings.shape)


def learn_corrections(readings: Any, wanted: Any) -> dict[str, Any]:
    import torch

    torch.manual_seed(0)
    net = {name: torch.randn(8, dtype=torch.float64, requires_grad=True) for name in "wbv"}
    layer = model.corrections.torch()
    optimiser = torch.optim.LBFGS(net.values(), max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Any:
        optimiser.zero_grad()
        value = torch.nn.functional.mse_loss(layer(net, readings), torch.from_numpy(wanted))
        value.backward()
        return value

    optimiser.step(loss)
    return {name: weights.detach().numpy() for name, weights in net.items()}


def main() -> None:
    readings, celsius = measure()
    fit = least_squares(
        lambda law: model.misses(law, readings, celsius).errors,
        x0=[300.0, 3.0],
        jac=lambda law: model.misses(law, readings, celsius).slopes,
    )
    print(f"beta is {1000 * fit.x[1]:.0f} K; the law is off by {np.std(fit.fun):.3f} K")

    if importlib.util.find_spec("torch"):
        net = learn_corrections(readings, -fit.fun)
        print(f"corrected, by {np.std(fit.fun + model.corrections(net, readings)):.3f} K")
    else:
        net = {name: np.zeros(1) for name in "wbv"}
        print("PyTorch is not installed, so the law goes uncorrected")

    firmware = gradc.load(HERE / "firmware.gd", LAW=fit.x, W=net["w"], B=net["b"], V=net["v"])
    output = Path(*sys.argv[1:2], "sensor.c")
    gradc.build(firmware, output, target="mcu")
    print(f"wrote {output} and its header")


if __name__ == "__main__":
    main()
