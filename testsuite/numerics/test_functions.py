"""The error of each math function in units of the last place, against the C library's long double."""

import ctypes

import numpy as np
import pytest
from numerics.elementwise import Kernel, all_pairs, assert_same, random_bits, special_floats, with_neighbours

BOTH_TYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])
SAMPLES = 20000


class LongDouble(ctypes.c_longdouble):
    """ctypes would round its own type to a Python float."""


def erf(x):
    erfl = ctypes.CDLL("libm.so.6").erfl
    erfl.argtypes, erfl.restype = [ctypes.c_longdouble], LongDouble
    return np.frombuffer(b"".join(bytes(erfl(float(value))) for value in x), np.longdouble)


REFERENCES = {
    "log": np.log,
    "log2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "erf": erf,
    "exp": np.exp,
    "exp2": np.exp2,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}
APPROXIMATE_IN_FP32 = ["exp", "exp2", "sqrt", "rsqrt"]


def samples(dtype):
    random = np.random.default_rng(0)
    half_pi = np.arccos(np.longdouble(0))
    multiples = np.concatenate([np.arange(1000), np.rint(2 ** random.uniform(10, 50, 2000))]) * half_pi
    nearest_to_a_multiple = [6381956970095103 * 2.0**797, 16367173 * 2.0**72]  # of all fp64, and all fp32
    parts = [
        random_bits(dtype, SAMPLES),
        *(random.uniform(-reach, reach, SAMPLES) for reach in (2, 7, 1100, 2**18)),
        1 + random.normal(size=SAMPLES) * 2 ** random.uniform(-50, 0, SAMPLES),
        np.finfo(dtype).tiny * 2 ** random.uniform(-np.finfo(dtype).nmant, 1, 1000),
        with_neighbours(
            np.concatenate([multiples, nearest_to_a_multiple, special_floats(dtype)]).astype(dtype)
        ),
    ]
    return np.concatenate([part.astype(dtype) for part in parts])


def assert_close(what, inputs, got, exact, most_ulps):
    rounded = exact.astype(got.dtype)
    special = ~np.isfinite(rounded) | (exact == 0)
    assert_same(what, [x[special] for x in inputs], got[special], rounded[special])
    limits = np.finfo(got.dtype)
    last_place = np.ldexp(np.longdouble(1), np.maximum(np.frexp(exact)[1] - 1, limits.minexp) - limits.nmant)
    excess = np.where(special, 0, np.nan_to_num(np.abs(got - exact) / last_place / most_ulps, nan=np.inf))
    worst = np.argmax(excess)
    operands = ", ".join(repr(x[worst]) for x in inputs)
    assert excess[worst] <= 1, (
        f"{what} of {operands} gave {got[worst]!r}: {excess[worst]:.2f} times the error allowed"
    )


@BOTH_TYPES
def test_accurate_functions(tmp_path, target, dtype):
    x = samples(dtype)
    names = [name for name in REFERENCES if dtype == np.float64 or name not in APPROXIMATE_IN_FP32]
    results = Kernel([x], {f"tl.{name}(x)": dtype for name in names}, per_thread=1).run(tmp_path, target)
    for name, got in zip(names, results.values(), strict=True):
        assert_close(name, [x], got, REFERENCES[name](x.astype(np.longdouble)), 2)


def test_approximate_functions(tmp_path):
    """As in Triton, all but exp take subnormal numbers for zero, and exp rounds x * log2(e) first."""
    x = samples(np.float32)
    tiny = np.finfo(np.float32).tiny
    x = x[~(np.abs(x) < tiny) | (x == 0)]
    results = Kernel([x], {f"tl.{name}(x)": np.float32 for name in APPROXIMATE_IN_FP32}).run(
        tmp_path, "sm_90"
    )
    for name, got in zip(APPROXIMATE_IN_FP32, results.values(), strict=True):
        exact = REFERENCES[name](x.astype(np.longdouble))
        if name == "exp2":
            exact[exact < tiny] = 0
        assert_close(name, [x], got, exact, 2 + (1.5 * np.minimum(np.abs(x), 200) if name == "exp" else 0))


def operand_pairs(dtype):
    random = np.random.default_rng(0)
    whole = random.integers(-1000, 1000, (2, 2000)) * [[1], [0.01]]
    parts = zip(all_pairs(special_floats(dtype)), random_bits(dtype, 8000).reshape(2, -1), whole, strict=True)
    return [np.concatenate(part).astype(dtype) for part in parts]


@BOTH_TYPES
def test_exact_functions(tmp_path, dtype):
    x, y = operand_pairs(dtype)
    expected = {
        "x % y": np.fmod(x, y),
        "tl.floor(x)": np.floor(x),
        "tl.ceil(x)": np.ceil(x),
        "tl.abs(x)": np.abs(x),
    }
    if dtype == np.float32:
        expected |= {"tl.div_rn(x, y)": x / y, "tl.sqrt_rn(x)": np.sqrt(x)}
    else:
        expected |= {"x / y": x / y, "tl.sqrt(x)": np.sqrt(x)}
    for text, got in Kernel([x, y], dict.fromkeys(expected, dtype)).run(tmp_path, "sm_90").items():
        assert_same(text, [x, y], got, expected[text])


def test_fp32_division_has_the_whole_range(tmp_path):
    """The second form has one divisor for all of a thread's elements."""
    block = 512
    divisors = np.concatenate(
        [special_floats(np.float32), random_bits(np.float32, 60), np.float32([1e-40, 2e38])]
    )
    y = np.repeat(divisors, block)
    x = np.resize(
        np.concatenate([special_floats(np.float32), random_bits(np.float32, block - 20, 1)]), len(y)
    )
    forms = ["x / y", f"x / tl.load(in1 + tl.program_id(0) * {block})"]
    for text, got in Kernel([x, y], dict.fromkeys(forms, np.float32)).run(tmp_path, "sm_90").items():
        exact = x.astype(np.longdouble) / y
        clear = np.abs(np.abs(exact) / np.finfo(np.float32).max - 1) > 1e-6  # else it may or may not overflow
        clear |= np.isnan(exact)
        assert_close(text, [x[clear], y[clear]], got[clear], exact[clear], 2)
