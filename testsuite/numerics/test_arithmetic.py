"""Arithmetic at the operands where LLVM's own instructions are undefined, and on the narrow floats."""

import numpy as np
import pytest
from numerics.conversions import INTEGERS
from numerics.elementwise import Kernel, all_pairs, assert_same, random_bits
from numerics.formats import BF16, FP8, FP16


def truncating_division(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers(tmp_path, dtype):
    limits = np.iinfo(dtype)
    bits = limits.bits
    values = [0, 1, 2, 3, 7, -1, -2, -7, bits - 1, bits, bits + 1, 2 * bits, limits.min, limits.max]
    x, y = all_pairs(np.array([value % 2**64 for value in values], np.uint64).astype(dtype))
    meanings = {
        "x << y": lambda x, y: x << min(y % 2**bits, bits),
        "x >> y": lambda x, y: x >> min(y % 2**bits, bits),
        f"x << {bits}": lambda x, y: 0,
        f"x >> {bits + 1}": lambda x, y: x >> bits,
        "tl.where(y != 0, x // y, 5)": lambda x, y: truncating_division(x, y) if y else 5,
        "tl.where(y != 0, x % y, 5)": lambda x, y: x - y * truncating_division(x, y) if y else 5,
        # LLVM would conclude that the divisor is not zero, and so that the condition holds.
        "tl.where(x > 2, 1, 0) + tl.where(y == 0, 0, x // tl.where(x > 2, y, 0) * (x > 2))": lambda x, y: (
            (x > 2) * (1 + (truncating_division(x, y) if y else 0))
        ),
        "tl.abs(x)": lambda x, y: abs(x),
    }
    if bits >= 32:
        meanings["tl.umulhi(x, y)"] = lambda x, y: (x % 2**bits) * (y % 2**bits) >> bits
    for text, got in Kernel([x, y], dict.fromkeys(meanings, dtype)).run(tmp_path, "sm_90").items():
        expected = [meanings[text](a, b) % 2**64 for a, b in zip(x.tolist(), y.tolist(), strict=True)]
        assert_same(text, [x, y], got, np.array(expected, np.uint64).astype(dtype))


def test_booleans_wrap(tmp_path):
    x, y = all_pairs(np.array([False, True]))
    expected = {"x + y": x ^ y, "x - y": x ^ y, "x * y": x & y, "x < y": ~x & y, "tl.maximum(x, y)": x | y}
    for text, got in Kernel([x, y], dict.fromkeys(expected, np.bool_)).run(tmp_path, "sm_90").items():
        assert_same(text, [x, y], got, expected[text])


@pytest.mark.parametrize("format", [FP16, BF16, *FP8[:2]], ids=lambda format: format.name)
def test_narrow_floats(tmp_path, target, format):
    codes = list(random_bits(format.storage, 20000).reshape(2, -1))
    x, y = (format.values[code] for code in codes)
    a, b = format.from_bits("x"), format.from_bits("y")
    exact = {f"({a} + {b})": x + y, f"({a} - {b})": x - y, f"({a} * {b})": x * y}
    outputs = dict.fromkeys(map(format.to_bits, exact), format.storage) | {f"{a} < {b}": np.bool_}
    *results, less = Kernel(codes, outputs).run(tmp_path, target).values()
    for text, got in zip(exact, results, strict=True):
        assert_same(text, [x, y], format.values[got], format.round(exact[text]))
    assert_same("<", [x, y], less, x < y)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_minimum_and_nan(tmp_path, target, dtype):
    x, y = all_pairs(np.array([1, -2, np.inf, -np.inf, np.nan], dtype))
    expected = {
        "tl.minimum(x, y)": np.fmin(x, y),
        "tl.maximum(x, y)": np.fmax(x, y),
        "tl.minimum(x, y, tl.PropagateNan.ALL)": np.minimum(x, y),
        "tl.maximum(x, y, tl.PropagateNan.ALL)": np.maximum(x, y),
    }
    for text, got in Kernel([x, y], dict.fromkeys(expected, dtype)).run(tmp_path, target).items():
        assert_same(text, [x, y], got, expected[text])
