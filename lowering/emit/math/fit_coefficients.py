"""Derives the constants of the math functions. It needs mpmath, and is not part of the build.

python fit_coefficients.py | clang-format-22 --assume-filename=coefficients.h > coefficients.h
"""

from collections.abc import Callable, Sequence

from mpmath import mp, mpf

Function = Callable[[mpf], mpf]
FP32, FP64 = 24, 53
mp.prec = 1400


def rounded(x: mpf, precision: int) -> mpf:
    with mp.workprec(precision):
        return +x


def parts(constant: mpf, precision: int, count: int) -> list[mpf]:
    result: list[mpf] = []
    for _ in range(count):
        result.append(rounded(constant - sum(result), precision))
    return result


def fit(
    target: Function, weight: Function, interval: tuple[float, float], count: int, precision: int
) -> list[mpf]:
    """Weighted least squares at Chebyshev's nodes. Later coefficients make up for rounding earlier ones."""
    with mp.workprec(400):
        low, high = map(mpf, interval)
        samples = 4 * count
        nodes = [low + (high - low) * (1 + mp.cospi((i + mpf(0.5)) / samples)) / 2 for i in range(samples)]
        rows = [(x, target(x), weight(x)) for x in nodes]
        result: list[mpf] = []
        for known in range(count):
            powers = mp.matrix([[w * x**power for power in range(known, count)] for x, _, w in rows])
            rest = mp.matrix([w * (y - sum(c * x**i for i, c in enumerate(result))) for x, y, w in rows])
            result.append(rounded(mp.lu_solve(powers, rest)[0], precision))
        return result


def of_root(function: Function) -> Function:
    return lambda square: function(mp.sqrt(square))


def fit_sin(count: int, precision: int) -> list[mpf]:
    return fit(of_root(lambda x: (mp.sin(x) - x) / x**3), lambda square: square, (0, 0.63), count, precision)


def fit_cos(count: int, precision: int) -> list[mpf]:
    tail = of_root(lambda x: (mp.cos(x) - 1) / x**2)
    return [mpf(1), *fit(tail, lambda square: square, (0, 0.63), count - 1, precision)]


def fit_power(base: mpf, reach: float) -> list[mpf]:
    return [mpf(1), *fit(lambda x: (base**x - 1) / x, abs, (-reach, reach), 11, FP64)]


def fit_erf(count: int, precision: int) -> list[mpf]:
    return fit(of_root(lambda x: mp.erf(x) / x - 1), lambda _: mpf(1), (0, 1), count, precision)


def fit_erfc(end: int, count: int, precision: int) -> list[mpf]:
    least_weight = mpf(2) ** (4 - precision)
    return fit(
        lambda t: mp.log(mp.erfc(1 + t), 2),
        lambda t: mp.erfc(1 + t) + least_weight,
        (0, end - 1),
        count,
        precision,
    )


def show(name: str, meaning: str, *rows: Sequence[mpf]) -> None:
    texts = ["TERMS(" + ", ".join(repr(float(value)) for value in row) + ")" for row in rows]
    definition = f" = {texts[0]}" if len(rows) == 1 else "[] = {" + ", ".join(texts) + ",}"
    print(f"\n/* {meaning} */\nstatic const Terms {name}{definition};")


def main() -> None:
    print("/* Written by fit_coefficients.py. Arrays of two have a row for fp32 and one for fp64. */")
    print('#pragma once\n\n#include "lowering/emit/math/real.h"')
    show("ln2_parts", "log(2), for fp64", parts(mp.ln2, FP64, 2))
    show("log2e_parts", "1 / log(2)", parts(1 / mp.ln2, FP32, 2), parts(1 / mp.ln2, FP64, 2))
    show("half_pi_parts", "pi / 2", parts(mp.pi / 2, FP32, 3), parts(mp.pi / 2, FP64, 3))
    show("exp_terms", "exp(x) = P(x) for |x| <= log(2) / 2, in fp64", fit_power(mp.e, 0.3466))
    show("exp2_terms", "2^x = P(x) for |x| <= 1/2, in fp64", fit_power(mpf(2), 0.5))
    log = fit(lambda x: (mp.log1p(x) - x) / x**2, abs, (-0.293, 0.4143), 9, FP32)
    show("log_terms", "log(1 + x) = x + x^2 P(x), in fp32", log)
    atanh = fit(of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3), lambda square: square, (0, 0.02944), 7, FP64)
    show("atanh_terms", "log(1 + x) = x + s (s^2 P(s^2) - x) where s = x / (2 + x), in fp64", atanh)
    show(
        "sin_terms",
        "sin(x) = x + x^3 P(x^2) for |x| up to just over pi / 4",
        fit_sin(3, FP32),
        fit_sin(6, FP64),
    )
    show("cos_terms", "cos(x) = P(x^2), likewise", fit_cos(5, FP32), fit_cos(8, FP64))
    show("erf_terms", "erf(x) = x + x P(x^2) for |x| < 1", fit_erf(7, FP32), fit_erf(13, FP64))
    ends = 4, 6
    erfc = fit_erfc(ends[0], 7, FP32), fit_erfc(ends[1], 19, FP64)
    show("erfc_terms", "erf(x) = 1 - 2^P(x - 1) from 1 to erf_reaches_one", *erfc)
    print(f"static const double erf_reaches_one[] = {{{ends[0]}, {ends[1]}}};")
    words = (int(mp.floor(2 / mp.pi * 2 ** (64 * i))) % 2**64 for i in range(20))
    print("\n/* 2 / pi: a word before the binary point, and then as many as the largest fp64 needs */")
    print(
        "static const uint64_t two_over_pi_words[] = {" + ", ".join(f"{word:#018x}" for word in words) + ",};"
    )


if __name__ == "__main__":
    main()
