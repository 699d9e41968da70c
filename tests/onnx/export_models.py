"""Exports the PyTorch models that pytorch.c imports, with PyTorch's results.

    python export_models.py

For each model it writes NAME.onnx and NAME.json into models/. The JSON is a list of runs. Each has
the sizes to define, the inputs, the cotangent, and what `gradc run --grad --json` should print.
It also writes the manual's example.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn


class Mlp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(4, 8)
        self.head = nn.Linear(8, 3)

    def forward(self, x: Tensor) -> Tensor:
        scores: Tensor = self.head(self.hidden(x).relu())
        return scores


class Cnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 3, 3, padding=1)
        self.norm = nn.BatchNorm2d(3)
        self.pool = nn.MaxPool2d(2)
        self.conv2 = nn.Conv2d(3, 4, 3, stride=2, padding=1)
        self.head = nn.Linear(16, 3)

    def forward(self, x: Tensor) -> Tensor:
        x = self.pool(self.norm(self.conv1(x)).relu())
        x = self.conv2(x).relu()
        scores: Tensor = self.head(x.view(x.size(0), -1))
        return scores.log_softmax(-1)


class MobileBlock(nn.Module):
    """An inverted residual block, between pools whose windows overhang the image."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.MaxPool2d(3, 2, ceil_mode=True)
        self.block = nn.Sequential(
            nn.Conv2d(2, 4, 1),
            nn.Hardswish(),
            nn.Conv2d(4, 4, 3, padding=1, groups=4, padding_mode="reflect"),
            nn.ReLU6(),
            nn.Conv2d(4, 2, 1),
        )
        self.pool = nn.AvgPool2d(3, 2, 1, count_include_pad=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        gate = nn.functional.hardsigmoid(x.mean((2, 3), keepdim=True))
        features: Tensor = self.pool(x + gate * self.block(x))
        return features


class Recurrent(nn.Module):
    def __init__(self, rnn: nn.LSTM | nn.GRU) -> None:
        super().__init__()
        self.rnn = rnn
        self.head = nn.Linear(rnn.hidden_size * (1 + rnn.bidirectional), 2)

    def forward(self, x: Tensor) -> Tensor:
        scores: Tensor = self.head(self.rnn(x)[0][:, -1])
        return scores


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(6, 2, 8, 0.0, "gelu", batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        encoded: Tensor = self.layer(x)
        return encoded


class Tied(nn.Module):
    """The optimiser merges its norms, drops a bias, and transposes or reshapes weights."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.before, self.after = nn.LayerNorm(4), nn.LayerNorm(4)
        self.groups = nn.GroupNorm(2, 2)
        self.second = nn.Linear(4, 4, bias=False)
        self.second.weight = self.first.weight
        self.head = nn.Linear(8, 2)
        nn.init.zeros_(self.head.bias)
        self.offset = nn.Buffer(torch.randn(4))

    def forward(self, x: Tensor) -> Tensor:
        x = nn.functional.relu6(self.before(self.first(x))) + self.offset
        scores: Tensor = self.head(self.after(self.second(self.groups(x))).flatten(1))
        return scores


def upsampler() -> nn.Module:
    return nn.Sequential(
        nn.ConvTranspose2d(1, 4, 3, 2, 1, 1),
        nn.InstanceNorm2d(4, affine=True),
        nn.Mish(),
        nn.PixelShuffle(2),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.Conv2d(1, 1, 3, 3),
    )


@dataclass
class Case:
    name: str
    build: Callable[[], nn.Module]
    shapes: list[tuple[int, ...]]
    opset: int
    symbols: dict[int, str] = field(default_factory=lambda: {0: "batch"})
    dynamo: bool = False


SEQUENCE = {0: "batch", 1: "steps"}
CASES = [
    Case("mlp", Mlp, [(1, 4), (3, 4)], 9),
    Case("cnn", Cnn, [(1, 1, 6, 6), (2, 1, 6, 6)], 11),
    Case(
        "mobile",
        MobileBlock,
        [(1, 2, 6, 7), (2, 2, 7, 8)],
        17,
        {0: "batch", 2: "height", 3: "width"},
    ),
    Case(
        "lstm",
        lambda: Recurrent(nn.LSTM(3, 4, batch_first=True)),
        [(1, 5, 3), (2, 3, 3)],
        17,
        SEQUENCE,
    ),
    Case(
        "gru",
        lambda: Recurrent(nn.GRU(3, 2, 2, batch_first=True, bidirectional=True)),
        [(1, 5, 3), (2, 3, 3)],
        13,
        SEQUENCE,
    ),
    Case("transformer", Encoder, [(2, 4, 6), (1, 4, 6)], 17),
    Case("optimised", Tied, [(2, 2, 4), (2, 2, 4)], 20, {}, dynamo=True),
    Case("folded", Cnn, [(1, 1, 6, 6)], 20, {}, dynamo=True),
    Case("upsampler", upsampler, [(2, 1, 2, 2), (1, 1, 2, 2)], 20, dynamo=True),
]


def flat(tensor: Tensor) -> list[float]:
    return [float(f"{value:.8g}") for value in tensor.flatten().tolist()]


def field_name(parameter: str) -> str:
    return "v" * parameter[0].isdigit() + parameter.replace(".", "_")


def run(case: Case, model: nn.Module, shape: tuple[int, ...]) -> dict[str, object]:
    x = torch.randn(shape, dtype=torch.float64).round(decimals=2)
    y = model(x)
    d_y = torch.randn_like(y).round(decimals=2)
    weights = {field_name(name): w for name, w in model.named_parameters()}
    gradients = torch.autograd.grad(y, list(weights.values()), d_y)
    return {
        "sizes": {name: shape[axis] for axis, name in case.symbols.items()},
        "inputs": {"x": x.tolist(), "d_y": d_y.tolist()},
        "y": flat(y),
        "d_weights": dict(zip(weights, map(flat, gradients), strict=True)),
    }


def export_by_default(case: Case, model: nn.Module, path: Path) -> None:
    program = torch.onnx.export(
        model,
        (torch.zeros(case.shapes[0]),),
        input_names=["x"],
        output_names=["y"],
        dynamic_shapes=(case.symbols,),
        opset_version=case.opset,
    )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.pop("pkg.torch.onnx.stack_trace", None)  # it holds local paths
    program.save(path)


def export(case: Case, folder: Path) -> None:
    torch.manual_seed(0)
    model = case.build().eval()
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            if "norm" in name and tensor.is_floating_point():
                tensor.uniform_(0.5, 1.5)
    path = folder / f"{case.name}.onnx"
    if case.dynamo:
        export_by_default(case, model, path)
    else:
        torch.onnx.export(
            model,
            (torch.zeros(case.shapes[0]),),
            path,
            input_names=["x"],
            output_names=["y"],
            dynamic_axes={"x": case.symbols},
            opset_version=case.opset,
            do_constant_folding=False,
            dynamo=False,
        )
    if case.name == "folded":  # its gradients are not PyTorch's
        return
    runs = [run(case, model.double(), shape) for shape in case.shapes]
    (folder / f"{case.name}.json").write_text(json.dumps(runs) + "\n")


if __name__ == "__main__":
    for each in CASES:
        export(each, Path(__file__).parent / "models")
    torch.manual_seed(0)
    manual = Case("mlp", Mlp, [(2, 4)], 20)
    export_by_default(manual, Mlp().eval(), Path(__file__).parents[2] / "examples/onnx/mlp.onnx")
