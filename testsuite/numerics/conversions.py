"""Kernels of conversions, each with a check of its results."""

import numpy as np
from numerics.elementwise import Kernel, assert_same, random_bits, special_floats, with_neighbours
from numerics.formats import BF16, FP16, NARROW

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


class Conversions(Kernel):
    def __init__(self, inputs, per_thread=4):
        super().__init__([inputs], {}, per_thread)
        self.expected = {}
        self.formats = {}

    def expect(self, text, values):
        self.outputs[text], self.expected[text] = values.dtype.type, values

    def expect_narrow(self, text, format, values):
        text = format.to_bits(text)
        self.outputs[text], self.expected[text], self.formats[text] = format.storage, values, format

    def check(self, folder, target):
        for text, got in self.run(folder, target).items():
            values = self.formats[text].values[got] if text in self.formats else got
            assert_same(text, self.inputs, values, self.expected[text])


def from_float(inputs, text, exact, bits, per_thread):
    kernel = Conversions(inputs, per_thread)
    for format in NARROW:
        if f"{format.name}," not in text:
            kernel.expect_narrow(f"{text}.to(tl.{format.name})", format, format.round(exact))
        if format.bits < bits:
            cast = f'{text}.to(tl.{format.name}, fp_downcast_rounding="rtz")'
            kernel.expect_narrow(cast, format, format.round(exact, toward_zero=True))
    nearest = exact.astype(np.float32)
    kernel.expect(f"{text}.to(tl.float32)", nearest)
    kernel.expect(f"{text}.to(tl.float64)", exact)
    if bits == 64:
        truncated = np.where(np.abs(nearest) > np.abs(exact), np.nextafter(nearest, 0), nearest)
        kernel.expect(f'{text}.to(tl.float32, fp_downcast_rounding="rtz")', truncated)
    return kernel


def from_narrow(format, per_thread=4):
    codes = np.arange(2**format.bits).astype(format.storage)
    return from_float(codes, format.from_bits("x"), format.values, format.bits, per_thread)


def from_wide(dtype, per_thread=4):
    sizes = with_neighbours(np.concatenate([format.boundaries for format in NARROW]).astype(dtype))
    signs = np.random.default_rng(0).choice([-1, 1], len(sizes)).astype(dtype)
    x = np.concatenate([sizes * signs, special_floats(dtype), random_bits(dtype, 4096)])
    return from_float(x, "x", x.astype(np.float64), 8 * x.itemsize, per_thread)


def integer_samples(dtype):
    """All of a narrow type; of a wide one, the numbers around ties of bf16 and of fp32."""
    bits = np.iinfo(dtype).bits
    if bits <= 16:
        return np.arange(2**bits).astype(dtype)
    ties = [
        (2**precision + odd) << shift for precision in (8, 11, 24) for odd in (1, 3) for shift in range(bits)
    ]
    near = [sign * tie + step for tie in [0, *ties] for step in (-1, 0, 1) for sign in (1, -1)]
    return np.concatenate(
        [np.array([n % 2**64 for n in near], np.uint64).astype(dtype), random_bits(dtype, 4096)]
    )


def from_integer(dtype, per_thread=4):
    x = integer_samples(dtype)
    kernel = Conversions(x, per_thread)
    # The compiler has faster ways for integers that it can see are small.
    small = ["(x & 15)", "((x >> 4 & 15) - 8)", "(x & 127)", f"(x >> {8 * x.itemsize - 8})", "(x > 3)"]
    for text in ["x", *small] if per_thread > 1 else ["x", small[1]]:
        exact = eval(text, {"x": x}).astype(np.longdouble)
        for format in (FP16, BF16):
            kernel.expect_narrow(f"{text}.to(tl.{format.name})", format, format.round(exact))
        for wide in (np.float32, np.float64):
            kernel.expect(f"{text}.to(tl.{wide.__name__})", exact.astype(wide))
    return kernel


def to_integer(dtype):
    """NaN is left out, since what the chip gives for it depends on both types."""
    powers = with_neighbours(np.ldexp(1.0, np.arange(-2, 66)).astype(dtype))
    x = np.concatenate([powers, -powers, np.arange(-300, 300, 0.75).astype(dtype), special_floats(dtype)])
    x = x[~np.isnan(x)]
    kernel = Conversions(x)
    for integer in INTEGERS:
        saturating = np.iinfo({np.int8: np.int16, np.uint8: np.uint16}.get(integer, integer))
        clamped = np.clip(np.trunc(x.astype(np.longdouble)), saturating.min, saturating.max)
        kernel.expect(f"x.to(tl.{integer.__name__})", clamped.astype(saturating.dtype).astype(integer))
    return kernel
