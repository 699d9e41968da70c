"""TFLite's integer arithmetic on Python's unbounded integers. It shares nothing with gradc."""

import math
import struct

Factor = tuple[int, int]


def f32(x: float) -> float:
    return float(struct.unpack("f", struct.pack("f", x))[0])


def round_away(x: float) -> int:
    return int(math.copysign(math.floor(abs(x) + 0.5), x))


def factor(real: float) -> Factor:
    fraction, exponent = math.frexp(real)
    multiplier = round_away(fraction * 2**31)
    if multiplier == 2**31:
        multiplier, exponent = 2**30, exponent + 1
    return (multiplier, exponent) if exponent >= -31 else (0, 0)


def product(a: int, b: int) -> int:
    return (a * b + 2**30) >> 31


def divided(a: int, divisor: int) -> int:
    return (abs(a) + divisor // 2) // divisor * (1 if a > 0 else -1)


def scaled(a: int, by: Factor) -> int:
    return divided(product(a << max(by[1], 0), by[0]), 1 << max(-by[1], 0))


def _exp(a: int) -> int:
    if a == 0:
        return 2**31 - 1
    quarters, rest = divmod(a, 2**24)
    x = (rest - 2**24) * 32 + 2**28
    square = product(x, x)
    series = product(divided(product(square, square), 4) + product(square, x), round(2**31 / 3))
    centre = round(math.exp(-1 / 8) * 2**31)
    y = centre + product(centre, x + divided(series + square, 2))
    for bit in range(7):
        if (-quarters - 1) >> bit & 1:
            y = product(y, round(math.exp(-(2 ** (bit - 2))) * 2**31))
    return y


def softmax(row: list[int], scale: float) -> list[int]:
    by = factor(scale * 2**26)
    exps = [
        _exp(scaled(v - max(row), by)) if max(row) - v <= 31 * 2**26 >> by[1] else 0 for v in row
    ]
    total = sum(divided(e, 2**12) for e in exps)
    half = total << 31 - total.bit_length()
    x = round(48 / 17 * 2**29) + product(half, round(-32 / 17 * 2**29))
    for _ in range(3):
        x += 4 * product(x, 2**29 - product(half, x))
    return [divided(product(min(2 * x, 2**31 - 1), e), 8 << total.bit_length()) for e in exps]


def hard_swish(steps: int, scale: float, to: float) -> int:
    def times(a: int, by: Factor) -> int:
        return (a * min((by[0] + 2**15) >> 16, 32767) + 2**14) >> 15

    def saturated(a: int) -> int:
        return max(-32768, min(32767, a))

    slope, out = factor(f32(scale / 128 / (3 / 32768))), factor(f32(scale / 128 / to))
    if slope[1] > 0:
        ramp = saturated(2 * times(saturated(steps * 64 << slope[1]), slope))
    else:
        ramp = divided(times(steps * 128, slope), 1 << -slope[1])
    return divided(int(((ramp + 2**15) >> 1) * times(steps * 128, out) / 2**15), 1 << -out[1])
