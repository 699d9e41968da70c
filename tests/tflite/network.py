"""Builds an int8 .tflite file a layer at a time, and works out each layer's values as it goes."""

import itertools
import math
import random
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from arithmetic import divided, f32, factor, hard_swish, round_away, scaled, softmax
from flatbuffer import Number, Numbers, Table, encode

Pair = tuple[int, int]
NONE, RELU, UNIT, RELU6 = range(4)
LIMITS = {NONE: (-1e9, 1e9), RELU: (0, 1e9), UNIT: (-1, 1), RELU6: (0, 6)}
TYPES = {"f": 0, "i": 2, "B": 3, "h": 7, "b": 9}
# Which table an operator's options are.
OPTION_KINDS = {
    0: 11,
    1: 5,
    2: 10,
    3: 1,
    4: 2,
    9: 8,
    17: 5,
    18: 21,
    25: 9,
    40: 27,
    41: 28,
    45: 32,
    49: 35,
    82: 27,
    83: 59,
    88: 64,
    98: 75,
}


@dataclass
class Tensor:
    index: int
    shape: list[int]
    scale: float
    zero: int
    values: list[int]

    def at(self, *position: int) -> int:
        """Broadcasts."""
        flat = 0
        for size, index in zip(self.shape, position, strict=False):
            flat = flat * size + (index if size > 1 else 0)
        return self.values[flat]


def positions(shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return itertools.product(*map(range, shape))


def byte(value: int) -> Number:
    return Number("b", value)


def word(value: int) -> Number:
    return Number("i", value)


def windows(
    x: Tensor, size: Pair, stride: Pair, same: bool, gap: Pair
) -> tuple[list[int], list[list[tuple[int, int]]]]:
    """The result's first three sizes, and for each of its pixels the taps inside x: their numbers and places."""
    images, height, width, channels = x.shape
    starts = []
    for length, taps, step, dilation in zip((height, width), size, stride, gap, strict=False):
        span = (taps - 1) * dilation + 1
        count = -(-length // step) if same else (length - span) // step + 1
        before = max((count - 1) * step + span - length, 0) // 2
        starts.append([i * step - before for i in range(count)])
    pixels = [
        [
            (
                i * size[1] + j,
                ((image * height + top + i * gap[0]) * width + left + j * gap[1]) * channels,
            )
            for i, j in positions(size)
            if 0 <= top + i * gap[0] < height and 0 <= left + j * gap[1] < width
        ]
        for image, top, left in itertools.product(range(images), *starts)
    ]
    return [images, len(starts[0]), len(starts[1])], pixels


class Network:
    def __init__(self, seed: int, shape: list[int]) -> None:
        self.random = random.Random(seed)
        self.tensors: list[Table] = []
        self.buffers: list[Table] = [{}]
        self.operations: list[Table] = []
        self.codes: list[int] = []
        values = [self.random.randint(-128, 127) for _ in range(math.prod(shape))]
        self.input = self.activations(shape, f32(0.03), self.random.randint(-40, 40), values, "x")

    def tensor(
        self,
        shape: Sequence[int],
        code: str,
        scales: Sequence[float] = (),
        zero: int = 0,
        data: Sequence[float] = (),
        axis: int = 0,
        name: str = "",
    ) -> int:
        quantisation: Table = {
            2: Numbers("f", scales),
            3: Numbers("q", [zero] * len(scales)),
            6: word(axis),
        }
        stored = Numbers("B", struct.pack(f"<{len(data)}{code}", *data))
        self.buffers.append({0: stored} if data else {})
        self.tensors.append(
            {
                0: Numbers("i", shape),
                1: byte(TYPES[code]),
                2: word(len(self.buffers) - 1),
                3: name,
                4: quantisation,
            }
        )
        return len(self.tensors) - 1

    def activations(
        self, shape: list[int], scale: float, zero: int, values: list[int], name: str = "y"
    ) -> Tensor:
        return Tensor(self.tensor(shape, "b", [scale], zero, name=name), shape, scale, zero, values)

    def integers(self, values: list[int], shape: Sequence[int] = ()) -> int:
        return self.tensor(shape or [len(values)], "i", data=values)

    def operation(
        self, code: int, inputs: list[int], result: int, options: Table, *more: int
    ) -> None:
        if code not in self.codes:
            self.codes.append(code)
        self.operations.append(
            {
                0: word(self.codes.index(code)),
                1: Numbers("i", inputs),
                2: Numbers("i", [result, *more]),
            }
        )
        if options:
            self.operations[-1].update({3: byte(OPTION_KINDS[code]), 4: options})

    def layer(
        self,
        code: int,
        inputs: list[int],
        options: Table,
        shape: list[int],
        scale: float,
        zero: int,
        steps: list[int],
        activation: int = NONE,
    ) -> Tensor:
        least, greatest = (zero + round_away(f32(limit / scale)) for limit in LIMITS[activation])
        y = self.activations(
            shape, scale, zero, [min(max(v + zero, least, -128), greatest, 127) for v in steps]
        )
        self.operation(code, inputs, y.index, options)
        return y

    def range_for(self, reals: list[float], activation: int) -> tuple[float, int]:
        """A scale and a zero point with which a few values saturate, and most do not."""
        low, high = min(*reals, 0), max(*reals, 1e-6)
        low, high = (
            max(low, 1.5 * LIMITS[activation][0] - 0.5),
            min(high, 1.5 * LIMITS[activation][1]),
        )
        if activation == RELU and self.random.random() < 0.7:
            low = 0
        scale = f32(0.9 * (high - low) / 255)
        return scale, max(-128, min(127, round(-128 - 0.9 * low / scale)))

    def conv(
        self,
        x: Tensor,
        filters: int,
        size: Pair = (3, 3),
        stride: Pair = (1, 1),
        same: bool = True,
        gap: Pair = (1, 1),
        groups: int = 1,
        activation: int = RELU,
        largest: int = 127,
        name: str = "",
    ) -> Tensor:
        width, taps = x.shape[3] // groups, size[0] * size[1]
        w = [
            [[self.random.randint(-largest, largest) for _ in range(width)] for _ in range(taps)]
            for _ in range(filters)
        ]
        scales = [
            f32(self.random.uniform(2, 4) / largest / math.sqrt(taps * width))
            for _ in range(filters)
        ]
        if filters > 8:
            scales[3], scales[5] = (
                f32(1e-9),
                f32(1e-15),
            )  # as training leaves filters that have died
        bias = [self.random.randint(-20, 20) * largest for _ in range(filters)]
        shape, pixels = windows(x, size, stride, same, gap)
        sums = [
            (
                f,
                bias[f]
                + sum(
                    (x.values[at + f // (filters // groups) * width + c] - x.zero) * w[f][tap][c]
                    for tap, at in pixel
                    for c in range(width)
                ),
            )
            for pixel in pixels
            for f in range(filters)
        ]
        scale, zero = self.range_for([total * x.scale * scales[f] for f, total in sums], activation)
        options: Table = {0: byte(not same), 1: word(stride[1]), 2: word(stride[0])}
        if groups == x.shape[3] > 1:
            code, data = 4, [w[f][tap][0] for tap, f in positions([taps, filters])]
            weights = self.tensor([1, *size, filters], "b", scales, data=data, axis=3, name=name)
            options.update(
                {3: word(filters // groups), 4: byte(activation), 5: word(gap[1]), 6: word(gap[0])}
            )
        else:
            code, data = 3, [v for taps_of_filter in w for tap in taps_of_filter for v in tap]
            weights = self.tensor([filters, *size, width], "b", scales, data=data, name=name)
            options.update({3: byte(activation), 4: word(gap[1]), 5: word(gap[0])})
        inputs = [
            x.index,
            weights,
            self.tensor([filters], "i", [x.scale * s for s in scales], data=bias),
        ]
        steps = [scaled(total, factor(x.scale * scales[f] / scale)) for f, total in sums]
        return self.layer(code, inputs, options, [*shape, filters], scale, zero, steps, activation)

    def dense(self, x: Tensor, outputs: int, activation: int = NONE, name: str = "") -> Tensor:
        """Of each image as a whole, with one scale and no bias."""
        depth = len(x.values) // x.shape[0]
        w, w_scale = (
            [self.random.randint(-127, 127) for _ in range(outputs * depth)],
            f32(0.02 / math.sqrt(depth)),
        )
        sums = [
            sum((x.values[row * depth + k] - x.zero) * w[f * depth + k] for k in range(depth))
            for row, f in positions([x.shape[0], outputs])
        ]
        scale, zero = self.range_for([total * x.scale * w_scale for total in sums], activation)
        steps = [scaled(total, factor(f32(x.scale * w_scale) / scale)) for total in sums]
        inputs = [x.index, self.tensor([outputs, depth], "b", [w_scale], data=w, name=name), -1]
        return self.layer(
            9, inputs, {0: byte(activation)}, [x.shape[0], outputs], scale, zero, steps, activation
        )

    def pool(
        self,
        x: Tensor,
        averages: bool,
        size: Pair,
        stride: Pair,
        same: bool,
        activation: int = NONE,
    ) -> Tensor:
        shape, pixels = windows(x, size, stride, same, (1, 1))
        seen = [
            [x.values[at + c] for _, at in pixel] for pixel in pixels for c in range(x.shape[3])
        ]
        steps = [(divided(sum(v), len(v)) if averages else max(v)) - x.zero for v in seen]
        options: Table = {
            0: byte(not same),
            1: word(stride[1]),
            2: word(stride[0]),
            3: word(size[1]),
            4: word(size[0]),
            5: byte(activation),
        }
        return self.layer(
            1 if averages else 17,
            [x.index],
            options,
            [*shape, x.shape[3]],
            x.scale,
            x.zero,
            steps,
            activation,
        )

    def add(self, a: Tensor, b: Tensor, activation: int = NONE, sign: int = 1) -> Tensor:
        pairs = [(a.at(*p) - a.zero, sign * (b.at(*p) - b.zero)) for p in positions(a.shape)]
        scale, zero = self.range_for([u * a.scale + v * b.scale for u, v in pairs], activation)
        common = 2 * max(a.scale, b.scale)
        first, second, last = (
            factor(a.scale / common),
            factor(b.scale / common),
            factor(common / 2**20 / scale),
        )
        steps = [
            scaled(scaled(u << 20, first) + sign * scaled(sign * v << 20, second), last)
            for u, v in pairs
        ]
        return self.layer(
            0 if sign > 0 else 41,
            [a.index, b.index],
            {0: byte(activation)},
            a.shape,
            scale,
            zero,
            steps,
            activation,
        )

    def multiply(self, a: Tensor, b: Tensor) -> Tensor:
        products = [(a.at(*p) - a.zero) * (b.at(*p) - b.zero) for p in positions(a.shape)]
        scale, zero = self.range_for([v * a.scale * b.scale for v in products], NONE)
        steps = [scaled(v, factor(f32(f32(a.scale * b.scale) / scale))) for v in products]
        return self.layer(18, [a.index, b.index], {0: byte(NONE)}, a.shape, scale, zero, steps)

    def mean(self, x: Tensor) -> Tensor:
        images, height, width, channels = x.shape
        count = height * width
        sums = [
            sum(x.at(n, i, j, c) - x.zero for i, j in positions([height, width]))
            for n, c in positions([images, channels])
        ]
        scale, zero = self.range_for([v * x.scale / count for v in sums], NONE)
        (multiplier, shift), bits = factor(x.scale / scale), count.bit_length() - 1
        steps = [scaled(v, ((multiplier << bits) // count, shift - bits)) for v in sums]
        return self.layer(
            40,
            [x.index, self.integers([1, 2])],
            {0: byte(1)},
            [images, 1, 1, channels],
            scale,
            zero,
            steps,
        )

    def squash(self, x: Tensor, is_tanh: bool) -> Tensor:
        reals = [f32((v - x.zero) * x.scale) for v in x.values]
        if is_tanh:
            return self.layer(
                28,
                [x.index],
                {},
                x.shape,
                1 / 128,
                0,
                [round_away(math.tanh(v) * 128) for v in reals],
            )
        return self.layer(
            14,
            [x.index],
            {},
            x.shape,
            1 / 256,
            -128,
            [round_away(256 / (1 + math.exp(-v))) for v in reals],
        )

    def leaky_relu(self, x: Tensor) -> Tensor:
        scale, slope = f32(0.7 * x.scale), f32(0.2)
        steps = [
            scaled(
                v - x.zero, factor(f32((x.scale if v >= x.zero else f32(x.scale * slope)) / scale))
            )
            for v in x.values
        ]
        return self.layer(98, [x.index], {0: Number("f", slope)}, x.shape, scale, -50, steps)

    def hard_swish(self, x: Tensor) -> Tensor:
        scale = f32(0.6 * x.scale)
        steps = [hard_swish(v - x.zero, x.scale, scale) for v in x.values]
        return self.layer(117, [x.index], {}, x.shape, scale, -90, steps)

    def requantise(self, x: Tensor, like: Tensor) -> Tensor:
        steps = [scaled(v - x.zero, factor(x.scale / like.scale)) for v in x.values]
        return self.layer(114, [x.index], {}, x.shape, like.scale, like.zero, steps)

    def softmax(self, x: Tensor) -> Tensor:
        size = x.shape[-1]
        steps = [
            v
            for at in range(0, len(x.values), size)
            for v in softmax(x.values[at : at + size], x.scale)
        ]
        return self.layer(25, [x.index], {0: Number("f", 1)}, x.shape, 1 / 256, -128, steps)

    def moved(
        self,
        code: int,
        x: Tensor,
        others: list[int],
        shape: list[int],
        value: Callable[..., int],
        options: Table | None = None,
    ) -> Tensor:
        steps = [value(*p) - x.zero for p in positions(shape)]
        return self.layer(code, [x.index, *others], options or {}, shape, x.scale, x.zero, steps)

    def pad(self, x: Tensor, top: int, bottom: int, left: int, right: int) -> Tensor:
        images, height, width, channels = x.shape
        return self.moved(
            34,
            x,
            [self.integers([0, 0, top, bottom, left, right, 0, 0], [4, 2])],
            [images, top + height + bottom, left + width + right, channels],
            lambda n, i, j, c: (
                x.at(n, i - top, j - left, c)
                if 0 <= i - top < height and 0 <= j - left < width
                else x.zero
            ),
        )

    def encoded(self, result: int) -> bytes:
        graph: Table = {
            0: self.tensors,
            1: Numbers("i", [self.input.index]),
            2: Numbers("i", [result]),
            3: self.operations,
        }
        codes: list[Table] = [{0: byte(min(code, 127)), 3: word(code)} for code in self.codes]
        return encode({0: word(3), 1: codes, 2: [graph], 4: self.buffers}, b"TFL3")
