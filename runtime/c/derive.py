"""Derives the coefficients of our elementary functions.

    python3 runtime/c/derive.py > runtime/c/coefficients.in

Needs mpmath (Debian's python3-mpmath). Every polynomial is a weighted minimax fit by Remez's
exchange, written out in Estrin's scheme so that its terms are evaluated side by side.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp  # type: ignore

Real = Any
Function = Callable[[Real], Real]

mp.mp.prec = 256
GRID_POINTS = 1500
EXCHANGES = 12


@dataclass(frozen=True)
class Format:
    name: str
    bits: int
    suffix: str

    def pick(self, single: Any, double: Any) -> Any:
        return single if self.name == "f32" else double

    def literal(self, value: Real) -> str:
        return f"{float(rounded(value, self.bits)):.{self.pick(8, 16)}e}{self.suffix}"


F32 = Format("f32", 24, "f")
F64 = Format("f64", 53, "")


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def alternating_peaks(errors: list[Real], count: int) -> list[int]:
    """The positions of `count` neighbouring extremes that alternate in sign."""
    peaks = [0]
    for i, error in enumerate(errors):
        if (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def minimax(
    function: Function, weight: Function, low: Real, high: Real, terms: int
) -> tuple[list[Real], Real]:
    """The coefficients, lowest first, with the least worst weighted error; and that error."""
    angles = (mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
    grid = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    values = [function(x) for x in grid]
    weights = [weight(x) for x in grid]
    peaks = [(2 * i + 1) * GRID_POINTS // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(EXCHANGES):
        rows = [
            [grid[at] ** k for k in range(terms)] + [(-1) ** i / weights[at]]
            for i, at in enumerate(peaks)
        ]
        coefficients = list(mp.lu_solve(rows, [values[at] for at in peaks]))[:terms]
        errors = [
            (mp.polyval(coefficients[::-1], x) - y) * w
            for x, y, w in zip(grid, values, weights, strict=True)
        ]
        peaks = alternating_peaks(errors, terms + 1)
    return coefficients, max(abs(error) for error in errors)


def estrin(coefficients: list[str]) -> list[str]:
    """Statements that return the polynomial in x."""
    lines = []
    terms, power, level = coefficients, "x", 0
    while len(terms) > 3:
        names = [f"{'pqrs'[level]}{i}" for i in range(len(terms) // 2)]
        for i, name in enumerate(names):
            lines.append(f"$V {name} = {terms[2 * i]} + {power} * {terms[2 * i + 1]};")
        terms, level = names + terms[2 * len(names) :], level + 1
        lines.append(f"$V x{2**level} = {power} * {power};")
        power = f"x{2**level}"
    # Horner's rule is as shallow for the last three, and needs no further power.
    rest = terms[1] if len(terms) == 2 else f"({terms[1]} + {power} * {terms[2]})"
    return [*lines, f"return {terms[0]} + {power} * {rest};"]


def print_piece(heading: str, comment: str, signature: str, body: list[str]) -> None:
    print(f"\n//: {heading}\n/* {comment} */\n$INLINE {signature} {{")
    print(textwrap.indent("\n".join(body), "    "))
    print("}")


def print_series(name: str, fmt: Format, meaning: str, fit: tuple[list[Real], Real]) -> None:
    coefficients, error = fit
    print_piece(
        f"{name} if {fmt.name}",
        f"{meaning}; adds a relative error of {float(error):.1e}.",
        f"$V {name}_$S($V x)",
        estrin([fmt.literal(c) for c in coefficients]),
    )


def print_reduction(name: str, fmt: Format, meaning: str, step: Real, widths: list[int]) -> None:
    """Cody and Waite's subtraction: all parts but the last are short enough to multiply exactly.

    The parts are rounded down, since subtracting a negative one would turn -0 into 0.
    """
    body = []
    for bits in [*widths, fmt.bits]:
        part = mp.fadd(step, 0, prec=bits, rounding="d")
        body.append(f"x -= n * {fmt.literal(part)};")
        step -= part
    comment = f"x - n {meaning}, for a whole n of up to {fmt.bits - widths[0]} bits."
    print_piece(f"{name} if {fmt.name}", comment, f"$V {name}_$S($V x, $V n)", [*body, "return x;"])


def fit_exp(terms: int) -> tuple[list[Real], Real]:
    reach = mp.log(2) / 2 * 1.001
    return minimax(
        lambda x: (mp.expm1(x) - x) / x**2, lambda x: x**2 / abs(mp.expm1(x)), -reach, reach, terms
    )


def fit_log(terms: int) -> tuple[list[Real], Real]:
    reach = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
    return minimax(
        lambda x: (2 * mp.atanh(mp.sqrt(x)) / mp.sqrt(x) - 2) / x,
        lambda x: x / 2,
        0,
        reach**2,
        terms,
    )


def fit_circular(function: Function, terms: int) -> tuple[list[Real], Real]:
    """function(r) = 1 + r^2 P(r^2), a little beyond pi / 4 since the reduction rounds."""
    return minimax(
        lambda x: (function(mp.sqrt(x)) - 1) / x,
        lambda x: x / function(mp.sqrt(x)),
        0,
        (mp.pi / 4 * 1.001) ** 2,
        terms,
    )


def fit_erf(terms: int) -> tuple[list[Real], Real]:
    def ratio(x: Real) -> Real:
        return mp.erf(mp.sqrt(x)) / mp.sqrt(x)

    return minimax(lambda x: ratio(x) - 1, lambda x: 1 / ratio(x), 0, 1, terms)


def fit_erfc(end: int, terms: int) -> tuple[list[Real], Real]:
    return minimax(
        lambda x: mp.log(mp.erfc(1 + x)),
        lambda x: mp.erfc(1 + x) / mp.erf(1 + x),
        0,
        end - 1,
        terms,
    )


def fit_log_tail(terms: int) -> tuple[list[Real], Real]:
    reach = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
    return minimax(
        lambda x: (2 * mp.atanh(mp.sqrt(x)) / mp.sqrt(x) - 2 - 2 * x / 3) / x**2,
        lambda x: x**2 / 2,
        0,
        reach**2,
        terms,
    )


def fit_atan(terms: int) -> tuple[list[Real], Real]:
    def ratio(x: Real) -> Real:
        return mp.atan(mp.sqrt(x)) / mp.sqrt(x)

    reach = mp.tan(mp.pi / 8) * 1.001
    return minimax(lambda x: (ratio(x) - 1) / x, lambda x: x / ratio(x), 0, reach**2, terms)


def fit_beyond(
    level: float, function: Function, low: Real, high: Real, terms: int
) -> tuple[list[Real], Real]:
    """function(x) = level + P(x), so that the sums in P round only a small part of it."""
    return minimax(lambda x: function(x) - level, lambda x: 1 / function(x), low, high, terms)


def fit_scaled_erfc(end: float, terms: int) -> tuple[list[Real], Real]:
    def scaled(x: Real) -> Real:
        r = 3 * (1 + x) / (1 - x)
        return (1 + 2 * r) * mp.exp(r * r) * mp.erfc(r)

    return fit_beyond(1.25, scaled, mp.mpf(0.9 - 3) / (0.9 + 3), mp.mpf(end - 3) / (end + 3), terms)


def fit_lgamma(terms: int) -> tuple[list[Real], Real]:
    return fit_beyond(0.5, lambda x: mp.loggamma(2 + x) / (x * (1 + x)), -1, 1, terms)


def fit_asymptotic(
    function: Function, term: Function, rest: Function, start: int, terms: int
) -> tuple[list[Real], Real]:
    """function(r) = rest(r) + term(r) P(1 / r^2), for r from `start` on."""

    def series(x: Real) -> Real:
        r = 1 / mp.sqrt(x)
        return (function(r) - rest(r)) / term(r)

    def weight(x: Real) -> Real:
        return abs(term(1 / mp.sqrt(x)) / function(1 / mp.sqrt(x)))

    return minimax(series, weight, 0, mp.mpf(1) / start**2, terms)


def print_gamma_series(fmt: Format) -> None:
    def stirling(r: Real) -> Real:
        return (r - 0.5) * mp.log(r) - r + mp.log(2 * mp.pi) / 2

    pick = fmt.pick
    print_series("lgamma_series", fmt, "lgamma(2 + x) / (x (1 + x)) - 0.5", fit_lgamma(pick(13, 28)))
    print_series(
        "stirling_series",
        fmt,
        "r times what Stirling's formula leaves of lgamma(r), at x = 1 / r^2",
        fit_asymptotic(mp.loggamma, lambda r: 1 / r, stirling, 8, pick(2, 6)),
    )
    print_series(
        "digamma_series",
        fmt,
        "r^2 (log(r) - 1 / (2 r) - digamma(r)) at x = 1 / r^2",
        fit_asymptotic(mp.digamma, lambda r: -(r**-2), lambda r: mp.log(r) - 0.5 / r, 10, pick(2, 6)),
    )
    print_series(
        "trigamma_series",
        fmt,
        "r^3 (trigamma(r) - 1 / r - 1 / (2 r^2)) at x = 1 / r^2",
        fit_asymptotic(
            lambda r: mp.psi(1, r), lambda r: r**-3, lambda r: 1 / r + 0.5 / r**2, 10, pick(2, 6)
        ),
    )


def print_paired_series() -> None:
    sine, cosine = ([F64.literal(c) for c in fit_circular(f, 7)[0]] for f in (mp.sinc, mp.cos))
    rows = [f"    {{{s}, {c}, {s}}}," for s, c in zip(sine, cosine, strict=True)]
    print_piece(
        "sin_cos_series if f64 pair",
        "The sine's series in one lane and the cosine's in the other; `swapped` is 0 or 1.",
        "$V sin_cos_series_$S($V x, uint64_t swapped)",
        ["static const double c[7][3] = {", *rows, "};"]
        + estrin([f"load_$S(c[{k}] + swapped)" for k in range(7)]),
    )


def print_two_over_pi() -> None:
    digits = int(mp.floor(2 / mp.pi * 2**208)).to_bytes(28, "big")
    rows = textwrap.wrap(" ".join(f"0x{byte:02x}," for byte in digits), 84)
    print_piece(
        "two_over_pi if u32",
        "Eight binary digits of 2 / pi. Digit 16 is the first after the point.",
        "uint32_t two_over_pi_$S(uint32_t first)",
        [
            f"static const uint8_t digits[{len(digits)}] = {{",
            *(f"    {row}" for row in rows),
            "};",
            "uint32_t both = (uint32_t)digits[first / 8] << 8 | digits[first / 8 + 1];",
            "return both >> (8 - first % 8) & 0xff;",
        ],
    )


def main() -> None:
    print("// Written by derive.py: edit that instead.")
    for fmt in (F32, F64):
        pick = fmt.pick
        print_reduction("minus_ln2s", fmt, "log(2)", mp.log(2), pick([16], [42]))
        print_reduction("minus_half_pis", fmt, "pi / 2", mp.pi / 2, pick([12] * 3, [33] * 2))
        print_series("exp_series", fmt, "(exp(x) - 1 - x) / x^2", fit_exp(pick(5, 10)))
        print_series("log_series", fmt, "(2 atanh(s) - 2 s) / s^3 at x = s^2", fit_log(pick(3, 7)))
        sine, cosine = fit_circular(mp.sinc, pick(3, 6)), fit_circular(mp.cos, pick(4, 7))
        print_series("sin_series", fmt, "(sin(r) - r) / r^3 at x = r^2", sine)
        print_series("cos_series", fmt, "(cos(r) - 1) / r^2 at x = r^2", cosine)
        print_series("erf_series", fmt, "erf(r) / r - 1 at x = r^2", fit_erf(pick(7, 12)))
        print_series("erfc_series", fmt, "log(erfc(1 + x))", fit_erfc(pick(4, 6), pick(7, 18)))
        print_series("atan_series", fmt, "(atan(r) - r) / r^3 at x = r^2", fit_atan(pick(5, 11)))
        print_series(
            "scaled_erfc_series",
            fmt,
            "(1 + 2 r) exp(r^2) erfc(r) - 1.25 at x = (r - 3) / (r + 3)",
            fit_scaled_erfc(pick(10.5, 27.5), pick(9, 21)),
        )
        print_gamma_series(fmt)
    print_series(
        "log_tail_series", F64, "(2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 at x = s^2", fit_log_tail(7)
    )
    print_paired_series()
    print_two_over_pi()


if __name__ == "__main__":
    main()
