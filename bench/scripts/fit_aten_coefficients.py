"""Derives the polynomials of the ATen solutions. It needs mpmath.

PYTHONPATH=lowering/emit/math python bench/scripts/fit_aten_coefficients.py |
    ruff format - > bench/kernels/aten/coefficients.py
"""

from fit_coefficients import FP32, Function, fit, of_root
from mpmath import mp, mpf


def show(name: str, meaning: str, target: Function, interval: tuple[float, float], count: int) -> None:
    terms = fit(target, lambda x: 1 / target(x), interval, count, FP32)
    print(f"# {meaning}\n{name} = tl.constexpr(({', '.join(f'{float(each):.9e}' for each in terms)}))")


def scaled_erfc(t: mpf) -> mpf:
    x = 2 / t - 2
    return mp.erfc(x) * mp.exp(x * x) / t


def scaled_i0(inverse: mpf) -> mpf:
    return mp.besseli(0, 1 / inverse) * mp.exp(-1 / inverse) / mp.sqrt(inverse)


def main() -> None:
    print(
        '"""Polynomials for fp32, lowest power first. Written by bench/scripts/fit_aten_coefficients.py."""'
    )
    print("\nimport triton.language as tl\n")
    log1p, asin = (lambda x: (mp.log1p(x) - x) / x**2), of_root(lambda x: (mp.asin(x) - x) / x**3)
    show("LOG1P", "log(1 + x) = x + x^2 P(x) from sqrt(1/2) - 1 to sqrt(2) - 1", log1p, (-0.293, 0.4143), 8)
    show("LOG1P_UNIT", "The same, from 0 to 1", log1p, (0, 1), 9)
    atanh = of_root(lambda s: 2 / mp.ln2 * (mp.atanh(s) - s) / s**3)
    show("LOG2_RATIO", "log2((1 + s) / (1 - s)) = 2 s / log(2) + s^3 P(s^2)", atanh, (0, 0.02944), 4)
    show("ASIN", "asin(x) = x + x^3 P(x^2) up to 1/2", asin, (0, 0.25), 6)
    show("ERFC", "erfc(x) = exp(-x^2) t P(t) where t = 2 / (2 + x), up to 10", scaled_erfc, (1 / 6, 1), 9)
    show("I0_NEAR", "I0(x) = P(x^2) up to 8", of_root(lambda x: mp.besseli(0, x)), (0, 64), 10)
    show("I0_FAR", "I0(x) = exp(x) P(1 / x) / sqrt(x) from 8 on", scaled_i0, (1 / 92, 1 / 8), 5)
    cot = of_root(lambda x: mp.pi * mp.cot(mp.pi * x) * x / (1 - 4 * x * x))
    show("COT", "pi cot(pi x) = (1 - 4 x^2) P(x^2) / x up to 1/2", cot, (0, 0.25), 7)


if __name__ == "__main__":
    main()
