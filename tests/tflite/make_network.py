"""make_network.py NAME [SEED] writes m.tflite, with an input and its result: x.json, y.txt and case.h."""

import json
import sys
from pathlib import Path

from flatbuffer import Table
from network import NONE, RELU, RELU6, UNIT, Network, Tensor, byte, positions, word


def separable(seed: int) -> tuple[Network, Tensor]:
    """Shaped as keyword spotters are."""
    net = Network(seed, [1, 49, 10, 1])
    y = net.conv(net.input, 16, (10, 4), (2, 2), name="net/first/Conv2D")
    for _ in range(4):
        y = net.conv(net.conv(y, 16, groups=16), 16, (1, 1))
    return net, net.softmax(
        net.dense(net.pool(y, True, (25, 5), (25, 5), False), 12, name="net/head/MatMul")
    )


def residual(seed: int) -> tuple[Network, Tensor]:
    net = Network(seed, [1, 12, 13, 3])
    y = net.conv(net.input, 8, activation=UNIT)
    y = net.add(y, net.conv(net.conv(y, 8), 8, activation=NONE), RELU)
    deep = net.conv(net.conv(y, 10, stride=(2, 2), activation=RELU6), 10, activation=NONE)
    y = net.add(net.conv(y, 10, (1, 1), (2, 2), activation=NONE), deep)
    return net, net.conv(net.pad(y, 0, 1, 2, 1), 20, (2, 2), same=False, groups=10, activation=NONE)


def in_place(seed: int) -> tuple[Network, Tensor]:
    """So short and deep that a whole tensor takes less than the rows of the next two layers."""
    net = Network(seed, [1, 6, 6, 4])
    y = net.conv(net.input, 32, (1, 1))
    for _ in range(8):
        y = net.conv(y, 32, groups=32, activation=NONE)
    return net, y


def assorted(seed: int) -> tuple[Network, Tensor]:
    net = Network(seed, [2, 9, 7, 4])
    y = net.pool(
        net.conv(net.input, 6, (2, 3), gap=(2, 2), groups=2, activation=NONE),
        False,
        (3, 2),
        (2, 1),
        True,
    )
    y = net.multiply(y, net.squash(net.conv(net.mean(y), 6, (1, 1), activation=NONE), False))
    a = net.leaky_relu(net.add(net.squash(y, True), y, sign=-1))
    b = net.requantise(net.pool(net.pad(y, 1, 0, 0, 0), True, (2, 1), (1, 1), False, RELU), a)
    j = net.moved(
        2,
        a,
        [b.index],
        [2, 5, 7, 12],
        lambda n, r, s, c: (a, b)[c // 6].at(n, r, s, c % 6),
        {0: word(-1)},
    )
    t = net.moved(
        39, j, [net.integers([0, 2, 1, 3])], [2, 7, 5, 12], lambda n, r, s, c: j.at(n, s, r, c)
    )
    bounds = [net.integers(v) for v in ([0, 1, 0, 0], [0, 6, 0, 12], [1, 2, 1, 1])]
    y = net.moved(
        45, t, bounds, [2, 3, 5, 12], lambda n, r, s, c: t.at(n, 1 + 2 * r, s, c), {1: word(5)}
    )
    y = net.layer(
        22,
        [y.index, net.integers([30, 12])],
        {},
        [30, 12],
        y.scale,
        y.zero,
        [v - y.zero for v in y.values],
    )
    return net, net.softmax(net.dense(y, 9))


def shapes(seed: int) -> tuple[Network, Tensor]:
    net = Network(seed, [2, 4, 6])
    x = net.hard_swish(net.input)
    halves = [net.activations([2, 4, 3], x.scale, x.zero, []) for _ in range(2)]
    net.operation(49, [net.integers([-1]), x.index], halves[0].index, {0: word(2)}, halves[1].index)
    rows = [net.activations([4, 3], x.scale, x.zero, []) for _ in range(2)]
    net.operation(88, [halves[1].index], rows[0].index, {0: word(2), 1: word(0)}, rows[1].index)
    options: Table = {0: word(2), 1: word(2)}
    packed = net.moved(
        83, rows[1], [rows[0].index], [4, 3, 2], lambda i, j, k: x.at(1 - k, i, 3 + j), options
    )
    bounds = [net.integers([1, 0, 0]), net.integers([-1, 2, 2])]
    y = net.moved(65, packed, bounds, [3, 2, 2], lambda i, j, k: packed.at(i + 1, j, k))
    top = net.moved(
        82, y, [net.integers([1])], [3, 2], lambda i, k: max(y.at(i, 0, k), y.at(i, 1, k))
    )
    # As Keras leaves it when the batch size is open.
    open_rows = net.activations([1, 1], top.scale, top.zero, top.values)
    net.operation(22, [top.index, net.integers([-1, 2])], open_rows.index, {})
    open_rows.shape = top.shape
    return net, net.dense(open_rows, 40)


def dense(seed: int) -> tuple[Network, Tensor]:
    net = Network(seed, [1, 70])
    return net, net.dense(net.dense(net.dense(net.input, 48, RELU), 7, RELU), 101)


def random(seed: int) -> tuple[Network, Tensor]:
    sizes = Network(seed, [1]).random
    net = Network(
        seed,
        [sizes.choice([1, 1, 2]), sizes.randint(5, 14), sizes.randint(1, 12), sizes.randint(1, 9)],
    )
    pick, y = net.random.choice, net.input
    made = [y]
    for _ in range(7):
        kind, channels = (
            pick(["conv", "conv", "depthwise", "depthwise", "pool", "add", "table"]),
            y.shape[3],
        )
        size, stride, gap = [
            (pick(v), pick(v)) for v in ([1, 1, 2, 3, 3, 5], [1, 1, 1, 1, 2], [1, 1, 1, 2])
        ]
        same = pick([True, True, False]) or any(
            (size[i] - 1) * gap[i] + 3 > y.shape[1 + i] for i in range(2)
        )
        activation = pick([NONE, NONE, NONE, RELU, RELU, RELU6, UNIT])
        if kind == "pool":
            y = net.pool(y, pick([True, False]), size, stride, same)
        elif kind == "add":
            y = net.add(y, pick([other for other in made if other.shape == y.shape]), activation)
        elif kind == "table":
            y = net.leaky_relu(y)
        else:
            groups, filters = (
                (1, pick([3, 4, 8, 12, 16, 17]))
                if kind == "conv"
                else (channels, channels * pick([1, 1, 1, 2]))
            )
            y = net.conv(
                y,
                filters,
                size,
                stride,
                same,
                gap,
                groups,
                activation,
                largest=pick([127, 127, 127, 1]),
            )
        made.append(y)
    return net, y


def floats(seed: int) -> tuple[Network, Tensor]:
    """Its inputs and weights are small integers, so that floats are exact."""
    net = Network(seed, [1, 5, 4, 2])
    x, w = net.input, [net.random.randint(-3, 3) for _ in range(3 * 2 * 2 * 2)]
    x.index = net.tensor(x.shape, "f", name="x")
    inputs = [x.index, net.tensor([3, 2, 2, 2], "f", data=w), net.tensor([3], "f", data=[1, 2, 3])]
    y = Tensor(net.tensor([1, 3, 4, 3], "f", name="y"), [1, 3, 4, 3], 1, 0, [])
    for _, row, column, f in positions(y.shape):
        taps = [
            (x.at(0, 2 * row + i, column + j, c), w[((f * 2 + i) * 2 + j) * 2 + c])
            for i, j, c in positions([2, 2, 2])
            if 2 * row + i < 5 and column + j < 4
        ]
        y.values.append(max(f + 1 + sum(a * b for a, b in taps), 0))
    net.operation(3, inputs, y.index, {0: byte(0), 1: word(1), 2: word(2), 3: byte(RELU)})
    return net, y


def unsupported(seed: int) -> tuple[Network, Tensor]:
    net = Network(seed, [1, 4])
    x = net.input
    parts = [net.activations([1, 4], x.scale, x.zero, x.values) for _ in range(4)]
    net.operation(44, [x.index], parts[0].index, {})
    net.operation(
        0,
        [x.index, net.tensor([1, 4], "h", [1], data=[1, 2, 3, 4], name="wide")],
        parts[1].index,
        {},
    )
    hybrid, real = net.tensor([1, 4], "f"), net.tensor([1, 4], "f")
    net.operation(6, [x.index], real, {})
    net.operation(9, [real, net.tensor([4, 4], "b", [1], data=[1] * 16)], hybrid, {})
    net.operation(114, [hybrid], parts[2].index, {})
    net.operation(2, [part.index for part in parts[:3]], parts[3].index, {})
    return net, parts[3]


def nested(values: list[int], shape: list[int]) -> object:
    step = len(values) // shape[0]
    if len(shape) == 1:
        return values
    return [nested(values[i * step : (i + 1) * step], shape[1:]) for i in range(shape[0])]


def main(name: str, seed: str = "1") -> None:
    makers = (separable, residual, in_place, assorted, shapes, dense, random, floats, unsupported)
    net, y = {maker.__name__: maker for maker in makers}[name](int(seed))
    Path("m.tflite").write_bytes(net.encoded(y.index))
    Path("x.json").write_text(json.dumps({"x": nested(net.input.values, net.input.shape)}))
    Path("y.txt").write_text("".join(f"{value}\n" for value in y.values))
    arrays = {"input": net.input.values, "expected": y.values}
    Path("case.h").write_text(
        "".join(f"static const int8_t {k}[] = {{{str(v)[1:-1]}}};\n" for k, v in arrays.items())
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
